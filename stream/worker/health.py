"""Whether the worker is getting anywhere."""

import time
from collections.abc import Callable


class Health:
    """Each duty reports its progress. Safe to ask from another thread, even while the event loop is stuck."""

    def __init__(self, stall_timeout_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._stall_timeout_s, self._clock = stall_timeout_s, clock
        self._progress: dict[str, float] = {}
        self.cause: str | None = None  # the latest trouble, if it is known

    def progress(self, duty: str) -> None:
        """A duty reads as in "has not committed"; it is watched from its first report."""
        self._progress[duty] = self._clock()

    def problem(self) -> str | None:
        """Why /healthz fails, which it does halfway to giving up."""
        return self._stall(self._stall_timeout_s / 2)

    def reason_to_give_up(self) -> str | None:
        return self._stall(self._stall_timeout_s)

    def excuse(self, seconds: float) -> None:
        """Discounts time in which the process did not run, so that one that was frozen gets to rejoin."""
        for duty, at in self._progress.items():
            self._progress[duty] = min(at + seconds, self._clock())

    def _stall(self, limit_s: float) -> str | None:
        for duty, at in self._progress.copy().items():
            if (waited := self._clock() - at) > limit_s:
                return f"this worker has not {duty} for {waited:.0f} s" + (f": {self.cause}" if self.cause else "")
        return None
