"""The cluster's output, read back from Kafka for the HTTP server by one consumer that joins no group."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from stream.errors import GeochirpError
from stream.web.backend import Change, EstimateChanges, Progress, Worker
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.diagnosis import explain_failure
from stream.worker.kafka.topics import Topics

_TIMEOUT_S = 10
_FETCH_WAIT_MS = 20  # a waiting fetch holds up the other requests on its connection

Offsets = dict[TopicPartition, int]


class KafkaBackend:
    """Fulfils `stream.web.backend.Backend`. Its partitions are paused between calls, so it fetches nothing unasked."""

    def __init__(self, worker: Worker, connection: Connection, topics: Topics, group_id: str) -> None:
        self.worker = worker
        self._connection = connection
        self._topics = topics
        self._group_id = group_id
        self._reader: AIOKafkaConsumer = None
        self._observer: AIOKafkaConsumer = None  # names the group, to ask for its offsets, but subscribes to nothing
        self._positions: Offsets = {}

    async def progress(self) -> Progress:
        topics = self._topics
        async with self._connected():
            inputs = await self._ends(topics.input)
            firsts = await self._reader.beginning_offsets(list(inputs))
            committed = await asyncio.gather(*map(self._observer.committed, inputs))
            lag = sum(
                max(end - max(at or 0, firsts[p]), 0) for (p, end), at in zip(inputs.items(), committed, strict=True)
            )
            annotated, estimates = (
                await self._ends(topics.annotated),
                await self._ends(topics.estimates, topics.communities),
            )
            return Progress(sum(annotated.values()), lag, sum(estimates.values()))

    async def estimate_changes(self, afresh: bool) -> EstimateChanges:
        async with self._connected():
            ends = await self._ends(self._topics.estimates, self._topics.communities)
            if afresh:
                self._positions |= await self._reader.beginning_offsets(list(ends))
            records = await self._fetch(ends)

        def changes(topic: str) -> list[Change]:
            return [(record.key, record.value) for record in records if record.topic == topic and record.key]

        return EstimateChanges(
            changes(self._topics.estimates), changes(self._topics.communities), not self._behind(ends)
        )

    async def skip_annotations(self) -> None:
        async with self._connected():
            self._positions |= await self._ends(self._topics.annotated)

    async def new_annotations(self, most: int) -> tuple[list[bytes], int]:
        async with self._connected():
            ends = await self._ends(self._topics.annotated)
            waiting = {
                partition: ends[partition] - self._positions.get(partition, 0) for partition in self._behind(ends)
            }
            total, skipped = sum(waiting.values()), 0
            for partition, count in waiting.items():
                wanted = min(count, -(-count * most // total))
                self._positions[partition] = ends[partition] - wanted
                skipped += count - wanted
            records = []
            while self._behind(ends):
                records += await self._fetch(ends)
        records.sort(key=lambda record: record.timestamp)
        return [record.value for record in records if record.value], skipped

    async def close(self) -> None:
        consumers, self._reader, self._observer, self._positions = (self._reader, self._observer), None, None, {}
        for consumer in filter(None, consumers):
            await consumer.stop()

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                if self._reader is None:
                    await self._connect()
                try:
                    yield
                finally:
                    self._reader.pause(*self._reader.assignment())
        except TimeoutError as error:
            raise GeochirpError(f"Kafka gave no answer in {_TIMEOUT_S} s") from error
        except KafkaError as error:
            raise GeochirpError(explain_failure(error, self._connection)) from error

    async def _connect(self) -> None:
        topics, settings = self._topics, self._connection.aiokafka_settings() | {"enable_auto_commit": False}
        self._observer = AIOKafkaConsumer(group_id=self._group_id, **settings)
        self._reader = AIOKafkaConsumer(
            *(topics.input, topics.annotated, topics.estimates, topics.communities),
            auto_offset_reset="earliest",
            fetch_max_wait_ms=_FETCH_WAIT_MS,
            metadata_max_age_ms=30_000,
            **settings,
        )
        try:
            await self._observer.start()
            await self._reader.start()
        except BaseException:
            await self.close()
            raise
        self._reader.pause(*self._reader.assignment())

    async def _ends(self, *topics: str) -> Offsets:
        partitions = [partition for partition in self._reader.assignment() if partition.topic in topics]
        return await self._reader.end_offsets(partitions)

    def _behind(self, ends: Offsets) -> list[TopicPartition]:
        return [partition for partition, end in ends.items() if self._positions.get(partition, 0) < end]

    async def _fetch(self, ends: Offsets) -> list[ConsumerRecord]:
        """One fetch from the partitions that have not reached these offsets."""
        if not (partitions := self._behind(ends)):
            return []
        for partition in partitions:
            if await self._reader.position(partition) != (wanted := self._positions.get(partition, 0)):
                self._reader.seek(partition, wanted)
        self._reader.resume(*partitions)
        fetched = await self._reader.getmany(*partitions, timeout_ms=200)
        self._reader.pause(*partitions)
        for partition in partitions:
            self._positions[partition] = await self._reader.position(partition)
        return [record for records in fetched.values() for record in records]
