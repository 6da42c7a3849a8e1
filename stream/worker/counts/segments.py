"""The changelog's records. Each is immutable, and holds the posts of one range of one source partition's offsets.

key     TOPIC_ID:PARTITION:START:END in ASCII, the range being half-open
value   the MessagePack array [format, resolution, window_ms, newest_ms, body]
body    Zstandard of the MessagePack array [uses, visits], whose rows carry their offsets as origins
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cramjam
import msgspec
import numpy as np
from msgspec import msgpack

from stream.arrays import Array
from stream.tags.uses import Uses
from stream.web.visits import Visits

log = logging.getLogger(__name__)

FORMAT = 1


class Span(NamedTuple):
    source: str  # the input topic's id, which tells a recreated topic's offsets from the old ones
    partition: int
    start: int
    end: int

    @classmethod
    def from_key(cls, key: bytes) -> "Span":
        source, partition, start, end = key.decode().split(":")
        return cls(source, int(partition), int(start), int(end))

    @property
    def key(self) -> bytes:
        return ":".join(map(str, self)).encode()


@dataclass(frozen=True)
class Contents:
    """What is counted of some posts: hashtag uses, and visits to places."""

    uses: Uses
    visits: Visits

    @classmethod
    def concat(cls, parts: Sequence["Contents"]) -> "Contents":
        if len(parts) == 1:
            return parts[0]
        return cls(Uses.concat([part.uses for part in parts]), Visits.concat([part.visits for part in parts]))

    def where(self, keep: Callable[[Array], Array]) -> "Contents":
        """The rows whose origins pass the test."""
        visits = self.visits.take(np.flatnonzero(keep(self.visits.origins)))
        return Contents(self.uses.where(keep(self.uses.origins)), visits)

    def between(self, start: int, end: int) -> "Contents":
        return self.where(lambda origins: (start <= origins) & (origins < end))

    def renumbered(self, renumber: Callable[[Array], Array]) -> "Contents":
        visits = replace(self.visits, origins=renumber(self.visits.origins))
        return Contents(self.uses.with_origins(renumber(self.uses.origins)), visits)


class _Versioned(msgspec.Struct, array_like=True, gc=False):
    format: int


class Segment(_Versioned):
    resolution: int
    window_ms: int
    newest_ms: int
    body: bytes

    @classmethod
    def of(cls, contents: Contents, resolution: int, window_ms: int) -> "Segment":
        body = cramjam.zstd.compress(msgpack.encode((contents.uses.to_bytes(), contents.visits.to_bytes())), level=1)
        return cls(FORMAT, resolution, window_ms, int(contents.uses.time_ms.max()), bytes(body))

    def contents(self) -> Contents:
        uses, visits = _decode_body(cramjam.zstd.decompress(self.body))
        return Contents(Uses.from_bytes(uses), Visits.from_bytes(visits))


decode_segment = msgpack.Decoder(Segment).decode
_decode_body = msgpack.Decoder(tuple[bytes, bytes]).decode
_decode_version = msgpack.Decoder(_Versioned).decode


def format_of(value: bytes) -> int:
    return _decode_version(value).format


def encode_segments(
    span: Span, contents: Contents, resolution: int, window_ms: int, max_bytes: int
) -> Iterator[tuple[Span, bytes]]:
    """Halves the span until each value fits. Parts with no posts give nothing."""
    if not len(contents.uses):
        return
    value = msgpack.encode(Segment.of(contents, resolution, window_ms))
    first, last = int(contents.uses.origins.min()), int(contents.uses.origins.max())
    if len(value) <= max_bytes:
        yield span, value
        return
    if first == last:
        log.error("offset %d of partition %d is not counted: too large for the changelog", first, span.partition)
        return
    middle = (first + last + 1) // 2
    for half in (span._replace(end=middle), span._replace(start=middle)):
        yield from encode_segments(half, contents.between(half.start, half.end), resolution, window_ms, max_bytes)
