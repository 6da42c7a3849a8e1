"""The periodic job, which runs on the worker that holds the input's first partition."""

import asyncio
import logging
import os
import pickle
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

from stream.tags.window import TagWindow, WindowCounts
from stream.web import metrics
from stream.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_TICK_S = 0.25
_REPAIR_EVERY_S = 5.0
_UNHEALTHY_FAILURES = 3
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class Report(NamedTuple):
    cells: int = 0
    communities: int = 0
    failure: str | None = None


class EstimatorProcess:
    """The parent's end of stream.worker.estimator."""

    def __init__(self, settings: WorkerSettings) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "stream.worker.estimator"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ONE_THREAD | os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # so that Ctrl-C reaches only the worker
        )
        self._unsent: list[object] = [(settings.connection, settings.topics, settings.tags)]

    def ask(self, counts: WindowCounts | None) -> Report:
        """Blocks. Large arrays go straight to the pipe, outside the GIL."""
        assert self._process.stdin and self._process.stdout
        requests, self._unsent = [*self._unsent, counts], []
        with suppress(OSError):  # a child that failed early has left its report
            for request in requests:
                pickle.dump(request, self._process.stdin, protocol=5)
            self._process.stdin.flush()
        try:
            return pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            return Report(failure=f"its process ended with status {self._process.wait()}")

    def end(self) -> None:
        self._process.kill()
        self._process.wait()


class Leader:
    def __init__(self, settings: WorkerSettings, window: TagWindow) -> None:
        self._settings, self._window = settings, window
        self._every_s = settings.recluster_every_ms / 1000
        self._leading = False
        self._child: EstimatorProcess | None = None
        self._revision: int | None = None  # of the window, at the child's last run
        self._next_run = self._next_repair = 0.0
        self._failures: list[str] = []

    def lead(self, leading: bool) -> None:
        metrics.LEADER.set(leading)
        if leading != self._leading:
            self._leading, self._next_run, self._failures = leading, 0.0, []
            self._end_child()

    def problem(self) -> str | None:
        failures = self._failures
        return f"re-clustering keeps failing: {failures[-1]}" if len(failures) >= _UNHEALTHY_FAILURES else None

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_TICK_S)
            if not self._leading:
                continue
            now = time.monotonic()
            if self._window.watermark_ms is None:
                metrics.RECLUSTER_SUCCESS.set_to_current_time()
            elif now >= self._next_run and self._window.revision != self._revision:
                self._next_run, self._revision = now + self._every_s, self._window.revision
                with metrics.RECLUSTER_SECONDS.time():
                    await self._ask(self._window.snapshot())
            elif self._child and now >= self._next_repair:
                await self._ask(None)

    async def _ask(self, counts: WindowCounts | None) -> None:
        child = self._child = self._child or EstimatorProcess(self._settings)
        report = await asyncio.to_thread(child.ask, counts)
        if child is not self._child:  # the lead was lost meanwhile
            return
        self._next_repair = time.monotonic() + _REPAIR_EVERY_S
        if report.failure:
            log.error("re-clustering failed, and will be tried again: %s", report.failure)
            metrics.RECLUSTER_FAILURES.inc()
            self._failures = [*self._failures[-_UNHEALTHY_FAILURES:], report.failure]
            self._end_child()
            return
        self._failures = []
        metrics.WINDOW_CELLS.set(report.cells)
        metrics.COMMUNITIES.set(report.communities)
        metrics.RECLUSTER_SUCCESS.set_to_current_time()

    def _end_child(self) -> None:
        if self._child:
            self._child.end()
        self._child = self._revision = None
