"""One worker: its parts, put together and run."""

import asyncio
import gc
import logging
import time
from collections.abc import Coroutine
from typing import Any

from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from faust.types import TP

from stream.errors import GeochirpError
from stream.link.annotator import Annotator
from stream.web import metrics
from stream.web.activity import PlaceActivity
from stream.worker.counts.changelog import Follower
from stream.worker.counts.table import Counts
from stream.worker.health import Health
from stream.worker.internals.aiokafka import LeanConsumer, PatientProducer
from stream.worker.internals.faust import BatchApp
from stream.worker.job import Job
from stream.worker.leader import Leader
from stream.worker.models import Models
from stream.worker.sender import Sender
from stream.worker.settings import WorkerSettings
from stream.worker.source import Source

log = logging.getLogger(__name__)

_CHECK_S = 0.5
_FINISH_S = 20
_LEAVE_S = 4
_METADATA_MS = 10_000  # how soon added partitions are noticed


class Worker:
    """Must be made inside the event loop. The web server reads its public names from another thread."""

    def __init__(self, settings: WorkerSettings, models: Models, source: Source, health: Health) -> None:
        self._settings, self._models, self._source, self._health = settings, models, source, health
        self.resolution = settings.resolution
        topics = settings.topics
        self._client = settings.connection.aiokafka_settings() | {
            "client_id": topics.app_id,
            "metadata_max_age_ms": _METADATA_MS,
            "request_timeout_ms": 3 * max(settings.session_timeout_ms, 10_000),
        }
        self._producer = PatientProducer(**self._client)
        self._app = BatchApp(topics.app_id, topics.input, self._open_consumer, datadir=settings.data_dir)
        table = self._app.Table(topics.table, key_type=bytes, value_type=bytes)
        self._counts = Counts(table.data, table.changelog_topic_name, settings.resolution, settings.window_ms)
        self._job = self._app.job = Job(settings, models, source, Sender(self._producer), self._counts, health)
        self._counts.window.snapshot()  # Arrow's first use imports libraries, which would pause the stream
        self._leader = Leader(settings, self._counts.window)
        self._app.on_partitions_assigned.connect(self._on_assigned)
        self._app.on_partitions_revoked.connect(self._on_revoked)
        self._unready: str | None = "reading the changelog"
        self._partitions: list[int] | None = None
        self._joining = False
        self._tasks: list[asyncio.Task[Any]] = []

    @property
    def annotator(self) -> Annotator:
        return self._models.annotator

    @property
    def activity(self) -> PlaceActivity:
        return self._counts.activity

    def health_problem(self) -> str | None:
        return self._health.problem() or self._leader.problem()

    def readiness_problem(self) -> str | None:
        return self._unready or self._health.problem()

    async def run(self, stop: asyncio.Event) -> None:
        """Returns once asked to stop, and raises the first failure of any part."""
        self._spawn(self._start())
        try:
            await self._supervise(stop)
            self._unready = "stopping"
            if self._joining and not await _within(_FINISH_S, self._app.finish()):
                log.warning("Kafka did not take the last commit in time, so the last few posts will be repeated")
            self._raise_failure()
        finally:
            self._leader.lead(False)
            for task in self._tasks:
                task.cancel()
            if self._joining:
                await _within(_LEAVE_S, self._app.leave())

    async def _start(self) -> None:
        self._health.progress("read the changelog")
        await self._producer.start()
        reader = LeanConsumer(self._settings.topics.changelog, auto_offset_reset="earliest", **self._client)
        await reader.start()
        follower = Follower(reader, self._counts, lambda: self._health.progress("read the changelog"))
        # Before joining, so that a worker whose settings do not match the stored counts never adds to them.
        await follower.catch_up()
        for duty in (follower.follow(), self._models.watch(), self._leader.run()):
            self._spawn(duty)
        self._unready = "joining the group"
        self._health.progress("fetched posts")
        self._health.progress("committed")
        await self._source.pin_start()
        self._joining = True
        await self._app.start()

    def _open_consumer(self) -> LeanConsumer:
        session_ms = self._settings.session_timeout_ms
        return LeanConsumer(
            **self._client,
            group_id=self._settings.topics.app_id,
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=session_ms // 10,
            rebalance_timeout_ms=2 * session_ms,
            max_partition_fetch_bytes=2 * 2**20,  # at the default, a backlog of whole tweets comes in small batches
        )

    async def _supervise(self, stop: asyncio.Event) -> None:
        while not stop.is_set():
            due = time.monotonic() + _CHECK_S
            await asyncio.sleep(_CHECK_S)
            if (overslept := time.monotonic() - due) > 10 * _CHECK_S:
                self._health.excuse(overslept)
            self._raise_failure()
            if reason := self._health.reason_to_give_up():
                raise GeochirpError(reason)

    def _raise_failure(self) -> None:
        if self._app.crashed:
            raise self._app.crash_reason
        for task in self._tasks:
            if task.done():
                task.result()

    def _spawn(self, duty: Coroutine[Any, Any, None]) -> None:
        self._tasks.append(asyncio.create_task(duty))

    async def _on_assigned(self, app: BatchApp, assigned: set[TP], **_: Any) -> None:
        partitions = sorted(place.partition for place in assigned)
        self._job.leading = 0 in partitions
        self._leader.lead(0 in partitions)
        metrics.REBALANCES.inc()
        metrics.ASSIGNED_PARTITIONS.set(len(partitions))
        metrics.CONSUMER_LAG.clear()
        if self._partitions is None:
            gc.freeze()  # a full collection of all that was imported would pause the stream for 100 ms
            self._unready = None
            log.info("ready")
        if partitions != self._partitions:
            self._partitions = partitions
            held = ", ".join(map(str, partitions)) or "none, as there are more workers than partitions"
            log.info("partitions of %s: %s", self._settings.topics.input, held)

    async def _on_revoked(self, app: BatchApp, revoked: set[TP], **_: Any) -> None:
        metrics.ASSIGNED_PARTITIONS.set(0)


async def _within(seconds: float, step: Coroutine[Any, Any, None]) -> bool:
    """Abandons a step that takes too long; Faust ignores cancellation while it stops."""
    done, _ = await asyncio.wait([asyncio.create_task(step)], timeout=seconds)
    return bool(done)
