"""The default linker: read the posts, shortlist places, weigh the evidence, decide."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream.arrays import Array, Arrays, under_prefix, with_prefix
from stream.link.evidence import gather_evidence, region_evidence
from stream.link.names import match_names
from stream.link.postings import Postings
from stream.link.ranking import Decision, decide
from stream.link.reading import Reading, read_batch
from stream.link.shortlist import pick_shortlist
from stream.link.tables import Tables, Weights, from_arrays, to_arrays
from stream.posts.batch import PostBatch
from stream.sbm.frozen import FrozenSbm

POSTS_AT_ONCE = 1024  # their features then stay in the processor's cache


class Case(NamedTuple):
    """The evidence about some posts."""

    reading: Reading
    shortlist: Array  # int32[posts, SHORTLIST]: catalogue rows, padded with -1
    features: Array  # float32[posts, place features, SHORTLIST]


@dataclass(frozen=True)
class Linker:
    tables: Tables
    weights: Weights
    sbm: FrozenSbm | None  # none only while training makes its weak labels

    @classmethod
    def from_arrays(cls, arrays: Arrays, sbm: FrozenSbm) -> "Linker":
        tables = from_arrays(Tables, under_prefix("tables", arrays) | _borrowed(sbm))
        return cls(tables, from_arrays(Weights, under_prefix("weights", arrays)), sbm)

    def to_arrays(self) -> Arrays:
        borrowed = _borrowed(self.sbm) if self.sbm else {}
        tables = {name: array for name, array in to_arrays(self.tables).items() if name not in borrowed}
        return with_prefix("tables", tables) | with_prefix("weights", to_arrays(self.weights))

    def examine(self, posts: PostBatch, rows: slice) -> Case:
        reading = read_batch(self.tables, posts, rows)
        shortlist, features = pick_shortlist(self.tables, reading)
        match_names(self.tables.names, reading.marked, reading.tag_weight, shortlist, features)
        gather_evidence(self.tables, reading, shortlist, features)
        if self.sbm:
            region_evidence(self.sbm.regions, self.sbm.user_rows(reading.user_hash), shortlist, features)
        return Case(reading, shortlist, features)

    def decide(self, case: Case) -> Decision:
        reading = case.reading
        return decide(self.tables, self.weights, reading.situation, reading.features, case.shortlist, case.features)


def slices_of(posts: PostBatch) -> list[slice]:
    """At least one, so that no posts give empty columns."""
    return [slice(first, first + POSTS_AT_ONCE) for first in range(0, max(len(posts), 1), POSTS_AT_ONCE)]


def ranked_rows(shortlist: Array, order: Array) -> Array:
    """Catalogue rows in the decision's order. The padding is -1 in both, and a short list ends in padding."""
    return np.take_along_axis(shortlist, order, axis=1)


def word_postings(sbm: FrozenSbm) -> Postings:
    return Postings(*sbm.word_index, sbm.words.starts, sbm.words.places, sbm.words.extra_lift[:, None])


def _borrowed(sbm: FrozenSbm) -> Arrays:
    """The tables that are the sBM's own language models, which are stored once."""
    return with_prefix("words.places", to_arrays(word_postings(sbm))) | {"places.word_miss": sbm.words.miss_lift}
