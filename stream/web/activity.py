"""How many posts each place has in the window, and its newest few."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from heapq import heappush, heappushpop
from threading import Lock

import numpy as np

from stream.arrays import Array
from stream.web.visits import Visit, Visits, unpack_visit

RECENT_POSTS = 10

Newest = defaultdict[str, list[bytes]]  # by place, a heap of packed visits


class PlaceActivity:
    """Fed by the worker and read by the server's thread. Its answers do not depend on the order of the visits."""

    def __init__(self, pane_ms: int) -> None:
        self._pane_ms = pane_ms
        self._lock = Lock()
        self._window = range(0)  # of panes
        self._first_kept = 0
        self._panes: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._totals: Counter[str] = Counter()
        self._recent: Newest = defaultdict(list)
        self._ahead: Newest = defaultdict(list)  # kept apart, so that wild dates cannot crowd out real posts

    @property
    def window_ms(self) -> tuple[int, int] | None:
        window = self._window
        return (window.start * self._pane_ms, window.stop * self._pane_ms) if window else None

    def add(self, visits: Visits) -> None:
        panes = visits.time_ms // self._pane_ms
        distinct = np.unique(panes).tolist()
        with self._lock:
            for pane in distinct:
                if pane >= self._first_kept:
                    self._add_to_pane(pane, visits.take(np.flatnonzero(panes == pane)) if distinct[1:] else visits)

    def move_window(self, start_ms: int, end_ms: int, keep_from_ms: int) -> None:
        """The window may step back as far as `keep_from_ms`. Moving it before `add` saves a little work."""
        old, new = self._window, range(start_ms // self._pane_ms, end_ms // self._pane_ms)
        if (new, keep_from_ms // self._pane_ms) == (old, self._first_kept):
            return
        with self._lock:
            self._window, self._first_kept = new, keep_from_ms // self._pane_ms
            for pane, counts in list(self._panes.items()):
                if pane in new and pane not in old:
                    self._totals += counts
                elif pane in old and pane not in new:
                    self._totals -= counts
                if pane < self._first_kept:
                    self._forget(pane)
            ahead, self._ahead = self._ahead, defaultdict(list)
            for place, heap in ahead.items():
                for packed in heap:
                    if (pane := self._pane_of(packed)) >= self._first_kept:
                        _keep_newest(self._recent if pane < new.stop else self._ahead, [(place, packed)])

    def totals(self) -> tuple[list[str], Array]:
        """The places that have posts in the window, and how many each has."""
        with self._lock:
            return list(self._totals), np.fromiter(self._totals.values(), np.int64, len(self._totals))

    def posts_at(self, place_id: str) -> tuple[int, list[Visit]]:
        """How many posts a place has in the window, and the newest of them, newest first."""
        with self._lock:
            heap = [packed for packed in self._recent.get(place_id, ()) if self._pane_of(packed) in self._window]
            return self._totals[place_id], [unpack_visit(packed) for packed in sorted(heap, reverse=True)]

    def _pane_of(self, packed: bytes) -> int:
        return unpack_visit(packed).time_ms // self._pane_ms

    def _add_to_pane(self, pane: int, visits: Visits) -> None:
        self._panes[pane].update(visits.places)
        if pane in self._window:
            self._totals.update(visits.places)
        newest = self._recent if pane < self._window.stop else self._ahead
        _keep_newest(newest, zip(visits.places, visits.packed, strict=True))

    def _forget(self, pane: int) -> None:
        for place in self._panes.pop(pane):
            if place in self._recent and self._pane_of(max(self._recent[place])) < self._first_kept:
                del self._recent[place]


def _keep_newest(newest: Newest, visits: Iterable[tuple[str, bytes]]) -> None:
    for place, packed in visits:
        heap = newest[place]
        if len(heap) < RECENT_POSTS:
            heappush(heap, packed)
        else:
            heappushpop(heap, packed)
