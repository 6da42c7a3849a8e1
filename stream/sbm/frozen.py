"""A trained sBM, as plain arrays that can be memory-mapped."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream.arrays import Array, Arrays, Strings, under_prefix, with_prefix
from stream.hashing import build_table, lookup_all
from stream.sbm.regions import Regions
from stream.sbm.response import Response
from stream.sbm.sites import Sites
from stream.sbm.words import Words


class Index(NamedTuple):
    """Finds the row of a hash."""

    table: Array
    hashes: Array

    @classmethod
    def of(cls, hashes: Array) -> "Index":
        return cls(build_table(hashes), hashes)


_PARTS = {
    "words": Words,
    "regions": Regions,
    "sites": Sites,
    "response": Response,
    "word_index": Index,
    "user_index": Index,
}


@dataclass(frozen=True)
class FrozenSbm:
    words: Words
    regions: Regions
    sites: Sites
    response: Response
    word_index: Index
    user_index: Index
    spellings: Strings
    place_count: int  # rows from here on are dummy places
    sweeps: int
    converged: bool

    def __post_init__(self) -> None:
        # Mapped arrays are read-only. Making fresh ones so too lets one compiled kernel serve both.
        for part in _PARTS:
            for array in getattr(self, part):
                array.setflags(write=False)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "FrozenSbm":
        arrays = {name: np.asarray(array) for name, array in arrays.items()}  # numba is slow to type a np.memmap
        parts = {part: kind(**under_prefix(part, arrays)) for part, kind in _PARTS.items()}
        place_count, sweeps, converged = arrays["summary"].tolist()
        spellings = Strings(**under_prefix("spellings", arrays))
        return cls(**parts, spellings=spellings, place_count=place_count, sweeps=sweeps, converged=bool(converged))

    def to_arrays(self) -> Arrays:
        arrays = {"summary": np.array([self.place_count, self.sweeps, self.converged], np.int64)}
        for part in _PARTS:
            arrays |= with_prefix(part, getattr(self, part)._asdict())
        return arrays | with_prefix("spellings", {"utf8": self.spellings.utf8, "starts": self.spellings.starts})

    def word_ids(self, hashes: Array) -> Array:
        """int32: each token's word, or -1 if training never saw it."""
        return lookup_all(*self.word_index, hashes)

    def user_rows(self, hashes: Array) -> Array:
        """int32: each user's row, or -1 if training never saw them."""
        return lookup_all(*self.user_index, hashes)

    def top_words(self, place: int, count: int = 10) -> list[tuple[str, float]]:
        """The words that most set a place apart from the background, each with its probability η_lw."""
        postings = np.flatnonzero(self.words.places == place)
        words = np.searchsorted(self.words.starts, postings, side="right") - 1
        ratios = self.words.extra_ratio[postings].astype(float) + self.words.miss_ratio[place]
        probabilities = ratios * np.exp(self.words.log_background[words])
        best = np.argsort(-probabilities * np.log(ratios), kind="stable")[:count]
        return list(zip(self.spellings.take(words[best]), probabilities[best].tolist(), strict=True))
