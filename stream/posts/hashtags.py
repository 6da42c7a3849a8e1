"""Hashtags in a post's text."""

import re
from collections.abc import Sequence

_HASHTAG = re.compile(r"(?<![\w&])[#＃](\w*[^\W\d_]\w*)")


def extract_hashtags(texts: Sequence[str]) -> list[Sequence[str]]:
    """Each text's distinct hashtags in order of appearance, case-folded and without the sign."""
    return [tuple(dict.fromkeys(tag.casefold() for tag in _HASHTAG.findall(text))) for text in texts]
