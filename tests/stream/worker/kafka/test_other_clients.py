"""A worker and `produce` beside what other Kafka clients do: codecs, transactions, and Java's partitioner."""

import subprocess

import orjson
import pytest

from tests.support.cli import run
from tests.support.kafka import java
from tests.support.records import open_producer, read_all, send
from tests.support.workers import WorkerProcess, wait_drained

pytestmark = pytest.mark.services
CODECS = ["gzip", "snappy", "lz4", "zstd"]


def posts(city, name, count):
    place = {"lat": float(city.catalogue.lat[0]), "lon": float(city.catalogue.lon[0])}
    return [
        orjson.dumps({"id": f"{name}-{n}", "user_id": f"{name}-üser-{n}", "text": "#again " * 30} | place)
        for n in range(count)
    ]


def java_producer(kafka, topic, keys, values, codec="none"):
    arguments = ["--bootstrap-server", kafka.address, "--topic", topic, "--compression-codec", codec]
    command = java("org.apache.kafka.tools.ConsoleProducer", *arguments, "--property", "parse.key=true")
    lines = b"".join(key + b"\t" + value + b"\n" for key, value in zip(keys, values, strict=True))
    subprocess.run(command, input=lines, check=True, capture_output=True)


def java_partitions(kafka, topics, keys):
    kafka.create_topic(topic := f"{topics.app_id}.java", topics.partitions)
    java_producer(kafka, topic, keys, keys)
    return partitions(kafka, topic)


def partitions(kafka, topic):
    return {message.key(): message.partition() for message in read_all(kafka.connection, topic)}


def test_a_worker_reads_every_codec_skips_aborted_records_and_keys_like_java(
    apache_kafka, topics, city, model_dir, tmp_path
):
    apache_kafka.create_topics(topics)
    with WorkerProcess(apache_kafka, topics, model_dir, tmp_path, "--output-key=user_id") as worker:
        for codec in CODECS:
            send(apache_kafka.connection, topics.input, posts(city, codec, 50), compression_type=codec, linger_ms=100)
        framed = posts(city, "java", 50)  # Java frames snappy in its own way
        java_producer(apache_kafka, topics.input, framed, framed, "snappy")
        producer = open_producer(apache_kafka.connection, transactional_id=topics.app_id)
        producer.init_transactions()
        for name in ("aborted", "committed", "aborted-last"):
            producer.begin_transaction()
            for value in posts(city, name, 50):
                producer.produce(topics.input, value, value)
            producer.flush()
            producer.commit_transaction() if name == "committed" else producer.abort_transaction()
        worker.wait_ready()
        wait_drained(apache_kafka.connection, topics)  # so the offsets of aborted records and markers are passed too
        assert worker.stop() == 0

    annotated = [orjson.loads(message.value()) for message in read_all(apache_kafka.connection, topics.annotated)]
    expected = [f"{name}-{n}" for name in (*CODECS, "java", "committed") for n in range(50)]
    assert sorted(record["id"] for record in annotated) == sorted(expected)
    users = [record["user_id"].encode() for record in annotated]
    assert partitions(apache_kafka, topics.annotated) == java_partitions(apache_kafka, topics, users)


def test_produce_keys_like_java(apache_kafka, topics, city):
    lines = b"\n".join(posts(city, "é" * 3, 300)).decode()
    options = ["--broker", apache_kafka.address, "--input-topic", topics.input, "--partitions", topics.partitions]
    run("produce", "-", *options, stdin=lines)
    ours = partitions(apache_kafka, topics.input)
    assert len(ours) == 300
    assert ours == java_partitions(apache_kafka, topics, list(ours))
