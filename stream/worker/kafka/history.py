"""Past posts straight from a topic, for training."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from confluent_kafka import Message

from stream.errors import GeochirpError
from stream.files.options import ReadOptions
from stream.posts.batch import PostBatch
from stream.posts.decode import Decoded, decode_records
from stream.posts.read import Sieve
from stream.tally import Tally
from stream.worker.kafka.connection import SCHEME, Connection
from stream.worker.kafka.tail import read_topic
from stream.worker.kafka.topics import check_topic_name

# A post reaches Kafka after it is written, so `since` can skip by Kafka's timestamp, allowing for a wrong clock.
_CLOCK_ERROR_MS = 86_400_000


def read_history(url: str, connection: Connection, options: ReadOptions, tally: Tally) -> Iterator[PostBatch]:
    """The usable posts that `kafka://BROKERS/TOPIC` holds now, decoded as a worker would. `connection` is the login."""
    brokers, _, topic = url.removeprefix(SCHEME).rstrip("/").rpartition("/")
    if not brokers:
        raise GeochirpError("a topic's address must look like kafka://localhost:9092/tweets")
    connection = replace(connection, brokers=brokers)
    check_topic_name(topic)
    since_ms = None if options.since_ms is None else options.since_ms - _CLOCK_ERROR_MS
    sieve = Sieve(options, tally)
    tally.add(f"topic {topic}", 0)
    for messages in read_topic(connection, topic, since_ms=since_ms):
        by_partition = defaultdict(list)
        for message in messages:
            by_partition[message.partition()].append(message)
        for partition, records in by_partition.items():
            if len(posts := sieve.sift(f"{topic} partition {partition}", _decode(records)).posts):
                yield posts


def _decode(records: list[Message]) -> Decoded:
    """Origins are offsets."""
    offsets = np.array([record.offset() for record in records])
    decoded = decode_records([r.value() for r in records], np.array([r.timestamp()[1] for r in records]))
    dropped = [row._replace(origin=int(offsets[row.origin])) for row in decoded.dropped]
    return Decoded(replace(decoded.posts, origins=offsets[decoded.posts.origins]), dropped)
