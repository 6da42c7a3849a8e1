"""The one tokeniser, a batch of texts at a time.

Links are dropped, and case and accents are folded. An emoji is a token. Scripts written without spaces give
overlapping pairs of characters. `#burger`, `@burger` and `Burger` have one hash and differ in kind.
"""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from stream.arrays import Array
from stream.hashing import code_points, hash_span
from stream.posts import characters
from stream.posts.characters import (
    AT_SIGN,
    EMOJI,
    HASH_SIGN,
    LETTER,
    MOST_FOLDED_LETTERS,
    SILENT,
    SPACE,
    UNDERSCORE,
    UNSPACED,
)

WORD, HASHTAG, HANDLE = range(3)

_COLON, _SLASH = map(ord, ":/")


class Tokens(NamedTuple):
    """The tokens of text `i` are `starts[i]:starts[i + 1]` of the per-token arrays."""

    starts: Array  # int64[texts + 1]
    hashes: Array  # uint64[tokens]
    kinds: Array  # uint8[tokens]
    begin: Array  # int32[tokens]: the first character, in the token's own text and after any # or @
    end: Array  # int32[tokens]
    letter_starts: Array  # int64[tokens + 1], into `letters`
    letters: Array  # uint32: folded code points, run together, so that "Bryant Park" and "#BryantPark" look alike

    def words(self, tokens: Array) -> list[str]:
        """The folded text that each of these tokens' hashes stands for."""
        spelt = _spell(self.letters, self.letter_starts, self.hashes, tokens).tobytes().decode("utf-32-le")
        return unicodedata.normalize("NFC", spelt).split("\n")[:-1]


def tokenize(texts: Sequence[str]) -> Tokens:
    return tokenize_points(*code_points(texts))


def tokenize_points(points: Array, text_starts: Array) -> Tokens:
    characters.learn(points)
    return Tokens(*_tokenize(points, text_starts, characters.CLASSES, characters.FOLDED))


@njit(cache=True, nogil=True)
def _spell(letters: Array, letter_starts: Array, hashes: Array, tokens: Array) -> Array:
    """The tokens' letters, one token a line."""
    lines, written = np.empty((letter_starts[tokens + 1] - letter_starts[tokens] + 2).sum(), np.uint32), 0
    for token in tokens:
        start, end = letter_starts[token], letter_starts[token + 1]
        end += hashes[token] != hash_span(letters, start, end)  # the second of a pair is stored with the next pair
        for at in range(start, end + 1):
            lines[written] = letters[at] if at < end else ord("\n")
            written += 1
    return lines[:written]


@njit(cache=True, nogil=True)
def _tokenize(points: Array, text_starts: Array, classes: Array, folded: Array) -> tuple[Array, ...]:
    # Room for the worst case costs nothing: pages that are never written are never mapped.
    most = len(points) * MOST_FOLDED_LETTERS
    starts = np.zeros(len(text_starts), np.int64)
    hashes, kinds = np.empty(most, np.uint64), np.empty(most, np.uint8)
    begin, end = np.empty(most, np.int32), np.empty(most, np.int32)
    letter_starts, letters = np.empty(most + 1, np.int64), np.empty(most, np.uint32)
    tokens = written = 0

    for text in range(len(text_starts) - 1):
        first, last = text_starts[text], text_starts[text + 1]
        at = first
        while at < last:
            script = classes[points[at]]
            if script != LETTER and script != UNSPACED and script != EMOJI:
                at += 1
                continue

            kind = WORD
            if at > first and script != EMOJI and (at == first + 1 or classes[points[at - 2]] != LETTER):
                sign = classes[points[at - 1]]
                kind = HASHTAG if sign == HASH_SIGN else HANDLE if sign == AT_SIGN else WORD

            run_begin, run_letters = at, written
            while at < last:
                point = points[at]
                if classes[point] == script:
                    for position in range(MOST_FOLDED_LETTERS):
                        if folded[point, position] == 0:
                            break
                        letters[written] = folded[point, position]
                        written += 1
                elif classes[point] != SILENT and (classes[point] != UNDERSCORE or kind == WORD):
                    break
                at += 1
                if script == EMOJI:
                    break

            if at + 2 < last and points[at] == _COLON and points[at + 1] == _SLASH and points[at + 2] == _SLASH:
                written = run_letters  # the run was a link's scheme
                while at < last and classes[points[at]] != SPACE and classes[points[at]] != UNSPACED:
                    at += 1
                continue

            pairs = written - run_letters - 1 if script == UNSPACED else 0
            for pair in range(max(pairs, 1)):
                is_last = pair >= pairs - 1
                letter_starts[tokens] = run_letters + pair
                hashes[tokens] = hash_span(letters, run_letters + pair, written if is_last else run_letters + pair + 2)
                kinds[tokens] = kind
                begin[tokens] = min(run_begin + pair, at - 1) - first
                end[tokens] = (at if is_last else min(run_begin + pair + 2, at)) - first
                tokens += 1
        starts[text + 1] = tokens

    letter_starts[tokens] = written
    return (
        starts,
        hashes[:tokens].copy(),
        kinds[:tokens].copy(),
        begin[:tokens].copy(),
        end[:tokens].copy(),
        letter_starts[: tokens + 1].copy(),
        letters[:written].copy(),
    )
