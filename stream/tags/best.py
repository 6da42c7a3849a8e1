"""Keeping the best few tags of many. Ties go to the earlier tag, which is the earlier in alphabetical order."""

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from stream.arrays import Array
from stream.tags.sparse import parts


@njit(cache=True, nogil=True)
def offer(tags: Array, scores: Array, tag: int, score: float) -> None:
    """Put a tag in its place in a falling list, if it beats the last."""
    place = len(tags)
    while place > 0 and (score > scores[place - 1] or (score == scores[place - 1] and tag < tags[place - 1])):
        if place < len(tags):
            tags[place], scores[place] = tags[place - 1], scores[place - 1]
        place -= 1
    if place < len(tags):
        tags[place], scores[place] = tag, score


def top_of_rows(matrix: csr_array, size: int) -> tuple[Array, Array]:
    """[rows, size] twice: the columns of each row's largest positive entries, padded with -1, and their values."""
    return _top_of_rows(*parts(matrix), size)


@njit(cache=True, nogil=True)
def _top_of_rows(starts: Array, columns: Array, values: Array, size: int) -> tuple[Array, Array]:
    tags = np.full((len(starts) - 1, size), -1, np.int32)
    scores = np.zeros((len(starts) - 1, size))
    for row in range(len(tags)):
        for entry in range(starts[row], starts[row + 1]):
            if values[entry] >= scores[row, -1]:
                offer(tags[row], scores[row], columns[entry], values[entry])
    return tags, scores
