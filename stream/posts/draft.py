"""The last step of every format: columns as they were found are checked, and become a batch."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from stream.arrays import Array
from stream.files.options import MAX_NAME_CHARACTERS
from stream.files.positions import check_positions
from stream.files.values import Faults, is_blank, to_ids, to_text, to_texts, unescape
from stream.posts.batch import NO_TIME, PostBatch
from stream.posts.times import TimeReader
from stream.tally import Dropped

DERIVED_ID_PREFIX = "derived-"


@dataclass
class Decoded:
    """Each input's posts, or its reason for giving none. Origins ascend in both."""

    posts: PostBatch
    dropped: list[Dropped]

    @property
    def filtered(self) -> list[tuple[int, str]]:
        return [(row.origin, row.reason) for row in self.dropped if not row.detail]

    @property
    def rejected(self) -> list[tuple[int, str, str]]:
        return [(row.origin, row.reason, row.detail) for row in self.dropped if row.detail]

    @classmethod
    def merge(cls, parts: Sequence["Decoded"], dropped: Sequence[Dropped] = ()) -> "Decoded":
        batches = [part.posts for part in parts if len(part.posts)]
        posts = batches[0] if len(batches) == 1 else PostBatch.concat(batches)
        if (posts.origins[1:] < posts.origins[:-1]).any():
            posts = posts.take(np.argsort(posts.origins, kind="stable"))
        everything = [*dropped, *(row for part in parts for row in part.dropped)]
        return cls(posts, sorted(everything, key=lambda row: row.origin))


@dataclass
class Draft:
    """A column is None where the input lacks it."""

    origins: Sequence[int]
    lat: Array
    lon: Array
    extent_m: Array
    texts: Sequence[Any]
    ids: Sequence[Any] | None
    user_ids: Sequence[Any] | None
    times: Sequence[Any] | None
    sources: Sequence[Any] | None
    place_names: Sequence[Any] | None
    extras: list[dict[str, Any]] | None = None
    escaped: bool = True

    def finish(self, times: TimeReader, faults: Faults) -> Decoded:
        size = len(self.origins)
        check_positions(self.lat, self.lon, faults, "posts", missing="no_location")
        posts = PostBatch(
            ids=to_ids(self.ids, faults) if self.ids else [""] * size,
            user_ids=to_ids(self.user_ids, faults) if self.user_ids else [None] * size,
            time_ms=times.column(self.times, self.origins, faults) if self.times else np.full(size, NO_TIME),
            lat=self.lat,
            lon=self.lon,
            extent_m=self.extent_m,
            texts=to_texts(self.texts, faults, self.escaped),
            sources=_names(self.sources) if self.sources else [None] * size,
            place_names=_names(self.place_names) if self.place_names else [None] * size,
            extras=self.extras or [{}] * size,
            origins=np.array(self.origins, np.int64),
        )
        dropped = [Dropped(self.origins[row], *faults[row], posts.ids[row] or None) for row in sorted(faults)]
        if faults:
            keep = np.ones(size, bool)
            keep[list(faults)] = False
            posts = posts.where(keep)
        if not all(posts.ids):
            posts.ids = _with_derived_ids(posts)
        return Decoded(posts, dropped)


def box_extent_m(west: Any, south: Any, east: Any, north: Any) -> Any:
    """Half a box's diagonal. A venue's box is often one point, but only an exact location has an extent of 0."""
    from stream.geo.distance import haversine_m  # which loads numba

    with np.errstate(invalid="ignore"):
        return np.fmax(np.round(haversine_m(south, west, north, east) / 2, 1), 1.0)


def _names(cells: Sequence[Any]) -> list[str | None]:
    if not set(map(type, cells)) <= {str, type(None)}:
        cells = [None if isinstance(cell, list | dict) else to_text(cell) for cell in cells]
    names = {cell: _name(cell[:MAX_NAME_CHARACTERS]) if cell else None for cell in set(cells)}
    return list(map(names.__getitem__, cells))


@lru_cache(maxsize=1024)
def _name(cell: str) -> str | None:
    link = re.fullmatch(r"\s*<a [^>]*>([^<]*)</a>\s*", cell)  # API v1.1 gives the client as a link
    name = unescape(link[1]) if link else cell
    return None if is_blank(name) else name.strip()


def _with_derived_ids(posts: PostBatch) -> list[str]:
    """Made from the post as understood, so it is the same in every format."""
    contents = zip(
        posts.user_ids, posts.time_ms.tolist(), posts.lat.tolist(), posts.lon.tolist(), posts.texts, strict=True
    )
    return [
        given
        or DERIVED_ID_PREFIX
        + hashlib.blake2b(f"{user or ''}\n{time}\n{lat:.7f}\n{lon:.7f}\n{text}".encode(), digest_size=10).hexdigest()
        for given, (user, time, lat, lon, text) in zip(posts.ids, contents, strict=True)
    ]
