"""What each character is to the tokeniser, and the letters it folds to.

Classifying all of Unicode takes seconds, so the tables are filled as characters are met.
"""

import sys
import unicodedata

import numpy as np
import regex
from numba import njit

from stream.arrays import Array

UNSEEN, SPACE, PUNCTUATION, LETTER, UNSPACED, SILENT, EMOJI, HASH_SIGN, AT_SIGN, UNDERSCORE = range(10)
MOST_FOLDED_LETTERS = 3  # a Hangul syllable

CLASSES = np.zeros(sys.maxunicode + 1, np.uint8)
FOLDED = np.zeros((sys.maxunicode + 1, MOST_FOLDED_LETTERS), np.uint32)

# Marks that writers leave out as often as not. The vowel signs of Thai and the Indic scripts are not among them.
_OPTIONAL_MARK = regex.compile(
    r"[[\p{Mn}\p{Me}]&&[\p{Inherited}\p{Arabic}\p{Hebrew}\p{Cyrillic}]]|[\u0640\u200c\u200d\u00ad'’ʼ\p{Emoji_Modifier}]",
    regex.V1,
)
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]")
_LETTERS = regex.compile(r"[\p{L}\p{M}\p{Nd}]+")
_EMOJI = regex.compile(r"\p{Extended_Pictographic}")
_SIGNS = {"#": HASH_SIGN, "@": AT_SIGN, "_": UNDERSCORE}
# Letters that Unicode does not decompose, though people type them without the stroke or as a neighbour.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ى": "ي", "ی": "ي", "ة": "ه"})


def learn(points: Array) -> None:
    """Fill the tables for these code points. Threads may race here, as they write the same values."""
    for point in set(_unseen(points, CLASSES).tolist()):
        kind, letters = _classify(chr(point))
        folded = [ord(letter) for letter in letters[:MOST_FOLDED_LETTERS]]
        FOLDED[point, : len(folded)] = folded
        CLASSES[point] = kind


def _classify(character: str) -> tuple[int, str]:
    if character.isspace():
        return SPACE, ""
    if _EMOJI.match(character):
        return EMOJI, character
    plain = _OPTIONAL_MARK.sub("", unicodedata.normalize("NFKD", character).casefold()).translate(_PLAIN)
    if not plain:
        return SILENT, ""
    if _LETTERS.fullmatch(plain):
        return (UNSPACED if _UNSPACED.match(plain) else LETTER), plain
    return _SIGNS.get(plain, PUNCTUATION), ""


@njit(cache=True, nogil=True)
def _unseen(points: Array, classes: Array) -> Array:
    found = np.empty(len(points), np.uint32)
    count = 0
    for point in points:
        if classes[point] == UNSEEN:
            found[count] = point
            count += 1
    return found[:count]
