"""Reading a topic with no consumer group, so that nothing is committed and no worker is disturbed."""

import threading
import time
from collections.abc import Generator
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, KafkaError, KafkaException, Message, TopicPartition

from stream.errors import GeochirpError
from stream.worker.kafka.admin import Cluster
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.diagnosis import TIMEOUT_S, check_connection, explained

BATCH = 5000
_POLL_S = 0.1
_STALL_S = 120


def open_consumer(connection: Connection, group: str = "geochirp-reader") -> Consumer:
    """librdkafka demands a group's name, but this consumer never joins it or commits to it."""
    settings = {
        "group.id": group,
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "isolation.level": "read_committed",
        "auto.offset.reset": "earliest",
        "fetch.wait.max.ms": 100,
        "fetch.queue.backoff.ms": 10,
    }
    return Consumer(connection.librdkafka_settings() | settings)


def read_topic(
    connection: Connection,
    topic: str,
    from_start: bool = True,
    follow: bool = False,
    since_ms: int | None = None,
    stop: threading.Event | None = None,
) -> Generator[list[Message], None, None]:
    """Committed records, a batch at a time: for ever if `follow`, else up to where the topic ended at the call.

    `since_ms` starts each partition at its first record with a Kafka timestamp that late. Once `stop` is set, a
    follower reads on to the topic's end and returns.
    """
    check_connection(connection)
    partitions = range(Cluster(connection).require(topic).partitions)
    with explained(connection, f"read topic {topic}"), closing(open_consumer(connection)) as consumer:
        places = [
            TopicPartition(topic, number, OFFSET_BEGINNING if from_start else OFFSET_END) for number in partitions
        ]
        ends = dict.fromkeys(partitions, float("inf")) if follow else _ends(consumer, places)
        if since_ms is not None:
            times = [TopicPartition(topic, number, max(since_ms, 0)) for number in partitions]
            places = consumer.offsets_for_times(times, TIMEOUT_S)
        consumer.assign(places)
        last_heard = time.monotonic()
        while ends:
            if follow and stop and stop.is_set():
                follow, ends = False, _unread_ends(consumer, places)
                last_heard = time.monotonic()
            messages = consumer.consume(BATCH, _POLL_S)
            if records := _records_before(ends, messages, follow):
                yield records
            if messages:
                last_heard = time.monotonic()
            elif not follow and time.monotonic() - last_heard > _STALL_S:
                raise GeochirpError(f"cannot read topic {topic}: Kafka at {connection.brokers} stopped answering")


def _ends(consumer: Consumer, places: list[TopicPartition]) -> dict[int, float]:
    return {place.partition: consumer.get_watermark_offsets(place, TIMEOUT_S)[1] for place in places}


def _unread_ends(consumer: Consumer, places: list[TopicPartition]) -> dict[int, float]:
    """A partition's end is announced only once, so each starts again from where it is, to be told again."""
    ends = _ends(consumer, places)
    for place, reached in zip(places, consumer.position(places), strict=True):
        place.offset = reached.offset if reached.offset >= 0 else place.offset
    consumer.assign(places)
    return ends


def _records_before(ends: dict[int, float], messages: list[Message], follow: bool) -> list[Message]:
    """Drops from `ends` each partition that has been read to its end."""
    records = []
    for message in messages:
        partition, offset, error = message.partition() or 0, message.offset() or 0, message.error()
        if error and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
            continue  # librdkafka looks the group up even though it is never used
        if error and error.code() != KafkaError._PARTITION_EOF:
            raise KafkaException(error)
        if not error and offset < ends.get(partition, 0):
            records.append(message)
        elif not follow:
            ends.pop(partition, None)
    return records
