"""Searching sorted rows, and finding the best few of many scores, inside kernels."""

import numpy as np

from stream.arrays import Array
from stream.kernels import kernel, vector_kernel

SLACK = 32  # spare elements that `highest` needs after the scores, so that its loops have no remainder
_MOST_HALVINGS = 24


@kernel
def seek(rows: Array, first: int, last: int, row: int) -> int:
    """The first index of `rows[first:last]` that holds `row` or more."""
    size = last - first
    while size > 1:  # no branch on the data, which the processor could not predict
        half = size >> 1
        first += half * (rows[np.uint64(first + half - 1)] < row)
        size -= half
    return first + (size == 1 and rows[np.uint64(first)] < row)


@kernel
def keep_best(items: Array, scores: Array, count: int, item: int, score: float) -> int:
    """Insert into a list that is sorted best first, whose last drops out when it is full. Returns its new length."""
    if count == len(items):
        if score <= scores[count - 1]:
            return count
        count -= 1
    at = count
    while at > 0 and scores[at - 1] < score:
        items[at], scores[at] = items[at - 1], scores[at - 1]
        at -= 1
    items[at], scores[at] = item, score
    return count + 1


@vector_kernel
def highest(scores: Array, size: int, wanted: int, least: float, out: Array) -> int:
    """Write to `out`, ascending, the positions of the `wanted` highest of `scores[:size]`, and return how many.

    Only scores above `least` count, and ties go to the earlier. `scores` is float32 and `out` has room for `size` + 1.
    The cut is found by halving, which unlike a sort has no branch for the processor to guess.
    """
    padded = (size + SLACK - 1) // SLACK * SLACK
    low = high = np.float32(least)
    for spare in range(SLACK):
        scores[np.uint64(size + spare)] = low
    for position in range(padded):
        high = scores[position] if scores[position] > high else high
    above_low, above_high = _count_above(scores, padded, low), 0
    for _ in range(_MOST_HALVINGS):
        if above_low <= wanted:
            break
        middle = np.float32(0.25) * low + np.float32(0.75) * high if above_high == 0 else (low + high) * np.float32(0.5)
        above = _count_above(scores, padded, middle)
        enough = above >= wanted
        low, above_low = (middle, above) if enough else (low, above_low)
        high, above_high = (high, above_high) if enough else (middle, above)

    count = np.uint64(0)
    for position in range(size):
        out[count] = position
        count += np.uint64(scores[position] > low)
    if above_low <= wanted:
        return above_low
    kept, ties = 0, wanted - above_high
    for position in out[:above_low]:
        is_tie = scores[position] <= high
        out[kept] = position
        kept += not is_tie or ties > 0
        ties -= is_tie
    return kept


@vector_kernel
def _count_above(scores: Array, size: int, cut: float) -> int:
    count = np.int32(0)
    for position in range(size):
        count = np.int32(count + (scores[position] > cut))
    return int(count)
