"""Posts, a column at a time: the form in which every stage takes them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import chain, compress
from typing import Any

import numpy as np

from stream.arrays import Array
from stream.geo.cells import cells_of
from stream.posts.hashtags import extract_hashtags

NO_TIME = np.iinfo(np.int64).min


@dataclass
class PostBatch:
    """Sound posts with a location. Columns are equally long and are not changed once the batch is made."""

    ids: list[str]
    user_ids: list[str | None]
    time_ms: Array  # int64 since the epoch, or NO_TIME
    lat: Array  # float64
    lon: Array  # float64
    extent_m: Array  # float64: 0 for an exact point, else half the diagonal of the place's box
    texts: list[str]
    sources: list[str | None]
    place_names: list[str | None]  # the venue that the record itself names, as in the API's `place`
    extras: list[dict[str, Any]]  # a flat record's further fields; training reads `poi_id` here
    origins: Array  # int64: the row of the file, or the index among the decoded Kafka records
    _cells: dict[int, Array] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, texts: Sequence[str], lat: Any, lon: Any, **columns: Any) -> "PostBatch":
        """A batch from the essential columns; any other may be given by name."""
        size = len(texts)
        defaults: dict[str, Any] = {
            "ids": [str(row) for row in range(size)],
            "user_ids": [None] * size,
            "time_ms": np.full(size, NO_TIME),
            "extent_m": np.zeros(size),
            "sources": [None] * size,
            "place_names": [None] * size,
            "extras": [{}] * size,
            "origins": np.arange(size),
        }
        return cls(texts=list(texts), lat=np.asarray(lat, float), lon=np.asarray(lon, float), **(defaults | columns))

    @classmethod
    def concat(cls, batches: Sequence["PostBatch"]) -> "PostBatch":
        if not batches:
            return cls.of([], [], [])
        columns = zip(*(batch._columns() for batch in batches), strict=True)
        joined: list[Any] = [list(chain(*c)) if isinstance(c[0], list) else np.concatenate(c) for c in columns]
        return cls(*joined)

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Array) -> "PostBatch":
        listed = rows.tolist()
        taken: list[Any] = [[c[row] for row in listed] if isinstance(c, list) else c[rows] for c in self._columns()]
        return PostBatch(*taken)

    def where(self, keep: Array) -> "PostBatch":
        if keep.all():
            return self
        listed = keep.tolist()
        kept: list[Any] = [list(compress(c, listed)) if isinstance(c, list) else c[keep] for c in self._columns()]
        return PostBatch(*kept)

    @cached_property
    def hashtags(self) -> list[Sequence[str]]:
        """Each post's distinct hashtags, case-folded and without the sign."""
        return extract_hashtags(self.texts)

    def cells(self, resolution: int) -> Array:
        """Each post's H3 cell, as uint64."""
        if resolution not in self._cells:
            self._cells[resolution] = cells_of(self.lat, self.lon, resolution)
        return self._cells[resolution]

    def _columns(self) -> list[Any]:
        return [getattr(self, column.name) for column in fields(self) if column.init]
