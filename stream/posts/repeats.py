"""Which ids have been seen before, in eight bytes an id."""

from collections.abc import Sequence

import numpy as np

from stream.arrays import Array

_GROWTH = 4  # each run is at least this many times as long as the next


class SeenIds:
    """Ids' 64-bit hashes, in a few sorted runs. Two of 5 million ids share a hash in one run of a million."""

    def __init__(self) -> None:
        self._runs: list[Array] = []

    def add(self, ids: Sequence[str]) -> Array:
        """Remember these ids, and say of each whether it came before, here or in an earlier call."""
        hashes, firsts = np.unique(np.fromiter(map(hash, ids), np.int64, len(ids)), return_index=True)
        new = np.ones(len(hashes), bool)
        for run in self._runs:
            new &= run.take(run.searchsorted(hashes), mode="clip") != hashes
        if new.any():
            self._runs.append(hashes[new])
        while len(self._runs) > 1 and len(self._runs[-2]) < _GROWTH * len(self._runs[-1]):
            short, long = self._runs.pop(), self._runs[-1]
            long.resize(len(long) + len(short), refcheck=False)  # in place, so the longest run is never held twice
            long[-len(short) :] = short
            long.sort(kind="stable")  # which merges sorted stretches in linear time
        repeated = np.ones(len(ids), bool)
        repeated[firsts[new]] = False
        return repeated
