"""Hashtag estimates as records in a file: a cell is a hexagon on a map, and a community the sum of its cells."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import shapely

from geochirp.output import Schema, open_writer
from geochirp.output.writers import JsonLinesWriter
from stream.geo.outline import cell_outline
from stream.tags.records import Estimates

_BLOCK_CELLS = 4096
_PLACE: Schema = {"lat": float, "lon": float, "community": int, "run": str}
_SEEN: Schema = {"posts": int, "users": int, "uses": int, "window": {"start": str, "end": str}}
_TAG: Schema = {"tag": str, "p": float, "count": int, "users": int}
COMMUNITY_SCHEMA: Schema = {
    **_PLACE,
    "cells": int,
    **_SEEN,
    "tags": [{"tag": str, "score": float, "count": int, "users": int}],
}


def cell_schema(rank: str) -> Schema:
    return {"cell": str, **_PLACE, **_SEEN, "tags": [_TAG if rank == "likely" else {**_TAG, "score": float}]}


@contextmanager
def open_tag_writer(path: Path | None, format: str | None, by: str, rank: str) -> Iterator[Callable[[Estimates], None]]:
    """Yields a function that writes one run's records. Formats for map tools also get two plain columns."""
    members: defaultdict[int, list[str]] = defaultdict(list)

    def geometry(record: Mapping[str, Any]) -> dict[str, Any]:
        if by == "cell":
            return {"type": "Polygon", "coordinates": [cell_outline(record["cell"])]}
        hexagons = [shapely.Polygon(cell_outline(cell)) for cell in members[record["community"]]]
        whole = shapely.union_all(shapely.make_valid(hexagons), grid_size=1e-7)
        return dict(shapely.geometry.mapping(whole))

    schema = {**(cell_schema(rank) if by == "cell" else COMMUNITY_SCHEMA), "top_tag": str, "top_tags": str}
    with open_writer(path, format, schema, geometry) as writer:

        def write(estimates: Estimates) -> None:
            members.clear()
            for cell, community in estimates.community_by_cell.items():
                members[community].append(cell)
            for records in _blocks(estimates, by):
                if not isinstance(writer, JsonLinesWriter):
                    for record in records:
                        names = [item["tag"] for item in record["tags"]]
                        record.update(top_tag=names[0] if names else None, top_tags=" ".join(names))
                writer.write(records)

        yield write


def _blocks(estimates: Estimates, by: str) -> Iterator[list[dict[str, Any]]]:
    if by == "community":
        yield estimates.community_records()
        return
    for start in range(0, len(estimates), _BLOCK_CELLS):
        yield estimates.records(rows=slice(start, start + _BLOCK_CELLS))
