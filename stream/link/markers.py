"""Find the marker by which an app names a place: "(@ Venue in City)", "I'm at Venue", "… @ Venue", "📍 Venue".

The venue's name is the post's *tag*, and the text before the marker is its *body*.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream.arrays import Array
from stream.hashing import code_points
from stream.kernels import kernel
from stream.posts.tokens import Tokens, tokenize_points

NO_MARKER, CHECK_IN, SHARE = range(3)
JOINED, NEW_PART, NEW_BRACKET, NEW_LINE = range(4)  # what parts a token from the one before

_MOST_TAG_TOKENS = 32
_MOST_BARE_TAG_LETTERS = 48  # with no link after it, a longer "@ …" is just a sentence


def _points(text: str) -> Array:
    return np.array([ord(character) for character in text], np.uint32)


_AT, _BRACKET_AT, _BRACKET_WORD, _IM_AT, _IM_AT_CURLY = map(_points, ("@ ", "(@ ", "(at ", "I'm at ", "I’m at "))
_PATH_AT, _DASH, _PIN, _JAPANESE_AT = map(_points, ("At ", " — ", "📍", "場所: "))
_IN, _WITH, _PICTURE, _OPEN, _CLOSE, _COMMA = map(_points, (" in ", " w/ ", " [pic]", " (", ")", ", "))
_LINK, _ELLIPSIS, _DOTS, _PART_SIGNS = map(_points, ("://", "…", "...", ",|)/:@–—•·、，）"))
_SPACE, _NEWLINE, _HYPHEN, _AT_SIGN, _BRACKET, _WIDE_BRACKET = map(ord, " \n-@(（")


class Marked(NamedTuple):
    """Texts and their markers. Positions are indexes of `tokens`."""

    tokens: Tokens
    breaks: Array  # uint8[tokens]
    in_body: Array  # bool[tokens]
    style: Array  # uint8[posts]
    body_end: Array  # int64[posts]
    tag_start: Array  # int64[posts]
    tag_end: Array  # int64[posts]
    town_end: Array  # int64[posts]: a check-in's town is `tag_end + 1:town_end`
    has_link: Array  # bool[posts]
    cut_off: Array  # bool[posts]: an app shortened the text, and with it the tag if there was one


def read_markers(texts: Sequence[str], place_names: Sequence[str | None]) -> Marked:
    """A venue that the record itself names is the tag of a post whose text has none."""
    own_lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    if any(place_names):
        texts = [f"{text}\n{name}" if name else text for text, name in zip(texts, place_names, strict=True)]
    points, text_starts = code_points(texts)
    tokens = tokenize_points(points, text_starts)
    marked = Marked(
        tokens,
        token_breaks(points, text_starts, tokens),
        np.zeros(len(tokens.hashes), np.bool_),
        np.zeros(len(texts), np.uint8),
        *np.zeros((4, len(texts)), np.int64),
        *np.zeros((2, len(texts)), np.bool_),
    )
    _mark(points, text_starts, own_lengths, marked)
    return marked


def token_breaks(points: Array, text_starts: Array, tokens: Tokens) -> Array:
    breaks = np.zeros(len(tokens.hashes), np.uint8)
    _find_breaks(points, text_starts, tokens, breaks)
    return breaks


@kernel
def _find_breaks(points: Array, text_starts: Array, tokens: Tokens, breaks: Array) -> None:
    for text in range(len(text_starts) - 1):
        first = text_starts[text]
        for token in range(tokens.starts[text], tokens.starts[text + 1]):
            if token == tokens.starts[text]:
                breaks[token] = NEW_LINE
                continue
            for at in range(first + tokens.end[token - 1], first + tokens.begin[token]):
                point, found = points[at], JOINED
                if point == _SPACE:
                    continue
                if point == _NEWLINE:
                    found = NEW_LINE
                elif point in (_BRACKET, _WIDE_BRACKET):
                    found = NEW_BRACKET
                elif point == _HYPHEN and points[at - 1] == _SPACE:
                    found = NEW_PART
                for sign in _PART_SIGNS:
                    found = NEW_PART if point == sign else found
                breaks[token] = max(breaks[token], found)


@kernel
def _is_at(points: Array, at: int, end: int, pattern: Array) -> bool:
    matched = 0
    while matched < len(pattern) and at + matched < end and points[at + matched] == pattern[matched]:
        matched += 1
    return matched == len(pattern)


@kernel
def _last(points: Array, start: int, end: int, pattern: Array) -> int:
    """Where the pattern last occurs, or `end`."""
    for at in range(end - len(pattern), start - 1, -1):
        if points[at] == pattern[0] and _is_at(points, at, end, pattern):
            return at
    return end


@kernel
def _before_links(points: Array, start: int, end: int) -> int:
    """Where the text ends, less the links and spaces at its end."""
    while True:
        while end > start and points[end - 1] <= _SPACE:
            end -= 1
        word = end
        while word > start and _SPACE < points[word - 1] < 128:
            word -= 1
        if _last(points, word, end, _LINK) == end:
            return end
        end = word


@kernel
def _find_marker(points: Array, start: int, end: int, has_link: bool) -> tuple[int, int, int]:
    """The style, where the marker starts, and where the tag does."""
    if _is_at(points, start, end, _IM_AT) or _is_at(points, start, end, _IM_AT_CURLY):
        if has_link or _last(points, start, end, _COMMA) == end - len(", NY"):
            return CHECK_IN, start, start + len(_IM_AT)
        if end - start <= _MOST_BARE_TAG_LETTERS:
            return SHARE, start, start + len(_IM_AT)
    share = tag = end
    for at in range(end - 1, start - 1, -1):
        point = points[at]
        if point == _BRACKET:
            if _is_at(points, at, end, _BRACKET_AT):
                return CHECK_IN, at, at + len(_BRACKET_AT)
            if has_link and points[end - 1] == _CLOSE[0] and _is_at(points, at, end, _BRACKET_WORD):
                return CHECK_IN, at, at + len(_BRACKET_WORD)
        elif share == end and (point == _AT_SIGN or point > 127):
            if _is_at(points, at, end, _AT) and (at == start or points[at - 1] <= _SPACE):
                share, tag = at, at + len(_AT)
            elif point == _PIN[0]:
                share, tag = at, at + len(_PIN)
            elif _is_at(points, at, end, _JAPANESE_AT):
                share, tag = at, at + len(_JAPANESE_AT)
    if share < end and (has_link or end - tag <= _MOST_BARE_TAG_LETTERS):
        return SHARE, share, tag
    if has_link and _is_at(points, start, end, _PATH_AT) and points[end - 1] == _DASH[1]:
        return SHARE, start, start + len(_PATH_AT)
    return NO_MARKER, end, end


@kernel
def _check_in_ends(points: Array, tag: int, end: int) -> tuple[int, int]:
    """Where the venue ends and where its town does, in "Venue in Town, ST w/ 2 others" or "Venue (Town, ST)"."""
    end = _last(points, tag, _last(points, tag, end, _PICTURE), _WITH)
    bracket, town = _last(points, tag, end, _OPEN), _last(points, tag, end, _IN)
    if town < end and (town > bracket or bracket == end):
        return town, _last(points, town, end, _COMMA)
    if _last(points, bracket, end, _COMMA) < end:
        return bracket, bracket
    return end, end


@kernel
def _token_at(tokens: Tokens, text: int, character: int) -> int:
    token = tokens.starts[text + 1]
    while token > tokens.starts[text] and tokens.begin[token - 1] >= character:
        token -= 1
    return token


@kernel
def _mark(points: Array, text_starts: Array, own_lengths: Array, marked: Marked) -> None:
    tokens = marked.tokens
    for text in range(len(own_lengths)):
        start = text_starts[text]
        own_end = start + own_lengths[text]
        end = _before_links(points, start, own_end)
        has_link = marked.has_link[text] = _last(points, end, own_end, _LINK) < own_end
        shortened = end - start > 3 and (points[end - 1] == _ELLIPSIS[0] or _is_at(points, end - 3, end, _DOTS))
        marked.cut_off[text] = has_link and shortened
        style, marker, tag = _find_marker(points, start, end, has_link)
        tag_end, town_end = _check_in_ends(points, tag, end) if style == CHECK_IN else (end, end)

        first, last = _token_at(tokens, text, tag - start), _token_at(tokens, text, tag_end - start)
        if first == last:
            style, marker = NO_MARKER, own_end
            first, last = _token_at(tokens, text, own_end - start), tokens.starts[text + 1]
            if first < last:
                style, marked.cut_off[text] = SHARE, False
        marked.style[text] = style
        marked.tag_start[text], marked.tag_end[text] = first, min(last, first + _MOST_TAG_TOKENS)
        marked.town_end[text] = _token_at(tokens, text, town_end - start) if style == CHECK_IN else last
        marked.body_end[text] = _token_at(tokens, text, marker - start)
        for token in range(tokens.starts[text], marked.body_end[text]):
            marked.in_body[token] = True
