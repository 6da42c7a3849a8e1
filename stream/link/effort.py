"""How far the linker looks for a post's place, in each situation."""

from typing import NamedTuple

import numpy as np

from stream.arrays import Array
from stream.link import features as f

MOST_GUESTS = 10


class Effort(NamedTuple):
    """Each is int64[posts]."""

    field: Array  # about this many of the nearest places are scored roughly
    guests: Array  # and this many landmarks and named places
    shortlist: Array
    common_words: Array  # whether they count: they hint at a kind of place, as topics do, and faintly at any one


# A share or a known visit is often about a place that it gives little hint of. Any other post is linked only on a tag,
# a name or a habit, which also puts the place near the top of a rough ranking.
_WIDE, _TAGGED, _PLAIN = (300, MOST_GUESTS, f.SHORTLIST, True), (160, MOST_GUESTS, 10, False), (112, 4, 6, False)
_EFFORTS = {"plain": _PLAIN, "check-in": _TAGGED, "tagged": _TAGGED, "shared": _WIDE, "visit": _WIDE}
_BY_SITUATION = np.array([_EFFORTS[situation] for situation in f.SITUATIONS]).T


def effort_for(situation: Array, widest: bool) -> Effort:
    return Effort(*_BY_SITUATION.take(np.full_like(situation, f.VISIT) if widest else situation, axis=1))
