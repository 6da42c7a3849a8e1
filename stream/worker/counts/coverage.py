"""Which source offsets have been counted."""

from bisect import bisect_left, bisect_right

import numpy as np

from stream.arrays import Array


class Coverage:
    """A set of offsets as half-open intervals. A last offset would not do: compaction can reorder a replayed range."""

    def __init__(self) -> None:
        self._edges: list[int] = []  # start, end, start, end, ...; an offset is covered if an odd number are <= it

    def covers(self, start: int, end: int) -> bool:
        after = bisect_right(self._edges, start)
        return after % 2 == 1 and end <= self._edges[after]

    def overlaps(self, start: int, end: int) -> bool:
        after = bisect_right(self._edges, start)
        return after % 2 == 1 or bisect_left(self._edges, end) > after

    def lacks(self, offsets: Array) -> Array:
        return np.searchsorted(self._edges, offsets, side="right") % 2 == 0

    def add(self, start: int, end: int) -> None:
        first, last = bisect_left(self._edges, start), bisect_right(self._edges, end)
        self._edges[first:last] = [edge for edge, at in ((start, first), (end, last)) if at % 2 == 0]
