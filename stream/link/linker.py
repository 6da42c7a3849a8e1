"""The default linker: read the posts, shortlist places, weigh the evidence, decide."""

from dataclasses import dataclass
from typing import NamedTuple

from stream.arrays import Arrays, under_prefix, with_prefix
from stream.link.evidence import gather_evidence
from stream.link.names import match_names
from stream.link.postings import Postings
from stream.link.ranking import Decision, decide
from stream.link.reading import Reading, read_batch
from stream.link.shortlist import Shortlists, pick_shortlists
from stream.link.tables import Tables, Weights, from_arrays, to_arrays
from stream.posts.batch import PostBatch
from stream.sbm.frozen import FrozenSbm

POSTS_AT_ONCE = 4096  # enough for many to be neighbours, and few enough to stay in the processor's cache


class Case(NamedTuple):
    """The evidence about some posts."""

    reading: Reading
    lists: Shortlists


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

    def examine(self, posts: PostBatch, rows: slice, widest: bool = False) -> Case:
        """`widest` looks as far for every post as for a known visit."""
        reading = read_batch(self.tables, posts, rows, widest)
        lists = pick_shortlists(self.tables, reading)
        match_names(self.tables.names, reading.marked, reading.tag_weight, lists)
        gather_evidence(self.tables, self.sbm, reading, lists)
        return Case(reading, lists)

    def decide(self, case: Case, top: int = 1) -> Decision:
        return decide(self.tables, self.weights, case.reading.situation, case.reading.features, case.lists, top)


def slices_of(posts: PostBatch) -> list[slice]:
    """At least one, so that no posts give empty columns."""
    return [slice(first, first + POSTS_AT_ONCE) for first in range(0, max(len(posts), 1), POSTS_AT_ONCE)]


def word_postings(sbm: FrozenSbm) -> Postings:
    return Postings.of(*_word_lists(sbm).values())


def _word_lists(sbm: FrozenSbm) -> Arrays:
    arrays = *sbm.word_index, sbm.words.starts, sbm.words.places, sbm.words.extra_lift[:, None]
    return dict(zip(Postings._fields, arrays, strict=False))


def _borrowed(sbm: FrozenSbm) -> Arrays:
    """The tables that are the sBM's own language models, which are stored once."""
    return with_prefix("words.places", _word_lists(sbm)) | {"places.word_miss": sbm.words.miss_lift}
