"""Where a feed has got to in event time, judged so that a few wild dates cannot move it.

Everything here is a function of the set of times seen, not of their order. Two marks are kept:

- The anchor is the pane of the `ANCHOR_POSTS`th newest post. It never goes back, so it decides what is forgotten.
- The head, where the window ends, is the newest pane that is not wild. It is never before the anchor. It may step back
  when a lagging partition shows that a jump was wild after all, and nothing has been lost by then.
"""

import numpy as np

from stream.arrays import Array

PANES = 24  # in a window
HISTORY_PANES = 2 * PANES  # the window, and the one before it for `rising`
ANCHOR_POSTS = 256

_ALWAYS_FEW = 3
_PACE_POSTS = 16
_WILD_GAPS = 20  # a gap of 20 medians turns up once in a million in a Poisson feed


class Timeline:
    """The number of posts in each pane, and the time of its newest."""

    def __init__(self, pane_ms: int) -> None:
        self.pane_ms = pane_ms
        self.oldest_pane: int | None = None  # earlier panes can never matter again
        self._posts: dict[int, int] = {}
        self._newest_ms: dict[int, int] = {}
        self._head: int | None = None

    def add(self, time_ms: Array) -> None:
        ordered = np.sort(time_ms)
        panes = ordered // self.pane_ms
        lasts = np.append(np.flatnonzero(panes[1:] != panes[:-1]), len(panes) - 1)
        previous = -1
        for last, newest_ms in zip(lasts.tolist(), ordered[lasts].tolist(), strict=True):
            pane = newest_ms // self.pane_ms
            self._posts[pane] = self._posts.get(pane, 0) + last - previous
            self._newest_ms[pane] = max(self._newest_ms.get(pane, newest_ms), newest_ms)
            previous = last
        self._head = None
        self._forget()

    @property
    def head(self) -> int | None:
        if self._head is None and self._posts:
            panes = sorted(self._posts)
            self._head = panes[_last_trusted(panes, [self._posts[pane] for pane in panes])]
        return self._head

    @property
    def watermark_ms(self) -> int | None:
        return None if self.head is None else self._newest_ms[self.head]

    @property
    def posts_ahead(self) -> int:
        head = self.head
        return 0 if head is None else sum(posts for pane, posts in self._posts.items() if pane > head)

    def _forget(self) -> None:
        newer = 0
        for pane in sorted(self._posts, reverse=True):
            newer += self._posts[pane]
            if newer >= ANCHOR_POSTS:
                self.oldest_pane = pane - HISTORY_PANES + 1
                for old in [old for old in self._posts if old < self.oldest_pane]:
                    del self._posts[old], self._newest_ms[old]
                return


def _last_trusted(panes: list[int], posts: list[int]) -> int:
    """The index of the pane before the earliest wild gap, or of the last pane if no gap is wild.

    A gap is wild if it is far longer than the feed's own gaps, and only a few posts lie beyond it, and trusting
    them would push others out of the window. "A few" grows with the number pushed out: 3, or 10 against 200.
    """
    last = trusted = len(panes) - 1
    ahead, total = 0, sum(posts)
    for index in range(last - 1, -1, -1):
        ahead += posts[index + 1]
        if ahead >= ANCHOR_POSTS or 2 * ahead > total - ahead:
            break
        gap = panes[index + 1] - panes[index]
        if gap == 1 or gap <= _WILD_GAPS * _usual_gap(panes[: index + 1], posts[: index + 1]):
            continue
        leaving = range(panes[index] - PANES + 1, min(panes[index], panes[last] - PANES) + 1)
        pushed_out = sum(count for pane, count in zip(panes, posts, strict=True) if pane in leaving)
        if pushed_out and (ahead <= _ALWAYS_FEW or 2 * ahead**2 <= pushed_out):
            trusted = index
    return trusted


def _usual_gap(panes: list[int], posts: list[int]) -> int:
    """The median number of panes between the last posts."""
    recent = np.repeat(panes[-_PACE_POSTS:], np.minimum(posts[-_PACE_POSTS:], _PACE_POSTS))[-_PACE_POSTS:]
    gaps = np.sort(np.diff(recent))
    return int(gaps[(len(gaps) - 1) // 2])
