"""Putting records on a topic and reading them back."""

from itertools import repeat

from confluent_kafka import Producer

from stream.worker.kafka.tail import read_topic


def open_producer(connection, **settings):
    """Settings are librdkafka's, with underscores for dots."""
    dotted = {name.replace("_", "."): value for name, value in settings.items()}
    defaults = {"enable.idempotence": True, "partitioner": "murmur2_random"}
    return Producer(connection.librdkafka_settings() | defaults | dotted)


def send(connection, topic, values, keys=None, **settings):
    producer, outcomes = open_producer(connection, **settings), []
    for value, key in zip(values, keys or repeat(None), strict=False):
        producer.produce(topic, value, key, on_delivery=lambda error, _: outcomes.append(error))
        producer.poll(0)
    assert producer.flush(60) == 0
    assert not any(outcomes), next(filter(None, outcomes))


def read_all(connection, topic):
    return [message for batch in read_topic(connection, topic) for message in batch]


def topic_args(topics):
    return [
        f"--app-id={topics.app_id}",
        f"--input-topic={topics.input}",
        f"--annotated-topic={topics.annotated}",
        f"--dead-topic={topics.dead}",
        f"--estimates-topic={topics.estimates}",
        f"--communities-topic={topics.communities}",
        f"--partitions={topics.partitions}",
    ]
