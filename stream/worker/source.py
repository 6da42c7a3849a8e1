"""The input topic: where a new group starts in it, and whether it is still the topic that the worker started on."""

import asyncio
import logging
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import CommitFailedError

from stream.errors import GeochirpError
from stream.worker.health import Health
from stream.worker.kafka.admin import Cluster, InputTopic, ensure_topics
from stream.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_RETRY_S = 1


class Source:
    """Making one blocks, and leaves every topic ready."""

    def __init__(self, settings: WorkerSettings, health: Health) -> None:
        self._settings, self._health = settings, health
        self.found = self._ensure_topics()
        self._cluster = Cluster(settings.connection)

    @property
    def id(self) -> str:
        return self.found.topic_id or self._settings.topics.input

    async def make_room_for(self, partition: int) -> None:
        """Grows the other topics when the input has been given more partitions."""
        while partition >= self.found.partitions:
            found = await asyncio.to_thread(self._ensure_topics)
            self._check_same(found.topic_id)
            self.found = found
            log.info("topic %s now has %d partitions", self._settings.topics.input, found.partitions)

    async def confirm(self) -> None:
        """Returns once the brokers say that the topic has not been recreated, however long they are away."""
        while True:
            try:
                found = await asyncio.to_thread(self._cluster.require, self._settings.topics.input)
            except GeochirpError as error:
                self._trouble(str(error))
            else:
                if found.topic_id or not self.found.topic_id:
                    break
            await asyncio.sleep(_RETRY_S)
        self._check_same(found.topic_id)
        if found.has_leaders:
            self._health.progress("been able to read every partition")
            self._trouble(None)
        else:
            self._trouble(f"a partition of topic {self._settings.topics.input} has no leader")

    async def pin_start(self) -> None:
        """Commits the offsets of --start-from for a group that has none, so that all its workers start alike."""
        settings, start = self._settings, self._settings.start_from
        if start == "earliest":
            return
        places = [TopicPartition(settings.topics.input, partition) for partition in range(self.found.partitions)]
        options = {"group_id": settings.topics.app_id, "enable_auto_commit": False, "isolation_level": "read_committed"}
        async with AIOKafkaConsumer(**settings.connection.aiokafka_settings(), **options) as consumer:
            consumer.assign(places)
            consumer.pause(*places)
            if any([await consumer.committed(place) is not None for place in places]):
                log.info("group %s resumes from its committed offsets, not from --start-from", settings.topics.app_id)
                return
            offsets = await consumer.end_offsets(places)
            if start != "latest":
                found = await consumer.offsets_for_times(dict.fromkeys(places, max(start, 0)))
                offsets |= {place: first.offset for place, first in found.items() if first}
            with suppress(CommitFailedError):  # another worker has already joined
                await consumer.commit(offsets)

    def _ensure_topics(self) -> InputTopic:
        return ensure_topics(self._settings.connection, self._settings.topics, self._settings.create_topics)

    def _check_same(self, topic_id: str | None) -> None:
        if topic_id != self.found.topic_id:
            raise GeochirpError(
                f"topic {self._settings.topics.input} was deleted and recreated; "
                "restart the worker, and it will add the new topic's posts to the counts"
            )

    def _trouble(self, cause: str | None) -> None:
        if cause and not self._health.cause:
            log.warning("%s; still trying", cause)
        elif self._health.cause and not cause:
            log.info("Kafka is answering again")
        self._health.cause = cause
