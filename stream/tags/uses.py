"""What the window needs to know of each post, and the bytes that carry it through a changelog."""

import struct
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress

import numpy as np
from h3.api import basic_int as h3

from stream.arrays import Array, starts_of
from stream.errors import GeochirpError
from stream.hashing import hash_strings
from stream.posts.batch import NO_TIME, PostBatch

MAX_CLOCK_LEAD_MS = 3_600_000
KNOWN_USER = np.uint64(1)  # the low bit of a voice

_FORMAT = 1
_HEADER = struct.Struct("<B3xI")


@dataclass(frozen=True, slots=True)
class Uses:
    """A row for each post. One with no hashtag, or vaguer than a cell, holds only its time, to move the window.

    A voice is the hash of a user id or, for a post without one, of its coordinates: a bot seldom moves.
    """

    origins: Array  # int64
    time_ms: Array  # int64
    tag_counts: Array  # uint32
    cells: Array  # uint64, for the rows that have tags
    voices: Array  # uint64, for the rows that have tags
    tags: list[str]  # all rows' tags, run together

    def __len__(self) -> int:
        return len(self.origins)

    @property
    def use_count(self) -> int:
        return len(self.tags)

    def with_origins(self, origins: Array) -> "Uses":
        return replace(self, origins=np.asarray(origins, np.int64))

    @classmethod
    def concat(cls, parts: Sequence["Uses"]) -> "Uses":
        if len(parts) == 1:
            return parts[0]
        if not parts:
            return cls.from_bytes(_HEADER.pack(_FORMAT, 0))
        return cls(
            np.concatenate([part.origins for part in parts]),
            np.concatenate([part.time_ms for part in parts]),
            np.concatenate([part.tag_counts for part in parts]),
            np.concatenate([part.cells for part in parts]),
            np.concatenate([part.voices for part in parts]),
            list(chain.from_iterable(part.tags for part in parts)),
        )

    def where(self, keep: Array) -> "Uses":
        if keep.all():
            return self
        tagged = keep[self.tag_counts > 0]
        tags = list(compress(self.tags, np.repeat(keep, self.tag_counts).tolist()))
        return Uses(
            self.origins[keep], self.time_ms[keep], self.tag_counts[keep], self.cells[tagged], self.voices[tagged], tags
        )

    def take(self, rows: Array) -> "Uses":
        counts = self.tag_counts[rows]
        tagged = (np.cumsum(self.tag_counts > 0) - 1)[rows][counts > 0]
        taken_starts = starts_of(counts)
        positions = np.repeat(starts_of(self.tag_counts)[:-1][rows] - taken_starts[:-1], counts)
        tags = [self.tags[position] for position in (positions + np.arange(taken_starts[-1])).tolist()]
        return Uses(self.origins[rows], self.time_ms[rows], counts, self.cells[tagged], self.voices[tagged], tags)

    def to_bytes(self) -> bytes:
        """The format's number, the row count, the five columns (little-endian), then the tags between spaces."""
        columns = (self.origins, self.time_ms, self.tag_counts, self.cells, self.voices)
        header = _HEADER.pack(_FORMAT, len(self))
        return b"".join([header, *(column.tobytes() for column in columns), " ".join(self.tags).encode()])

    @classmethod
    def from_bytes(cls, data: bytes) -> "Uses":
        try:
            version, size = _HEADER.unpack_from(data)
            if version != _FORMAT:
                raise GeochirpError(f"hashtag counts are stored in format {version}; this geochirp reads {_FORMAT}")
            origins, time_ms = np.frombuffer(data, "<i8", 2 * size, _HEADER.size).reshape(2, size)
            tag_counts = np.frombuffer(data, "<u4", size, _HEADER.size + 16 * size)
            tagged, cells_at = np.count_nonzero(tag_counts), _HEADER.size + 20 * size
            cells, voices = np.frombuffer(data, "<u8", 2 * tagged, cells_at).reshape(2, tagged)
            tags = data[cells_at + 16 * tagged :].decode().split()
        except (struct.error, ValueError) as error:
            raise GeochirpError(f"stored hashtag counts are damaged: {error}") from error
        if len(tags) != tag_counts.sum():
            raise GeochirpError("stored hashtag counts are damaged: the tags do not match their rows")
        return cls(origins, time_ms, tag_counts, cells, voices, tags)


def uses_of(batch: PostBatch, resolution: int, now_ms: int | None = None) -> Uses:
    """The rows that a sliding window may see: a post with no time, or dated in the future, gets none."""
    latest_ms = (time.time_ns() // 1_000_000 if now_ms is None else now_ms) + MAX_CLOCK_LEAD_MS
    return all_uses_of(batch, resolution).where((batch.time_ms != NO_TIME) & (batch.time_ms <= latest_ms))


def all_uses_of(batch: PostBatch, resolution: int) -> Uses:
    """A row for every post, whatever its time."""
    tag_counts = np.fromiter(map(len, batch.hashtags), np.uint32, len(batch))
    tag_counts[vaguer_than_a_cell(batch, resolution)] = 0
    tagged = tag_counts > 0
    listed = tagged.tolist()
    users = hash_strings(list(compress(batch.user_ids, listed)))
    spots = scramble(scramble((batch.lat[tagged] + 0.0).view(np.uint64)) ^ (batch.lon[tagged] + 0.0).view(np.uint64))
    return Uses(
        batch.origins.astype(np.int64, copy=False),
        batch.time_ms,
        tag_counts,
        batch.cells(resolution)[tagged],
        np.where(users > 0, users << KNOWN_USER | KNOWN_USER, spots << KNOWN_USER),
        list(chain.from_iterable(compress(batch.hashtags, listed))),
    )


def vaguer_than_a_cell(batch: PostBatch, resolution: int) -> Array:
    return batch.extent_m > cell_width_m(resolution)


def cell_width_m(resolution: int) -> float:
    """The average distance between the centres of two cells that touch."""
    return 3**0.5 * h3.average_hexagon_edge_length(resolution, "m")


def scramble(values: Array) -> Array:
    """SplitMix64's finaliser: uint64 values that look random, yet depend on nothing else."""
    values = (values ^ values >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return values ^ values >> np.uint64(31)
