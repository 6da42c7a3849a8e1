"""Keeps the server's thread from taking the interpreter away from the stream."""

import asyncio
import time

SHARE = 0.15  # of one core, while the stream is busy
BURST_S = 0.5  # so that loading the map once never waits


class CpuBudget:
    """A bucket of CPU seconds for the calling thread. It fills at `SHARE`, or faster while the process is idle."""

    def __init__(self) -> None:
        self._credit_s = BURST_S
        self._clocks = _read_clocks()
        self._lock = asyncio.Lock()

    async def turn(self) -> None:
        """Returns once the work done so far is paid for."""
        async with self._lock:
            while self._settle() < 0:
                await asyncio.sleep(min(-self._credit_s / SHARE, 0.25))

    def _settle(self) -> float:
        before, self._clocks = self._clocks, _read_clocks()
        elapsed, own, process = (now - then for now, then in zip(self._clocks, before, strict=True))
        earned = max(SHARE * elapsed, elapsed - 2 * (process - own))
        self._credit_s = min(self._credit_s + earned - own, BURST_S)
        return self._credit_s


def _read_clocks() -> tuple[float, float, float]:
    return time.monotonic(), time.thread_time(), time.process_time()
