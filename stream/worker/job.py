"""What the agent does with each fetch, and what must be in Kafka before offsets are committed."""

import asyncio
import time
from collections import defaultdict
from functools import partial

from stream.arrays import Array
from stream.posts.batch import NO_TIME
from stream.web import metrics
from stream.worker.counts.changelog import RECORD_OVERHEAD, parcels_of
from stream.worker.counts.ledger import Change, Ledger
from stream.worker.counts.segments import Span
from stream.worker.counts.table import Counts
from stream.worker.fetch import Fetch
from stream.worker.health import Health
from stream.worker.lateness import Lateness
from stream.worker.models import Models
from stream.worker.pipeline import Pipeline
from stream.worker.sender import Sender
from stream.worker.settings import WorkerSettings
from stream.worker.source import Source

_PRODUCE, _FLUSH = map(metrics.STAGE_SECONDS.labels, ("produce", "flush"))
_LAG_EVERY_S = 0.5


class Job:
    def __init__(
        self, settings: WorkerSettings, models: Models, source: Source, sender: Sender, counts: Counts, health: Health
    ) -> None:
        self._topics, self._models, self._source = settings.topics, models, source
        self._sender, self._counts, self._health = sender, counts, health
        self._pipeline = Pipeline(settings.topics, source.found.max_record_bytes, settings.output_key)
        self._max_change_bytes = source.found.max_record_bytes[settings.topics.changelog]
        self._ledger = Ledger(
            source.id, settings.resolution, settings.window_ms, self._max_change_bytes - RECORD_OVERHEAD
        )
        self._lateness = Lateness()
        self._next_lag_report = 0.0
        self.leading = False

    def polled(self, lag: dict[int, int]) -> None:
        self._health.progress("fetched posts")
        if time.monotonic() >= self._next_lag_report:
            self._next_lag_report = time.monotonic() + _LAG_EVERY_S
            for partition, records in lag.items():
                metrics.CONSUMER_LAG.labels(partition).set(records)

    async def process(self, fetch: Fetch) -> None:
        await self._source.make_room_for(max(run.partition for run in fetch.runs))
        output_partitions = await self._sender.partition_count(self._topics.annotated)
        outcome = self._pipeline.run(self._models.annotator, fetch, output_partitions)
        with _PRODUCE.time():
            await self._sender.send(outcome.parcels, partial(_observe_latency, outcome.stamps_ms))
        scored = outcome.scored
        self._ledger.add(fetch, scored.contents)
        self._lateness.observe(scored.contents.uses.time_ms, scored.untimely, self._counts.window.start_ms)
        metrics.observe_annotations(scored.annotated.links)
        metrics.count_dropped("filtered", scored.filtered)
        metrics.count_dropped("rejected", scored.rejected)

    async def flush(self) -> None:
        """The commit steps of docs/operations.md; the caller's commit is the fourth."""
        with _FLUSH.time():
            pending = self._ledger.take()
            # 1. Annotations and dead letters have arrived.
            await self._sender.delivered()
            # 2. The offsets are still those of the topic that they will be recorded under.
            await self._source.confirm()
            # 3. The counts are in the changelog.
            for partition, changes in self._ledger.changes(pending):
                await self._write(partition, changes)
            if self.leading:
                await self._expire()
            await self._sender.delivered()
        self._health.progress("committed")

    async def _expire(self) -> None:
        tombstones: defaultdict[int, list[Change]] = defaultdict(list)
        for key in self._counts.expired_keys():
            tombstones[Span.from_key(key).partition].append((key, None))
        for partition, changes in tombstones.items():
            await self._write(partition, changes)

    async def _write(self, partition: int, changes: list[Change]) -> None:
        await self._sender.send(parcels_of(self._topics.changelog, partition, changes, self._max_change_bytes))
        await asyncio.sleep(0)  # let posts through between partitions


def _observe_latency(stamps_ms: Array) -> None:
    metrics.LATENCY_SECONDS.observe_all(time.time() - stamps_ms[stamps_ms != NO_TIME] / 1000)
