"""The catalogue of places, and tips about them, from files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from stream.arrays import Array
from stream.files.chunks import flatten_feature, objects_of, read_chunks, read_tables, tables_of
from stream.files.fields import Fields, Table
from stream.files.options import ReadOptions
from stream.files.source import name_of
from stream.files.values import Faults, to_ids, to_texts
from stream.places import osm
from stream.places.catalogue import Catalogue, Place
from stream.places.rows import place_fields, places_of
from stream.tally import Dropped, Tally

TIP_ALIASES = {
    "poi_id": "poiid placeid fsqplaceid fsqid venueid businessid id",
    "text": "text tip tiptext review comment content message body",
}


def read_catalogue(path: str | Path, options: ReadOptions, tally: Tally) -> Catalogue:
    """The usable places, in the order of their ids, so that the order of the file's rows does not matter."""
    file, tally, fields = name_of(path), tally.of("places"), place_fields(options.columns)
    tally.add(file, 0)
    by_id: dict[str, Place] = {}
    for table in _place_tables(path, fields, options):
        places, dropped = places_of(table, fields) if table.rows else ([], [])
        tally.add(file, len(places), table.broken + dropped)
        for place in places:
            earlier = by_id.setdefault(place.id, place)
            if earlier is not place:
                by_id[place.id] = max(earlier, place, key=lambda twin: (twin.radius_m, twin))
                tally.filter("repeated_id")
    tally.require_usable()
    # Shorter ids first, which puts numbers in their natural order.
    return Catalogue.of(by_id[place_id] for place_id in sorted(sorted(by_id), key=len))


def _place_tables(path: str | Path, fields: Fields, options: ReadOptions) -> Iterator[Table]:
    elements = osm.Elements()
    ways: dict[int, dict[str, Any]] = {}  # whose nodes may come later in the answer
    for chunk in read_chunks(path, fields, options.encoding):
        if isinstance(chunk, Table):
            yield chunk
            continue
        objects, numbers, broken = objects_of(chunk)
        rows = {}
        for number, record in zip(numbers, objects, strict=True):
            if not osm.is_element(record):
                rows[number] = _feature_row(record) if record.get("type") == "Feature" else record
            elif osm.needs_nodes(record):
                ways[number] = record
            else:
                rows[number] = elements.row(record)
        yield Table((), [], [], broken)
        yield from tables_of(list(rows.values()), list(rows))
    yield from tables_of([elements.row(way) for way in ways.values()], list(ways))


def _feature_row(feature: dict[str, Any]) -> dict[str, Any]:
    row = flatten_feature(feature)
    return osm.exported_row(row) if osm.is_exported(row) else row


def read_tips(path: str | Path, catalogue: Catalogue, options: ReadOptions, tally: Tally) -> tuple[Array, list[str]]:
    """Each tip's row in the catalogue, and its text, sorted by both."""
    file, tally = name_of(path), tally.of("tips")
    tally.add(file, 0)
    fields = Fields("tips", TIP_ALIASES, [[("poi_id",)], [("text",)]], options.columns)
    tips = []
    for table in read_tables(path, fields, options.encoding):
        columns = fields.pick(table)
        faults: Faults = {}
        rows = map(catalogue.row_of.get, to_ids(columns.get("poi_id", ()), faults))
        for at, (row, text) in enumerate(zip(rows, to_texts(columns.get("text", ()), faults), strict=True)):
            if row is None or not text.strip():
                faults.setdefault(at, ("unknown_place" if row is None else "empty", ""))
            elif at not in faults:
                tips.append((row, text))
        dropped = [Dropped(table.rows[at], *faults[at]) for at in sorted(faults)]
        tally.add(file, len(table.rows) - len(faults), table.broken + dropped)
    tally.require_usable()
    tips.sort()
    return np.array([row for row, _ in tips], np.int32), [text for _, text in tips]
