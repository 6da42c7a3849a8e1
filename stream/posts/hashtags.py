"""Hashtags in a post's text, by the rules of twitter-text."""

import re
import unicodedata
from collections.abc import Sequence

import regex

# Joiners, and the punctuation that some scripts use inside words.
_INSIDE_WORDS = "_\u200c\u200d\ua67e\u05be\u05f3\u05f4\uff5e\u301c\u309b\u309c\u30a0\u30fb\u3003\u0f0b\u0f0c\u00b7"


def _pattern(sign: str, letter: str, other: str) -> str:
    # The sign comes first, and what precedes it is checked afterwards, so that the search can skip to it.
    # An emoji may end in a variation selector, which counts as a letter; after the sign, one makes a keycap.
    start = rf"{sign}(?:(?<![&{letter}{other}].)|(?<=[\ufe0e\ufe0f].))(?![\ufe0f\u20e3])"
    return rf"{start}([{other}]*+[{letter}][{letter}{other}]*+)(?![#＃]|://)"


# One rule, in ever narrower and quicker forms.
_ANY_SIGN, _ANY_SCRIPT = (
    regex.compile(_pattern(sign, r"\p{L}\p{M}", rf"\p{{Nd}}{_INSIDE_WORDS}")) for sign in ("[#＃]", "#")
)
_ASCII = re.compile(_pattern("#", "a-z", "0-9_"))

_LINK_CHARACTERS = r"!-~\u00c0-\u024f\u0400-\u04ff"
_SIGN_AFTER_SLASH = re.compile(r"/[^\s/#]*+#")
_LINK = re.compile(rf"(?i)(?:https?://|(?<![\w.-])(?:[a-z0-9-]++\.)++[a-z]{{2,24}}/)[{_LINK_CHARACTERS}]*")


def extract_hashtags(texts: Sequence[str]) -> list[Sequence[str]]:
    """Each text's distinct hashtags in order of appearance, case-folded and without the sign."""
    return [_hashtags(text) if "#" in text or "＃" in text else () for text in texts]


def _hashtags(text: str) -> Sequence[str]:
    if "/" in text and _SIGN_AFTER_SLASH.search(text):
        text = _LINK.sub(":// ", text)  # what is left still stops `#http://…` from being a tag
    if text.isascii():
        tags = _ASCII.findall(text.lower())
    else:
        tags = unicodedata.normalize(
            "NFC", " ".join((_ANY_SIGN if "＃" in text else _ANY_SCRIPT).findall(text)).casefold()
        ).split()
    return tuple(dict.fromkeys(tags) if len(tags) > 1 else tags)
