"""Saying so when most posts miss the window."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np

from stream.arrays import Array
from stream.web import metrics

log = logging.getLogger(__name__)

_SAMPLE_POSTS = 200
_QUIET_S = 300


class Lateness:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._posts = self._late = self._untimely = self._latest_late_ms = 0
        self._quiet_until = clock()

    def observe(self, time_ms: Array, untimely: int, window_start_ms: int | None) -> None:
        """`untimely` is the number of further posts that were dated in the future."""
        late = time_ms[:0] if window_start_ms is None else time_ms[time_ms < window_start_ms]
        metrics.LATE_POSTS.inc(len(late))
        self._posts += len(time_ms) + untimely
        self._late += len(late)
        self._untimely += untimely
        if len(late):
            self._latest_late_ms = int(np.median(late))
        if self._posts >= _SAMPLE_POSTS:
            if self._clock() >= self._quiet_until and (warning := self._warning(window_start_ms or 0)):
                log.warning(warning)
                self._quiet_until = self._clock() + _QUIET_S
            self._posts = self._late = self._untimely = 0

    def _warning(self, window_start_ms: int) -> str | None:
        if self._late > self._posts / 2:
            return (
                f"most posts are late ({self._late} of the last {self._posts}): they are dated around "
                f"{_moment(self._latest_late_ms)}, and newer ones have moved the window's start to "
                f"{_moment(window_start_ms)}. They are annotated, but are in no estimate. That is harmless while a "
                "partition catches up; otherwise send posts in time order, and replay an archive under its own --app-id"
            )
        if self._untimely > self._posts / 2:
            return (
                f"most posts are dated in the future ({self._untimely} of the last {self._posts}), so they are "
                "annotated but not counted; check this machine's clock, and the time zone and unit of created_at"
            )
        return None


def _moment(time_ms: int) -> str:
    return datetime.fromtimestamp(max(time_ms, 0) / 1000, UTC).strftime("%Y-%m-%d %H:%M UTC")
