"""A worker's memory across model swaps and across windows, on Apache Kafka: `python -m benchmarks.flat_memory`."""

import time
from dataclasses import replace

import click
import numpy as np
import orjson

from benchmarks.deployment import Deployment, deployment, megabytes
from stream.posts.flat import flat_records
from stream.worker.kafka.topics import Topics
from tests.support.changelog import DAY_MS
from tests.support.records import read_all, send
from tests.support.workers import republish, wait_drained, wait_until

# Compacts within seconds, where a real changelog takes minutes.
EAGER = {
    "cleanup.policy": "compact",
    "segment.ms": "500",
    "delete.retention.ms": "500",
    "min.cleanable.dirty.ratio": "0",
}


def feed_day(site: Deployment, topics: Topics, day: int) -> None:
    posts = site.city.posts
    moved = replace(posts, time_ms=posts.time_ms + day * DAY_MS, ids=[f"{day}-{post}" for post in posts.ids])
    send(site.kafka.connection, topics.input, map(orjson.dumps, flat_records(moved)), sticky_partitioning_linger_ms=0)


def swaps(site: Deployment, count: int = 10, warm_up: int = 4) -> None:
    topics, connection = site.topics(), site.kafka.connection
    with site.worker(topics, "--recluster-every=2s") as worker:
        for day in range(warm_up):  # until the window is full
            feed_day(site, topics, day)
            wait_drained(connection, topics, workers=[worker])
        wait_until(lambda: worker.metric("geochirp_window_cells"))
        print(f"before {count} model swaps: {megabytes(worker)}")
        day = warm_up
        for _ in range(count):
            version = republish(site.model_dir)
            while not worker.metric("geochirp_model_info", version=version):
                feed_day(site, topics, day)
                day += 1
        feed_day(site, topics, day)
        wait_drained(connection, topics, workers=[worker])
        print(f"after: {megabytes(worker)}")
    outputs = [orjson.loads(record.value()) for record in read_all(connection, topics.annotated)]
    per_day = np.unique([output["id"].split("-")[0] for output in outputs], return_counts=True)[1]
    lost, repeated = per_day[0] * (day + 1) - len(outputs), len(outputs) - len({output["id"] for output in outputs})
    print(
        f"{len(outputs):,} annotations by {len({o['model'] for o in outputs})} models; {lost} lost, {repeated} repeated"
    )


def windows(site: Deployment, count: int = 20) -> None:
    topics, connection = site.topics(EAGER), site.kafka.connection
    with site.worker(topics, "--recluster-every=2s") as worker:
        for day in range(count):
            feed_day(site, topics, day)
            wait_drained(connection, topics, workers=[worker])
            if day % 4 == 3:
                time.sleep(5)  # for the tombstones, and then the log cleaner
                log = sum(len(record.value() or b"") for record in read_all(connection, topics.changelog))
                table = worker.metric("geochirp_table_bytes")
                print(f"window {day + 1}: {megabytes(worker)}; table {table / 1e6:.1f} MB, topic {log / 1e6:.1f} MB")


@click.command()
@click.option("--posts", default=20_000, help="In each window.")
def main(posts: int) -> None:
    with deployment(posts) as site:
        windows(site)
        swaps(site)


if __name__ == "__main__":
    main()
