"""Linked posts, in the compact form in which they ride in the changelog."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from msgspec import msgpack

from stream.arrays import Array
from stream.link.links import Links
from stream.places.catalogue import Catalogue
from stream.posts.batch import PostBatch

MAX_TEXT = 400  # characters

_encode = msgpack.Encoder().encode


class Visit(NamedTuple):
    """A linked post. The time comes first, so that packed visits sort by it: MessagePack is big-endian."""

    time_ms: int
    id: str
    user_id: str | None
    lat: float
    lon: float
    confidence: float
    text: str


unpack_visit = msgpack.Decoder(Visit).decode


@dataclass(frozen=True)
class Visits:
    origins: Array  # int64: each post's origin, or its source offset
    time_ms: Array  # int64
    places: list[str]  # ids, not rows, so that they outlive a model
    packed: list[bytes]  # each a Visit

    @classmethod
    def concat(cls, parts: Sequence["Visits"]) -> "Visits":
        nothing = np.zeros(0, np.int64)
        return cls(
            np.concatenate([nothing, *(part.origins for part in parts)]),
            np.concatenate([nothing, *(part.time_ms for part in parts)]),
            list(chain.from_iterable(part.places for part in parts)),
            list(chain.from_iterable(part.packed for part in parts)),
        )

    @classmethod
    def from_bytes(cls, data: bytes | memoryview) -> "Visits":
        origins, time_ms, places, packed = msgpack.decode(data, type=tuple[bytes, bytes, list[str], list[bytes]])
        return cls(np.frombuffer(origins, "<i8"), np.frombuffer(time_ms, "<i8"), places, packed)

    def to_bytes(self) -> bytes:
        origins, time_ms = (column.astype("<i8").tobytes() for column in (self.origins, self.time_ms))
        return _encode((origins, time_ms, self.places, self.packed))

    def __len__(self) -> int:
        return len(self.places)

    def take(self, rows: Array) -> "Visits":
        listed = rows.tolist()
        places, packed = [self.places[row] for row in listed], [self.packed[row] for row in listed]
        return Visits(self.origins[rows], self.time_ms[rows], places, packed)


def visits_of(posts: PostBatch, links: Links, catalogue: Catalogue) -> Visits:
    rows = np.flatnonzero((links.place >= 0) & (posts.time_ms >= 0))
    numbers = [column[rows].tolist() for column in (posts.time_ms, posts.lat, posts.lon, links.confidence)]
    ids, user_ids, texts = posts.ids, posts.user_ids, posts.texts
    packed = [
        _encode((time_ms, ids[row], user_ids[row], lat, lon, confidence, texts[row][:MAX_TEXT]))
        for row, time_ms, lat, lon, confidence in zip(rows.tolist(), *numbers, strict=True)
    ]
    return Visits(posts.origins[rows], posts.time_ms[rows], catalogue.ids.take(links.place[rows]), packed)
