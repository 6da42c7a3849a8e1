"""The published estimates, held as the bytes that were published and decoded only when asked for."""

from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import orjson

from stream.arrays import Array
from stream.tags.settings import RANKS
from stream.web.backend import Change, EstimateChanges
from stream.web.boxes import Box

RANKINGS = ("tags", *RANKS)  # `tags` holds the one that the worker's --rank names

Record = dict[str, Any]


class _Tag(msgspec.Struct, gc=False):
    tag: str


class _Cell(msgspec.Struct, gc=False):
    cell: str
    lat: float
    lon: float
    community: int
    posts: int
    tags: list[_Tag]
    distinctive: list[_Tag] | None = None


class CellSummary(msgspec.Struct, gc=False):
    cell: str
    lat: float
    lon: float
    community: int
    posts: int
    label: str | None  # its most distinctive tag


_decode_cell = msgspec.json.Decoder(_Cell).decode


class PublishedEstimates:
    def __init__(self) -> None:
        self._cells: dict[bytes, bytes] = {}
        self._communities: dict[bytes, bytes] = {}

    def apply(self, changes: EstimateChanges) -> None:
        _apply(self._communities, changes.communities)
        if changes.cells:
            _apply(self._cells, changes.cells)
            self.__dict__.pop("_index", None)

    def cell(self, name: str) -> Record | None:
        published = self._cells.get(name.encode())
        return orjson.loads(published) if published else None

    def communities(self) -> list[Record]:
        return sorted(map(orjson.loads, self._communities.values()), key=lambda record: record["community"])

    def within(self, box: Box) -> list[CellSummary]:
        """The cells whose centre is in the box, busiest first."""
        summaries, lat, lon = self._index
        return [summaries[row] for row in np.flatnonzero(box.holds(lat, lon)).tolist()]

    def listing(self, tag: str) -> list[Record]:
        """The tag's entry in each cell that lists it under any ranking, likeliest first."""
        quoted, found = orjson.dumps(tag), []
        for published in self._cells.values():
            if quoted in published:
                record = orjson.loads(published)
                if entry := next((e for name in RANKINGS for e in record.get(name, ()) if e["tag"] == tag), None):
                    where = {key: record[key] for key in ("cell", "lat", "lon")}
                    found.append(where | {key: entry[key] for key in ("p", "count", "users")})
        return sorted(found, key=lambda entry: (-entry["p"], entry["cell"]))

    @cached_property
    def _index(self) -> tuple[list[CellSummary], Array, Array]:
        summaries = sorted(map(_summary, self._cells.values()), key=lambda each: (-each.posts, each.cell))
        return summaries, np.array([each.lat for each in summaries]), np.array([each.lon for each in summaries])


def _summary(published: bytes) -> CellSummary:
    cell = _decode_cell(published)
    distinctive = cell.tags if cell.distinctive is None else cell.distinctive
    label = distinctive[0].tag if distinctive else None
    return CellSummary(cell.cell, cell.lat, cell.lon, cell.community, cell.posts, label)


def _apply(held: dict[bytes, bytes], changes: list[Change]) -> None:
    for key, value in changes:
        if value:
            held[key] = value
        else:
            held.pop(key, None)
