"""What every method learns from, what it is asked, and the form of its answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from offline.sbm.corpus import Corpus, Library, Tips, read_library
from stream.arrays import Array
from stream.geo.nearby import Tiles, nearest_places
from stream.hashing import lookup_all
from stream.places.catalogue import Catalogue
from stream.posts.batch import NO_TIME
from stream.posts.tokens import Tokens
from stream.sbm.frozen import Index

CANDIDATES = 300
TOP = 5
HOURS = 24

Settings = dict[str, Any]


class Queries(NamedTuple):
    """Posts to link. Words and users are numbered as in the `Task`, with -1 for an unknown one."""

    word_starts: Array
    words: Array
    users: Array
    hours: Array  # of the UTC day, or -1
    lat: Array
    lon: Array
    starts: Array  # int64[posts + 1] into the next two
    candidates: Array  # int32 rows, ascending within a post
    distance_m: Array

    def spread(self, per_post: Array) -> Array:
        """Each post's value, once for each of its candidates."""
        return np.repeat(per_post, np.diff(self.starts), axis=0)


class Ranking(NamedTuple):
    settings: Settings
    places: Array  # int32[posts, TOP], best first, padded with -1
    best: Array  # the first one's score


class Guess(NamedTuple):
    """One setting of a method. It links a post to its first place if `relatedness` passes a threshold tuned later."""

    settings: Settings
    places: Array
    relatedness: Array


@dataclass(frozen=True)
class Task:
    catalogue: Catalogue
    tiles: Tiles
    tips: Tips | None
    corpus: Corpus
    time_ms: Array  # of the corpus's posts

    @cached_property
    def library(self) -> Library:
        return read_library(self.catalogue, self.corpus, self.tips)

    @cached_property
    def user_hashes(self) -> Array:
        return np.setdiff1d(self.corpus.users, np.zeros(1, np.uint64))

    @cached_property
    def users(self) -> Array:
        return lookup_all(*Index.of(self.user_hashes), self.corpus.users)

    @cached_property
    def related(self) -> Array:
        """The corpus's posts that have a place, oldest first."""
        order = np.argsort(self.time_ms, kind="stable")
        return order[self.corpus.place[order] >= 0]

    def ask(self, tokens: Tokens, users: Array, time_ms: Array, lat: Array, lon: Array) -> Queries:
        words = lookup_all(*Index.of(self.library.hashes), tokens.hashes)
        user_rows = lookup_all(*Index.of(self.user_hashes), users)
        return Queries(tokens.starts, words, user_rows, hours_of(time_ms), lat, lon, *self._candidates(lat, lon))

    def ask_again(self, rows: Array) -> Queries:
        """Training posts as queries."""
        starts, words, _ = self.library.posts.take(rows)
        where = self.corpus.lat[rows], self.corpus.lon[rows]
        return Queries(starts, words, self.users[rows], hours_of(self.time_ms[rows]), *where, *self._candidates(*where))

    def _candidates(self, lat: Array, lon: Array) -> tuple[Array, Array, Array]:
        starts, rows, distance_m = nearest_places(self.tiles, lat, lon, CANDIDATES)
        order = np.argsort(np.repeat(np.arange(len(lat)), np.diff(starts)) * len(self.catalogue) + rows)
        return starts, rows[order], distance_m[order].astype(np.float32)


def hours_of(time_ms: Array) -> Array:
    return np.where(time_ms == NO_TIME, -1, time_ms // 3_600_000 % HOURS)


def rank(queries: Queries, scores: Array, **settings: Any) -> Ranking:
    """Each post's best candidates by these scores. A score of -inf rules a candidate out."""
    filled = np.arange(CANDIDATES) < np.diff(queries.starts)[:, None]
    table, posts = np.full(filled.shape, -np.inf, np.float32), np.arange(len(filled))
    table[filled] = scores
    best, places = table.max(axis=1), np.full((len(filled), TOP), -1, np.int32)
    for position in range(TOP):
        slot = table.argmax(axis=1)
        found = table[posts, slot] > -np.inf
        places[found, position] = queries.candidates[(queries.starts[:-1] + slot)[found]]
        table[posts, slot] = -np.inf
    return Ranking(settings, places, best)


def compose(classified: Iterable[tuple[Settings, Array]], rankings: list[Ranking]) -> list[Guess]:
    """Every setting of a classifier with every setting of a ranker."""
    return [
        Guess(settings | ranking.settings, ranking.places, relatedness)
        for settings, relatedness in classified
        for ranking in rankings
    ]
