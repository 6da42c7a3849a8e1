"""Match names to a post's tag and body, letter by letter.

Letters are compared with spaces and punctuation gone, so `#BryantPark`, "Numero28" and scripts written without
spaces need nothing special, and an inflected or cut-off word matches by its beginning.
"""

from typing import NamedTuple

import numpy as np

from stream.arrays import Array
from stream.kernels import kernel
from stream.link.features import NAME_COVER, NAME_HAS_TAG, NAME_WEIGHT, TAG_HAS_NAME, TAG_IS_NAME
from stream.link.markers import JOINED, NEW_BRACKET, NEW_LINE, Marked
from stream.link.tables import Names
from stream.posts.tokens import WORD, Tokens

MOST_LETTERS = 1024  # of a body or tag that are searched
FIRST_AFFIXING_LETTER = 0x0590  # Hebrew, Arabic and later scripts join other words to the front of a name
_FIRST_UNSPACED_LETTER = 0x0E00
_LEAST_STEM = 4  # letters that must agree, unless the words are equal
_LEAST_SHARE = 0.7  # of a word, for its beginning to stand for it
_CHAINS = 256
_BEGINNINGS = 4096


class _Text(NamedTuple):
    """A tag or a body, indexed by the letters at which a name might start."""

    seen: Array  # int32[_BEGINNINGS]: the last text to hold each beginning, or 0
    letters: Array  # uint16[MOST_LETTERS + 1], ended by 0
    boundary: Array  # bool[MOST_LETTERS + 1]: a word starts here
    heads: Array  # int16[_CHAINS]: the first position with this pair of letters, or -1
    following: Array  # int16[MOST_LETTERS]: the next one
    covered: Array  # bool[MOST_LETTERS]: the last name matched here


def match_names(names: Names, marked: Marked, tag_weights: Array, lists: tuple[Array, ...]) -> None:
    """Fill in the `Shortlists`' features for names and tags. `tag_weights` is float32[tokens]."""
    letters, boundary, covered = (np.zeros(MOST_LETTERS + 2, kind) for kind in (np.uint16, np.bool_, np.bool_))
    chains = np.zeros(_CHAINS, np.int16), np.zeros(MOST_LETTERS, np.int16)
    _match_names(
        names, marked, tag_weights, *lists, _Text(np.zeros(_BEGINNINGS, np.int32), letters, boundary, *chains, covered)
    )


def word_beginnings(names: Tokens) -> Array:
    """What a text must hold for each word of the names to match in it, which rules most places out at a glance."""
    first, letters = names.letter_starts[:-1], np.r_[names.letters, 0, 0].astype(np.uint16).astype(np.int64)
    third = letters[first + 2] * (np.diff(names.letter_starts) > 2)
    return beginning.py_func(letters[first], letters[first + 1], third).astype(np.uint16)


@kernel
def beginning(first: int, second: int, third: int) -> int:
    """A hash of three letters, or of two and 0."""
    return (first * 961 + second * 31 + third) & (_BEGINNINGS - 1)


@kernel
def _chain(first: int, second: int) -> int:
    return (first * 31 + second) & (_CHAINS - 1)


@kernel
def _index(marked: Marked, first: int, last: int, is_tag: bool, number: int, text: _Text) -> int:
    """Load tokens `first:last` into `text` under a new number, and return the number of letters."""
    tokens = marked.tokens
    offset = tokens.letter_starts[first]
    size = min(tokens.letter_starts[last] - offset, MOST_LETTERS)
    for chain in range(_CHAINS):
        text.heads[chain] = -1
    text.letters[size], text.letters[size + 1], text.boundary[size] = 0, 0, True
    letters, wide = tokens.letters[offset : offset + size], np.uint32(0)
    for at in range(size):
        text.letters[at], text.boundary[at] = letters[at], letters[at] >= _FIRST_UNSPACED_LETTER
        wide |= letters[at] >= FIRST_AFFIXING_LETTER
    for token in range(last - 1, first - 1, -1):
        start, end = tokens.letter_starts[token] - offset, min(tokens.letter_starts[token + 1] - offset, size)
        if start >= end:
            continue
        text.boundary[start], run_together = True, is_tag or tokens.kinds[token] != WORD
        for at in range(end - 1 if run_together or wide else start, start - 1, -1):
            if at == start or run_together or letters[at] >= FIRST_AFFIXING_LETTER:
                one, two, three = text.letters[at], text.letters[at + 1], text.letters[at + 2]
                text.seen[beginning(one, two, three)] = text.seen[beginning(one, two, 0)] = number
                text.following[at], text.heads[_chain(one, two)] = text.heads[_chain(one, two)], at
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
def _might_match(names: Names, place: int, number: int, text: _Text) -> bool:
    might = False
    for token in range(np.uint64(names.starts[place]), np.uint64(names.starts[place + 1])):
        might |= text.seen[names.beginnings[token]] == number
    return might


@kernel
def _match_names(
    names: Names, marked: Marked, tag_weights: Array, posts: Array, starts: Array, rows: Array, features: Array,
    text: _Text,
) -> None:  # fmt: skip
    for visit in range(len(posts)):
        post = posts[visit]
        for is_tag in (False, True):
            first = marked.tag_start[post] if is_tag else marked.tokens.starts[post]
            last = marked.tag_end[post] if is_tag else marked.body_end[post]
            if first == last:
                continue
            number = 2 * visit + is_tag + 1
            size = _index(marked, first, last, is_tag, number, text)
            open_end = size if is_tag and marked.cut_off[post] else -2
            for candidate in range(starts[visit], starts[visit + 1]):
                if not _might_match(names, rows[candidate], number, text):
                    continue
                for letter in range(size if is_tag else 0):
                    text.covered[letter] = False
                cover, weight = _match_place(names, rows[candidate], text, open_end)
                if not is_tag:
                    features[NAME_COVER, candidate], features[NAME_WEIGHT, candidate] = cover**2, min(weight, 1.5)
                elif cover > 0:
                    tag_cover = _tag_cover(marked, post, tag_weights, text, size)
                    features[TAG_HAS_NAME, candidate], features[NAME_HAS_TAG, candidate] = cover, tag_cover
                    features[TAG_IS_NAME, candidate] = cover * tag_cover
