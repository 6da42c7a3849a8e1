"""Feeding posts to the input topic."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Self

from confluent_kafka import KafkaError, KafkaException, Message, Producer, TopicPartition

from stream.errors import GeochirpError
from stream.posts.batch import PostBatch
from stream.worker.kafka.admin import Cluster
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.diagnosis import TIMEOUT_S, explained
from stream.worker.kafka.ordering import Records, encode, in_time_order
from stream.worker.kafka.tail import open_consumer

_STEP = 1000  # records between looks at the clock, the lag and the delivery reports
_RECORD_OVERHEAD = 128
_SETTINGS = {
    "enable.idempotence": True,
    "partitioner": "murmur2_random",  # the Java client's
    "compression.type": "lz4",
    "linger.ms": 10,
    "queue.buffering.max.kbytes": 32 * 1024,
    "delivery.timeout.ms": 120_000,
    "delivery.report.only.error": True,
}


class LagPacer:
    """Holds a feed back so that a consumer group is at most `max_lag` records behind. Use it in a `with`.

    `while_waiting` is called several times a second during a wait, and may raise to give up.
    """

    def __init__(
        self,
        connection: Connection,
        topic: str,
        group: str,
        max_lag: int,
        while_waiting: Callable[[], None] = lambda: None,
    ) -> None:
        self.max_lag = max_lag
        self._connection, self._group, self._while_waiting = connection, group, while_waiting
        self._places = [TopicPartition(topic, n) for n in range(Cluster(connection).require(topic).partitions)]
        self._consumer = open_consumer(connection, group)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._consumer.close()

    def lag(self) -> int:
        with explained(self._connection, f"read the offsets of group {self._group}"):
            committed = self._consumer.committed(self._places, TIMEOUT_S)
            ends = [self._consumer.get_watermark_offsets(place, TIMEOUT_S)[1] for place in committed]
        return sum(ends) - sum(max(place.offset, 0) for place in committed)

    def wait(self, until_lag: int = 0) -> int:
        """Blocks until the lag is no more than that, and returns it."""
        while (lag := self.lag()) > until_lag:
            self._while_waiting()
            time.sleep(0.1)
        return lag


def produce(
    connection: Connection,
    topic: str,
    batches: Iterable[PostBatch],
    rate: float | None = None,
    pacer: LagPacer | None = None,
    progress: Callable[[int], None] | None = None,
    sort: bool = True,
) -> int:
    """Sends each post keyed by its id, and returns their number once Kafka has acknowledged them all.

    `rate` is in posts a second, and `progress` is given the number sent so far. With `sort`, nothing is sent until
    all has been read, so a bad file sends nothing. Records carry the time of sending, not the post's own: Kafka
    would count an old post's age against the topic's retention.
    """
    limit = Cluster(connection).require(topic, with_config=True).max_record_bytes
    records: Iterable[Records] = (_within(limit, encode(batch), topic) for batch in batches)
    step = max(1, min(_STEP, int(rate / 50) if rate else _STEP, pacer.max_lag if pacer else _STEP))
    sent, room, due = 0, 0, 0.0
    with explained(connection, f"write to topic {topic}"), _Sender(connection, topic, limit) as sender:
        for keys, values in _steps(in_time_order(records) if sort else records, step):
            if rate:
                due = max(due, time.monotonic() - 0.1)  # time lost in a wait is not made up in a burst
                time.sleep(max(0, due - time.monotonic()))
                due += len(keys) / rate
            if pacer and room < len(keys):
                sender.flush()
                room = pacer.max_lag - pacer.wait(pacer.max_lag - len(keys))
            sender.send(keys, values)
            sent, room = sent + len(keys), room - len(keys)
            if progress:
                progress(sent)
        sender.flush()
    return sent


def _within(limit: int, records: Records, topic: str) -> Records:
    for key, value in zip(records.keys, records.values, strict=True):
        if len(key) + len(value) + _RECORD_OVERHEAD > limit:
            raise GeochirpError(
                f"post {key.decode()[:80]!r} takes {len(value):,} bytes, and topic {topic} allows {limit:,} a record"
            )
    return records


def _steps(batches: Iterable[Records], step: int) -> Iterator[tuple[list[bytes], list[bytes]]]:
    for keys, values, _ in batches:
        for first in range(0, len(keys), step):
            yield keys[first : first + step], values[first : first + step]


class _Sender:
    """A producer that waits when its queue is full, and raises the first failed delivery."""

    def __init__(self, connection: Connection, topic: str, limit: int) -> None:
        self._topic = topic
        self._failure: KafkaError | None = None
        limits = {"message.max.bytes": min(max(limit, 1000), 10**9), "on_delivery": self._note_failure}
        self._producer = Producer(connection.librdkafka_settings() | _SETTINGS | limits)

    def __enter__(self) -> Self:
        self._producer.list_topics(self._topic, TIMEOUT_S)  # connects now, where the first record would wait a second
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._failure:
            self._producer.flush(2)  # after an interrupt, what was counted as sent

    def send(self, keys: list[bytes], values: list[bytes]) -> None:
        for key, value in zip(keys, values, strict=True):
            while True:
                try:
                    self._producer.produce(self._topic, value, key)
                    break
                except BufferError:
                    self._poll(0.02)
        self._poll(0)

    def flush(self) -> None:
        while self._producer.flush(0.2):
            self._poll(0)
        self._poll(0)

    def _poll(self, seconds: float) -> None:
        self._producer.poll(seconds)
        if self._failure:
            raise KafkaException(self._failure)

    def _note_failure(self, error: KafkaError | None, message: Message) -> None:
        self._failure = self._failure or error
