"""Time from a post's sending to its annotation's arrival, at a steady rate, on one worker that is re-clustering."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
from confluent_kafka import OFFSET_END, TopicPartition

from benchmarks.frameworks import WARM_UP, WORKER, Course
from benchmarks.race import PARTITIONS, Track, cpu_seconds
from benchmarks.workload import as_flat, load, workload_options
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.tail import open_consumer
from tests.support.kafka import ApacheKafka
from tests.support.records import open_producer, read_all
from tests.support.workers import wait_until

_TICKS_A_SECOND = 200


def send_steadily(connection: Connection, topic: str, values: list[bytes], rate: int) -> None:
    producer = open_producer(connection, linger_ms=2)
    producer.list_topics(topic, 30)
    step, start = rate // _TICKS_A_SECOND, time.monotonic()
    for first in range(0, len(values), step):
        time.sleep(max(0, start + first / rate - time.monotonic()))
        for number, value in enumerate(values[first : first + step], first):
            producer.produce(topic, value, b"%d" % number)
    producer.flush()


@click.command(help=__doc__)
@workload_options
@click.option("--rate", default=5000, show_default=True, help="Posts a second.")
@click.option("--recluster-every", default="10s", show_default=True)
def main(rate: int, recluster_every: str, **workload: Any) -> None:
    with TemporaryDirectory() as folder, ApacheKafka(Path(folder) / "kafka") as kafka:
        model_dir, posts = load(Path(folder), **workload)
        course, track = Course(as_flat(posts), model_dir), Track(kafka, WORKER, model_dir, Path(folder))
        warm, total = (course.answer(size)[0].total() for size in (WARM_UP, len(posts)))
        delays_ms: list[float] = []
        with (
            track.running(f"--recluster-every={recluster_every}") as process,
            closing(open_consumer(kafka.connection)) as consumer,
            ThreadPoolExecutor(1) as sender,
        ):
            consumer.assign([TopicPartition(track.topics.annotated, at, OFFSET_END) for at in range(PARTITIONS)])
            track.feed(course.values[:WARM_UP], warm)
            wait_until(track.uses_by_cell)
            while consumer.consume(10_000, 0.5):
                pass
            before, start = cpu_seconds(process), time.monotonic()
            sender.submit(send_steadily, kafka.connection, track.topics.input, course.values[WARM_UP:], rate)
            while len(delays_ms) < total - warm:  # an annotation keeps the timestamp that its post was sent with
                messages, now_ms = consumer.consume(10_000, 0.002), time.time() * 1000
                delays_ms += [now_ms - message.timestamp()[1] for message in messages if not message.error()]
            cores = (cpu_seconds(process) - before) / (time.monotonic() - start)
        estimates = read_all(kafka.connection, track.topics.estimates)
        runs = len({message.value().split(b'"run":')[1][:22] for message in estimates if message.value()})
    p50, p99, p999, worst = np.percentile(delays_ms, [50, 99, 99.9, 100])
    click.echo(
        f"{len(delays_ms):,} posts at {rate:,} a second, with {runs - 1} re-clusterings, on {cores:.2f} of a core: "
        f"p50 {p50:.0f} ms, p99 {p99:.0f} ms, p99.9 {p999:.0f} ms, worst {worst:.0f} ms"
    )


if __name__ == "__main__":
    main()
