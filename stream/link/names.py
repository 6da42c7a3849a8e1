"""Match names to a post's tag and body, letter by letter.

Letters are compared with spaces and punctuation gone, so `#BryantPark`, "Numero28" and scripts written without
spaces need nothing special, and an inflected or cut-off word matches by its beginning.
"""

from typing import NamedTuple

import numpy as np

from stream.arrays import Array
from stream.geo.nearby import kernel
from stream.link.features import NAME_COVER, NAME_HAS_TAG, NAME_WEIGHT, TAG_HAS_NAME, TAG_IS_NAME
from stream.link.markers import JOINED, NEW_BRACKET, NEW_LINE, Marked
from stream.link.tables import Names
from stream.posts.tokens import WORD

MOST_LETTERS = 1024  # of a body or tag that are searched
FIRST_AFFIXING_LETTER = 0x0590  # Hebrew, Arabic and later scripts join other words to the front of a name
_FIRST_UNSPACED_LETTER = 0x0E00
_LEAST_STEM = 4  # letters that must agree, unless the words are equal
_LEAST_SHARE = 0.7  # of a word, for its beginning to stand for it
_CHAINS = 256


class _Text(NamedTuple):
    """A tag or a body, indexed by the letters at which a name might start."""

    letters: Array  # uint16[MOST_LETTERS + 1], ended by 0
    boundary: Array  # bool[MOST_LETTERS + 1]: a word starts here
    heads: Array  # int16[_CHAINS]: the first position with this pair of letters, or -1
    following: Array  # int16[MOST_LETTERS]: the next one
    covered: Array  # bool[MOST_LETTERS]: the last name matched here


def match_names(names: Names, marked: Marked, tag_weights: Array, shortlist: Array, features: Array) -> None:
    """Fill in the features for names and tags. `tag_weights` is float32[tokens]."""
    letters, boundary, covered = (np.zeros(MOST_LETTERS + 1, kind) for kind in (np.uint16, np.bool_, np.bool_))
    text = _Text(letters, boundary, np.zeros(_CHAINS, np.int16), np.zeros(MOST_LETTERS, np.int16), covered)
    _match_names(names, marked, tag_weights, shortlist, text, features)


@kernel
def _chain(first: int, second: int) -> int:
    return (first * 31 + second) & (_CHAINS - 1)


@kernel
def _index(marked: Marked, first: int, last: int, is_tag: bool, text: _Text) -> int:
    """Load tokens `first:last` into `text`, and return the number of letters."""
    tokens = marked.tokens
    offset = tokens.letter_starts[first]
    size = min(tokens.letter_starts[last] - offset, MOST_LETTERS)
    for chain in range(_CHAINS):
        text.heads[chain] = -1
    text.letters[size], text.boundary[size] = 0, True
    for token in range(last - 1, first - 1, -1):
        start = tokens.letter_starts[token] - offset
        run_together = is_tag or tokens.kinds[token] != WORD
        for at in range(min(tokens.letter_starts[token + 1] - offset, size) - 1, start - 1, -1):
            letter = tokens.letters[offset + at]
            text.letters[at], text.boundary[at] = letter, at == start or letter >= _FIRST_UNSPACED_LETTER
            if at == start or run_together or letter >= FIRST_AFFIXING_LETTER:
                chain = _chain(text.letters[at], text.letters[at + 1])
                text.following[at], text.heads[chain] = text.heads[chain], at
    return size


@kernel
def _match_word(letters: Array, start: int, length: int, end: int, text: _Text, resume: int) -> tuple[int, int]:
    """Where the word at `letters[start:]` best matches and for how many letters, or (-1, 0).

    `resume` is where the name's previous word ended in the text: there, no further proof is asked for.
    """
    best_at, best_run = -1, 0
    at = text.heads[_chain(letters[start], letters[start + 1])] if start + 1 < end else -1
    if resume >= 0:
        run = 0
        while run < length and text.letters[resume + run] == letters[start + run]:
            run += 1
        if run >= _LEAST_SHARE * length or (run > 0 and text.letters[resume + run] == 0):
            return resume, run
    while at >= 0:
        run = 0
        while start + run < end and text.letters[at + run] == letters[start + run]:
            run += 1
        if run > best_run:
            whole = text.boundary[at] and text.boundary[at + min(run, length)]
            stem = run >= _LEAST_STEM + (not text.boundary[at] and letters[start] < FIRST_AFFIXING_LETTER)
            if (whole and run >= max(length, 2)) or (stem and (whole or run >= _LEAST_SHARE * length)):
                best_at, best_run = at, run
        at = text.following[at]
    return best_at, min(best_run, length)


@kernel
def _match_place(names: Names, place: int, text: _Text, open_end: int) -> tuple[float, float]:
    """The largest share of any of the place's names that the text holds, and the weight of the best match.

    A part of a name, such as the one in brackets, counts for a little less than the whole. A match that runs up to
    `open_end`, where the text was cut off, is given the benefit of the doubt for the rest.
    """
    best_cover = best_weight = line_found = line_total = part_found = part_total = 0.0
    start, last, resume, part_worth = names.letter_starts[place], names.starts[place + 1], -1, 0.9
    end = names.letter_starts[place + 1]
    for token in range(names.starts[place], last):
        length, weight = np.int64(names.lengths[token]), names.weights[token]
        if resume == open_end:
            found = 0.7 * weight
        else:
            at, run = _match_word(names.letters, start, length, end, text, resume)
            for letter in range(at, at + run):
                text.covered[letter] = True
            found, resume = weight * run / length, at + run
        start += length
        line_found, line_total = line_found + found, line_total + weight
        part_found, part_total = part_found + found, part_total + weight

        following = names.breaks[token + 1] if token + 1 < last else NEW_LINE
        if following != JOINED:
            if part_found > 0:
                cover = part_worth * part_found / part_total
                best_cover, best_weight = max(best_cover, cover), max(best_weight, cover * part_found)
            part_found = part_total = 0.0
            part_worth = 0.8 if following == NEW_BRACKET else 0.6
        if following == NEW_LINE:
            if line_found > 0:
                cover = line_found / line_total
                best_cover, best_weight = max(best_cover, cover), max(best_weight, cover * line_found)
            line_found = line_total = 0.0
            resume, part_worth = -1, 0.9
    return best_cover, best_weight


@kernel
def _tag_cover(marked: Marked, post: int, weights: Array, text: _Text, size: int) -> float:
    """The share of the tag, or of its first part, that the last name covered."""
    letter_starts, first = marked.tokens.letter_starts, marked.tag_start[post]
    found = total = head = 0.0
    for token in range(first, marked.tag_end[post]):
        if token > first and marked.breaks[token] != JOINED:
            head = max(head, 0.9 * found / total)
        start, end = letter_starts[token] - letter_starts[first], letter_starts[token + 1] - letter_starts[first]
        covered = 0
        for letter in range(start, min(end, size)):
            covered += text.covered[letter]
        found += weights[token] * covered / max(end - start, 1)
        total += weights[token]
    return max(head, found / total)


@kernel
def _match_names(
    names: Names, marked: Marked, tag_weights: Array, shortlist: Array, text: _Text, features: Array
) -> None:
    for post in range(len(shortlist)):
        for is_tag in (False, True):
            first = marked.tag_start[post] if is_tag else marked.tokens.starts[post]
            last = marked.tag_end[post] if is_tag else marked.body_end[post]
            if first == last:
                continue
            size = _index(marked, first, last, is_tag, text)
            open_end = size if is_tag and marked.cut_off[post] else -2
            for rank in range(shortlist.shape[1]):
                if shortlist[post, rank] < 0:
                    break
                for letter in range(size if is_tag else 0):
                    text.covered[letter] = False
                cover, weight = _match_place(names, shortlist[post, rank], text, open_end)
                if not is_tag:
                    features[post, NAME_COVER, rank], features[post, NAME_WEIGHT, rank] = cover**2, min(weight, 1.5)
                elif cover > 0:
                    tag_cover = _tag_cover(marked, post, tag_weights, text, size)
                    features[post, TAG_HAS_NAME, rank], features[post, NAME_HAS_TAG, rank] = cover, tag_cover
                    features[post, TAG_IS_NAME, rank] = cover * tag_cover
