"""The changelog topic: bulk writes to it, and the reader that keeps a worker's table level with it."""

import asyncio
from collections.abc import Callable

from stream.web import metrics
from stream.worker.counts.ledger import Change
from stream.worker.counts.table import Counts
from stream.worker.internals.aiokafka import LeanConsumer
from stream.worker.sender import Parcel, Rows, batches_of

RECORD_OVERHEAD = 256  # bytes that a key and a batch's framing add to a value, at most

_READ_RECORDS = 512  # folding pauses the event loop, so it takes a few at a time


def parcels_of(topic: str, partition: int, changes: list[Change], max_bytes: int) -> list[Parcel]:
    keys, values = zip(*changes, strict=True)
    rows = Rows([None] * len(keys), keys, values, [[]] * len(keys))
    return [Parcel(topic, partition, batch) for _, batch in batches_of(rows, max_bytes)]


class Follower:
    """Reads every partition with no group, so that any worker can answer for the cluster or take over as leader."""

    def __init__(self, consumer: LeanConsumer, counts: Counts, on_progress: Callable[[], None]) -> None:
        self._consumer, self._counts, self._on_progress = consumer, counts, on_progress

    async def catch_up(self) -> None:
        """Returns once all that was in the changelog at the call has been folded."""
        ends = await self._consumer.end_offsets(list(self._consumer.assignment()))
        while any(self._consumer.positions().get(place, 0) < end for place, end in ends.items()):
            await self._read(timeout_ms=100)

    async def follow(self) -> None:
        while True:
            await self._read(timeout_ms=5000)
            self._on_progress()

    async def _read(self, timeout_ms: int) -> None:
        shares = await self._consumer.getmany(timeout_ms=timeout_ms, max_records=_READ_RECORDS)
        for records in shares.values():
            with metrics.STAGE_SECONDS.labels("fold").time():
                self._counts.fold((record.key, record.value) for record in records)
            self._on_progress()
            await asyncio.sleep(0)
        metrics.TABLE_RECORDS.set(len(self._counts.table))
        metrics.TABLE_BYTES.set(self._counts.table_bytes)
        metrics.WATERMARK.set((self._counts.window.watermark_ms or 0) / 1000)
