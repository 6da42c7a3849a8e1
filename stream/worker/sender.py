"""Writing to Kafka in whole batches, and knowing when all of them have arrived."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from aiokafka.errors import KafkaError, KafkaTimeoutError, MessageSizeTooLargeError

from stream.errors import GeochirpError
from stream.worker.fetch import Headers
from stream.worker.internals.aiokafka import Batch, PatientProducer
from stream.worker.kafka.diagnosis import explain_failure

_RETRY_S = 0.2


class Rows(NamedTuple):
    """Records, a column at a time."""

    timestamps: Sequence[int | None]
    keys: Sequence[bytes | None]
    values: Sequence[bytes | None]
    headers: Sequence[Headers]

    def between(self, start: int, end: int | None = None) -> "Rows":
        sliced: list[Any] = [column[start:end] for column in self]
        return Rows(*sliced)

    def take(self, rows: list[int]) -> "Rows":
        taken: list[Any] = [[column[row] for row in rows] for column in self]
        return Rows(*taken)


class Parcel(NamedTuple):
    topic: str
    partition: int
    batch: Batch


def batches_of(rows: Rows, max_bytes: int) -> Iterator[tuple[int, Batch]]:
    """Each batch with the row it starts at. One that passes `max_bytes` holds only that row."""
    start = 0
    while start < len(rows.values):
        batch = Batch(max_bytes, *(rows.between(start) if start else rows))
        yield start, batch
        start += batch.record_count()


class Sender:
    def __init__(self, producer: PatientProducer) -> None:
        self._producer = producer
        self._deliveries: list[tuple[str, asyncio.Future[Any]]] = []

    async def partition_count(self, topic: str, at_least: int = 1) -> int:
        while len(partitions := await self._producer.partitions_for(topic)) < at_least:
            await self._producer.client.force_metadata_update()
            await asyncio.sleep(_RETRY_S)
        return len(partitions)

    async def send(self, parcels: Sequence[Parcel], on_delivered: Callable[[], None] | None = None) -> None:
        """Queues the parcels. Waits while a partition still has one queued, which is the worker's back-pressure."""
        deliveries = [(parcel.topic, await self._queue(parcel)) for parcel in parcels]
        self._deliveries += deliveries
        if on_delivered and deliveries:
            together = asyncio.gather(*(delivery for _, delivery in deliveries), return_exceptions=True)
            together.add_done_callback(lambda _: on_delivered())

    async def delivered(self) -> None:
        """Returns once the brokers have acknowledged all that was sent before the call."""
        deliveries, self._deliveries = self._deliveries, []
        for topic, delivery in deliveries:
            try:
                await delivery
            except MessageSizeTooLargeError as error:
                raise GeochirpError(
                    f"topic {topic} takes smaller records than this worker found at its start; restart it, "
                    "with the DescribeConfigs ACL on that topic so that it can read the limit"
                ) from error
            except KafkaError as error:
                raise GeochirpError(f"cannot write to topic {topic}: {explain_failure(error)}") from error

    async def _queue(self, parcel: Parcel) -> asyncio.Future[Any]:
        while True:
            await self.partition_count(parcel.topic, parcel.partition + 1)
            try:
                return await self._producer.send_batch(parcel.batch, parcel.topic, partition=parcel.partition)
            except KafkaTimeoutError:  # nothing was queued; the stall check decides when to give up
                continue
