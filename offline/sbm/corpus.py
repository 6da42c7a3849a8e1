"""Training posts as the sBM takes them, and texts as runs of word ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream.arrays import Array, Strings, starts_of
from stream.places.catalogue import Catalogue
from stream.posts.tokens import Tokens, tokenize

Tips = tuple[Array, list[str]]  # catalogue rows and texts


@dataclass(frozen=True)
class Corpus:
    tokens: Tokens
    counted: Array  # bool[tokens]: False for a check-in's marker, which would give the label away
    users: Array  # uint64 hashes, 0 for none
    lat: Array
    lon: Array
    place: Array  # int32: a catalogue row, or -1 for a post about no place

    @classmethod
    def empty(cls) -> "Corpus":
        nowhere = np.empty(0)
        return cls(tokenize([]), np.empty(0, bool), np.empty(0, np.uint64), nowhere, nowhere, np.empty(0, np.int32))


class Texts(NamedTuple):
    """Texts that each belong to a place."""

    starts: Array  # int64[texts + 1] into `words`
    words: Array  # int32
    place: Array  # int32[texts]

    def take(self, rows: Array) -> "Texts":
        starts, tokens = gather_ragged(self.starts, rows)
        return Texts(starts, self.words[tokens], self.place[rows])

    def token_places(self) -> Array:
        return np.repeat(self.place, np.diff(self.starts))


class Library(NamedTuple):
    """All the training text, over one vocabulary."""

    hashes: Array  # uint64[words], ascending
    spellings: Strings
    names: Texts
    tips: Texts
    posts: Texts


def gather_ragged(starts: Array, rows: Array) -> tuple[Array, Array]:
    """The starts of the chosen rows of a ragged array, and the indices of their items."""
    lengths = starts[rows + 1] - starts[rows]
    taken = starts_of(lengths)
    return taken, np.repeat(starts[rows] - taken[:-1], lengths) + np.arange(taken[-1])


def read_library(catalogue: Catalogue, corpus: Corpus, tips: Tips | None) -> Library:
    tip_places, tip_texts = tips or (np.empty(0, np.int32), [])
    named = zip(catalogue.names.tolist(), catalogue.aliases.tolist(), strict=True)
    sources = tokenize([f"{name}\n{aliases}" for name, aliases in named]), tokenize(tip_texts), corpus.tokens
    counted = np.arange(len(sources[0].hashes)), np.arange(len(sources[1].hashes)), np.flatnonzero(corpus.counted)
    places = np.arange(len(catalogue)), tip_places, corpus.place

    used = [tokens.hashes[kept] for tokens, kept in zip(sources, counted, strict=True)]
    hashes, word_ids = np.unique(np.concatenate(used), return_inverse=True)
    words = np.split(word_ids.astype(np.int32), np.cumsum([len(part) for part in used[:-1]]))
    texts = [
        Texts(np.searchsorted(kept, tokens.starts), ids, place.astype(np.int32))
        for tokens, kept, ids, place in zip(sources, counted, words, places, strict=True)
    ]
    return Library(hashes, _spell(len(hashes), sources, counted, words), *texts)


def _spell(size: int, sources: Sequence[Tokens], counted: Sequence[Array], words: Sequence[Array]) -> Strings:
    spellings = np.empty(size, object)
    spelt = np.zeros(size, bool)
    for tokens, kept, ids in zip(sources, counted, words, strict=True):
        example = np.full(size, -1)
        example[ids] = kept
        new = np.flatnonzero((example >= 0) & ~spelt)
        spellings[new] = tokens.words(example[new])
        spelt[new] = True
    return Strings.of(spellings)
