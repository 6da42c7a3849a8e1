"""A compacted topic that is made to hold exactly the records it is given. Every call blocks."""

import time

from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, Producer, TopicPartition

from stream.errors import GeochirpError
from stream.worker.kafka.admin import Cluster
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.diagnosis import TIMEOUT_S, explained
from stream.worker.kafka.tail import BATCH, open_consumer

_PATIENCE_S = 60
_PRODUCER = {
    "enable.idempotence": True,
    "partitioner": "murmur2",
    "compression.type": "lz4",
    "message.timeout.ms": _PATIENCE_S * 1000,
    "queue.buffering.max.messages": 0,
}


class Published:
    """Compares with what the topic really holds, so it also undoes whatever a stale leader wrote."""

    def __init__(self, connection: Connection, topic: str) -> None:
        self._connection, self._topic = connection, topic
        self._held: dict[bytes, bytes] = {}
        self._read_to = dict.fromkeys(range(Cluster(connection).require(topic).partitions), 0)
        self._consumer = open_consumer(connection)
        self._consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in self._read_to])
        self._producer = Producer(connection.librdkafka_settings() | _PRODUCER)

    def read(self) -> dict[bytes, bytes]:
        """The latest value of every key that has one."""
        with explained(self._connection, f"read topic {self._topic}"):
            ends = {
                partition: self._consumer.get_watermark_offsets(TopicPartition(self._topic, partition), TIMEOUT_S)[1]
                for partition in self._read_to
            }
            deadline = time.monotonic() + _PATIENCE_S
            while any(self._read_to[partition] < end for partition, end in ends.items()):
                if self._read_some():
                    deadline = time.monotonic() + _PATIENCE_S
                elif time.monotonic() > deadline:
                    raise GeochirpError(f"cannot read topic {self._topic}: Kafka stopped answering")
        return self._held

    def make_equal(self, wanted: dict[bytes, bytes]) -> None:
        held = self.read()
        failures: list[KafkaError | None] = []
        with explained(self._connection, f"write to topic {self._topic}"):
            for key in [*wanted, *(held.keys() - wanted.keys())]:
                if (value := wanted.get(key)) != held.get(key):
                    self._producer.produce(self._topic, value, key, on_delivery=lambda error, _: failures.append(error))
            self._producer.flush()
            if failure := next(filter(None, failures), None):
                raise KafkaException(failure)

    def _read_some(self) -> bool:
        messages = self._consumer.consume(BATCH, 0.05)
        for message in messages:
            error, partition, offset = message.error(), message.partition() or 0, message.offset() or 0
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            self._read_to[partition] = offset if error else offset + 1
            if error or (key := message.key()) is None:
                continue
            if (value := message.value()) is None:
                self._held.pop(key, None)
            else:
                self._held[key] = value
        return bool(messages)
