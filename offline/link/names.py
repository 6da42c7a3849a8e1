"""The catalogue's names, in the form in which they are matched, and which of them stand for a whole area."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from offline.link.postings import key_set, summed_postings
from stream.arrays import Array
from stream.hashing import code_points, hash_span
from stream.link.markers import JOINED, NEW_LINE, Marked, token_breaks
from stream.link.names import word_beginnings
from stream.link.postings import Postings
from stream.link.reading import opening_key
from stream.link.tables import Names
from stream.places.catalogue import Catalogue
from stream.posts.tokens import Tokens, tokenize_points
from stream.sbm.frozen import FrozenSbm

_LEAST_WEIGHT = 0.03
_LEAST_PLACES = 200  # a smaller catalogue says too little of how common a word is
_ARTICLE_LETTERS = 3  # a first word this short is often left out
_TOWN_MENTIONS = 2


@dataclass(frozen=True)
class Spelling:
    """Each place's name, aliases and handle as tokens, one a line. A part ends at a comma, bracket or dash."""

    tokens: Tokens
    breaks: Array  # uint8[tokens]
    place: Array  # int32[tokens]
    rarity: Array  # float32[tokens]: from 0 for a word in every name to 1 for a word in one
    name_hash: Array  # uint64[places]: of the letters of the whole name
    head_hash: Array  # uint64[places]: of those of its first part
    last_word: Array  # uint64[places]: of that part, if it has several; else 0
    openings: Postings

    @classmethod
    def of(cls, catalogue: Catalogue) -> "Spelling":
        lines = zip(catalogue.names.tolist(), catalogue.aliases.tolist(), catalogue.handles.tolist(), strict=True)
        points, text_starts = code_points(["\n".join(parts) for parts in lines])
        tokens = tokenize_points(points, text_starts)
        breaks = token_breaks(points, text_starts, tokens)
        place = np.repeat(np.arange(len(catalogue), dtype=np.int32), np.diff(tokens.starts))

        uses = summed_postings(tokens.hashes, place)
        places_using = np.diff(uses.starts)[uses.find(tokens.hashes)]
        rarity = 1 - np.log(places_using) / np.log(max(len(catalogue), _LEAST_PLACES))

        first = tokens.starts[:-1]
        name_end, head_end = (
            _ends(opens, first, tokens.starts[1:]) for opens in (breaks == NEW_LINE, breaks != JOINED)
        )
        last_word = np.where(head_end > first + 1, np.r_[np.uint64(0), tokens.hashes][head_end], np.uint64(0))
        hashes = span_hashes(tokens, first, name_end), span_hashes(tokens, first, head_end)
        return cls(
            tokens, breaks, place, rarity.astype(np.float32), *hashes, last_word, _openings(tokens, breaks, place)
        )

    def names(self, areas: Array, sbm: FrozenSbm | None) -> Names:
        """A word weighs little if it is in many names, or if people use it all the time."""
        weights = self.rarity
        if sbm is not None and len(log_background := sbm.words.log_background) > 1:
            word = sbm.word_ids(self.tokens.hashes)
            weights = np.minimum(weights, np.where(word >= 0, log_background[word] / log_background.min(), 1))
        weights = np.maximum(weights**1.5, _LEAST_WEIGHT).astype(np.float32)
        words, example = np.unique(self.tokens.hashes, return_index=True)
        return Names(
            starts=self.tokens.starts,
            letter_starts=self.tokens.letter_starts[self.tokens.starts],
            lengths=np.diff(self.tokens.letter_starts).astype(np.uint16),
            breaks=self.breaks,
            beginnings=word_beginnings(self.tokens),
            weights=weights,
            letters=self.tokens.letters.astype(np.uint16),
            openings=self.openings,
            word_weights=summed_postings(words, np.zeros(len(words)), weights[example]),
            areas=key_set(areas),
        )


def towns_named(marked: Marked) -> Array:
    """The hashes of the towns that check-ins name, as in "(@ Venue in Town)"."""
    has_town = marked.town_end > marked.tag_end + 1
    hashes = span_hashes(marked.tokens, marked.tag_end[has_town] + 1, marked.town_end[has_town])
    towns, mentions = np.unique(hashes, return_counts=True)
    return towns[mentions >= _TOWN_MENTIONS]


def span_hashes(tokens: Tokens, first: Array, end: Array) -> Array:
    """The hash of the letters of each run of tokens."""
    return _hashes(tokens.letters, tokens.letter_starts[first], tokens.letter_starts[end], False)


def _ends(opens: Array, first: Array, limit: Array) -> Array:
    """For each of the tokens `first`, the next token that opens something, or `limit`."""
    openers = np.r_[np.flatnonzero(opens), len(opens), len(opens)]
    return np.minimum(openers[np.minimum(np.searchsorted(openers, first, side="right"), len(openers) - 1)], limit)


def _openings(tokens: Tokens, breaks: Array, place: Array) -> Postings:
    """Places by the first letters, and by the first word, of each part of their names."""
    bounds = np.r_[np.flatnonzero(breaks != JOINED), len(breaks)]
    first, end = bounds[:-1], bounds[1:]
    skippable = (np.diff(tokens.letter_starts)[first] <= _ARTICLE_LETTERS) & (end > first + 1)
    words = first[~skippable]
    first, end = np.r_[first, first[skippable] + 1], np.r_[end, end[skippable]]
    keys = _hashes(tokens.letters, tokens.letter_starts[first], tokens.letter_starts[end], True)
    return summed_postings(np.r_[keys, tokens.hashes[words]], place[np.r_[first, words]])


@njit(cache=True, nogil=True)
def _hashes(letters: Array, starts: Array, ends: Array, only_opening: bool) -> Array:
    hashes = np.empty(len(starts), np.uint64)
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        hashes[row] = opening_key(letters, start, end) if only_opening else hash_span(letters, start, end)
    return hashes
