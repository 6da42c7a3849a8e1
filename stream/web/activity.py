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
        self._window: range | None = None  # of panes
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
                if self._window is None or pane >= self._window.start:
                    self._add_to_pane(pane, visits.take(np.flatnonzero(panes == pane)) if distinct[1:] else visits)

    def move_window(self, start_ms: int, end_ms: int) -> None:
        """The window only moves forward. Moving it before `add` saves handling the newest posts twice."""
        old, new = self._window or range(0), range(start_ms // self._pane_ms, -(-end_ms // self._pane_ms))
        if new == old:
            return
        with self._lock:
            self._window = new
            for pane in sorted(self._panes, reverse=True):
                if pane in new and pane not in old:
                    self._totals.update(self._panes[pane])
                elif pane < new.start:
                    counts = self._panes.pop(pane)
                    if pane in old:
                        self._subtract(counts)
            ahead, self._ahead = self._ahead, defaultdict(list)
            for place, heap in ahead.items():
                for packed in heap:
                    pane = unpack_visit(packed).time_ms // self._pane_ms
                    if pane >= new.start:
                        _keep_newest(self._recent if pane in new else self._ahead, [(place, packed)])

    def totals(self) -> tuple[list[str], Array]:
        """The places that have posts in the window, and how many each has."""
        with self._lock:
            return list(self._totals), np.fromiter(self._totals.values(), np.int64, len(self._totals))

    def posts_at(self, place_id: str) -> tuple[int, list[Visit]]:
        """How many posts a place has in the window, and the newest of them, newest first."""
        with self._lock:
            count, heap = self._totals[place_id], sorted(self._recent.get(place_id, ()), reverse=True)
        return count, [unpack_visit(packed) for packed in heap[:count]]  # any beyond the count have left the window

    def _add_to_pane(self, pane: int, visits: Visits) -> None:
        self._panes[pane].update(visits.places)
        inside = self._window is not None and pane in self._window
        if inside:
            self._totals.update(visits.places)
        _keep_newest(self._recent if inside else self._ahead, zip(visits.places, visits.packed, strict=True))

    def _subtract(self, counts: Counter[str]) -> None:
        for place, count in counts.items():
            self._totals[place] -= count
            if not self._totals[place]:
                self._totals.pop(place)
                self._recent.pop(place, None)


def _keep_newest(newest: Newest, visits: Iterable[tuple[str, bytes]]) -> None:
    for place, packed in visits:
        heap = newest[place]
        if len(heap) < RECENT_POSTS:
            heappush(heap, packed)
        else:
            heappushpop(heap, packed)
