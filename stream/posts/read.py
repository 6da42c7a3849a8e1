"""Posts from files, a batch at a time."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from stream.arrays import Array
from stream.files.chunks import read_chunks
from stream.files.fields import Table
from stream.files.options import ReadOptions
from stream.files.source import name_of
from stream.posts.batch import NO_TIME, PostBatch
from stream.posts.decode import Decoded, Decoder
from stream.posts.draft import DERIVED_ID_PREFIX
from stream.posts.repeats import SeenIds
from stream.tally import Dropped, Tally

__all__ = ["ReadOptions", "Sieve", "read_decoded", "read_posts"]

_POSITIONS_KEPT = 200
_FIFTEEN_DIGITS = re.compile(r"\d{15}0{3,}")


class Sieve:
    """Drops posts outside the period and repeats of a given id, and keeps the tally."""

    def __init__(self, options: ReadOptions, tally: Tally) -> None:
        self._options, self._tally, self._seen = options, tally, SeenIds()
        self._rounding_noted = False

    def sift(self, file: str, decoded: Decoded) -> Decoded:
        posts = decoded.posts
        dropped: list[Dropped] = []
        since, until = self._options.since_ms, self._options.until_ms
        if since is not None or until is not None:
            posts = _without(posts, posts.time_ms == NO_TIME, "no_time", dropped)
        if since is not None:
            posts = _without(posts, posts.time_ms < since, "outside_period", dropped)
        if until is not None:
            posts = _without(posts, posts.time_ms >= until, "outside_period", dropped)

        repeated = self._seen.add(posts.ids)
        if repeated.any():
            repeated &= [not post_id.startswith(DERIVED_ID_PREFIX) for post_id in posts.ids]
            self._note_rounding(file, [posts.ids[row] for row in np.flatnonzero(repeated)])
            posts = _without(posts, repeated, "repeated_id", dropped)

        sifted = Decoded.merge([Decoded(posts, decoded.dropped)], dropped) if dropped else decoded
        self._tally.add(file, len(posts), sifted.dropped)
        if len(self._tally.positions) < _POSITIONS_KEPT:
            self._tally.positions += zip(posts.lat[:_POSITIONS_KEPT].tolist(), posts.lon.tolist(), strict=False)
        return sifted

    def _note_rounding(self, file: str, repeats: list[str]) -> None:
        if repeats and not self._rounding_noted and all(map(_FIFTEEN_DIGITS.fullmatch, repeats)):
            self._rounding_noted = True
            self._tally.notes.append(
                f"{file}: the repeated ids end in zeros, like {repeats[0]}; if a spreadsheet cut them to 15 digits, "
                "export them again as text, or ignore them with --column id="
            )


def _without(posts: PostBatch, unwanted: Array, reason: str, dropped: list[Dropped]) -> PostBatch:
    dropped += [Dropped(int(posts.origins[row]), reason, "", posts.ids[row]) for row in np.flatnonzero(unwanted)]
    return posts.where(~unwanted)


def read_decoded(paths: Iterable[str | Path], options: ReadOptions, tally: Tally) -> Iterator[tuple[str, Decoded]]:
    """Each chunk's file, its posts and the rows that gave none. Origins are row numbers, from 1."""
    sieve = Sieve(options, tally)
    for path in paths:
        file = name_of(path)
        tally.add(file, 0)
        decoder = Decoder(options, file)
        for chunk in read_chunks(path, decoder.fields, options.encoding, all_columns=True):
            decoded = decoder.table(chunk) if isinstance(chunk, Table) else decoder.records(chunk.values, chunk.rows)
            yield file, sieve.sift(file, Decoded.merge([decoded], chunk.broken) if chunk.broken else decoded)
        tally.notes += [
            f"{file} has no column {name!r} for {field}" for field, name in decoder.fields.unmatched.items()
        ]


def read_posts(paths: Iterable[str | Path], options: ReadOptions, tally: Tally) -> Iterator[PostBatch]:
    """The usable posts of these files, in batches that are never empty. `-` is standard input."""
    return (decoded.posts for _, decoded in read_decoded(paths, options, tally) if len(decoded.posts))
