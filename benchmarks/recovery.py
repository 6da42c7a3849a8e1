"""Failover and cold recovery, with default settings, on Apache Kafka: `python -m benchmarks.recovery`."""

import time
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import click
import numpy as np
import orjson
from confluent_kafka import TopicPartition

from benchmarks.deployment import Deployment, deployment, megabytes
from stream.posts.flat import flat_records
from stream.worker.counts.ledger import MERGE_RECORDS, Ledger
from stream.worker.counts.segments import Contents
from stream.worker.fetch import Fetch, Run
from stream.worker.internals.faust import COMMIT_EVERY_S
from stream.worker.kafka.tail import open_consumer
from stream.worker.kafka.topics import Topics
from tests.support.changelog import DAY_MS, RESOLUTION, contents_of
from tests.support.records import open_producer, read_all
from tests.support.workers import wait_until

UNCOMPACTED_MS = 30 * 60_000  # the newest part of the changelog still has every small record and its tombstone


def failover(site: Deployment) -> None:
    """From kill -9 of the leader of two workers until a post sent to each partition has been annotated."""
    topics, connection = site.topics(), site.kafka.connection
    post, producer = orjson.dumps(flat_records(site.city.posts.take(np.arange(1)))[0]), open_producer(connection)
    outputs = [TopicPartition(topics.annotated, partition) for partition in range(topics.partitions)]
    with site.worker(topics) as one, site.worker(topics) as two, closing(open_consumer(connection)) as consumer:
        wait_until(lambda: all(w.metric("geochirp_assigned_partitions") == topics.partitions / 2 for w in (one, two)))
        (one if one.metric("geochirp_leader") else two).kill()
        killed = time.monotonic()
        for output in outputs:
            producer.produce(topics.input, post, partition=output.partition)
        producer.flush()
        wait_until(lambda: all(consumer.get_watermark_offsets(output, 15)[1] for output in outputs), every=0.05)
        print(f"failover after kill -9: {time.monotonic() - killed:.1f} s")


def write_changelog(site: Deployment, topics: Topics, posts: int) -> int:
    """What a steady feed of `posts` a day leaves: the window and the one before. Gives the window's hashtag uses."""
    ledger, producer = Ledger("simulated", RESOLUTION, DAY_MS, 1_000_000), open_producer(site.kafka.connection)
    origin_ms, flush_ms = int(site.city.posts.time_ms[0]) // DAY_MS * DAY_MS, int(COMMIT_EVERY_S * 1000)
    per_flush = -(-posts * flush_ms // (DAY_MS * topics.partitions))
    samples = {
        size: [contents_of(site.city, rows) for rows in np.arange(size * 30).reshape(30, size) % len(site.city.posts)]
        for size in (per_flush, per_flush * MERGE_RECORDS)
    }
    at_ms = offset = turn = uses = 0
    while at_ms < 2 * DAY_MS:
        flushes = MERGE_RECORDS if at_ms < 2 * DAY_MS - UNCOMPACTED_MS else 1
        size = per_flush * flushes
        times = origin_ms + at_ms + np.arange(size) * flushes * flush_ms // size
        records = [SimpleNamespace(offset=offset + row) for row in range(size)]
        for partition in range(topics.partitions):
            sample = samples[size][(turn := turn + 1) % 30]
            visits = replace(sample.visits, time_ms=times[sample.visits.origins])
            fetch = Fetch([Run(partition, offset, offset + size, size)], records)
            ledger.add(fetch, Contents(replace(sample.uses, time_ms=times), visits))
            uses += int(sample.uses.tag_counts[times >= origin_ms + DAY_MS].sum())
        for partition, changes in ledger.changes(ledger.take()):
            for key, value in changes:
                producer.produce(topics.changelog, value, key, partition)
        producer.poll(0)
        at_ms, offset = at_ms + flushes * flush_ms, offset + size
    assert producer.flush(120) == 0
    return uses


def cold_recovery(site: Deployment, posts: int) -> None:
    topics = site.topics()
    uses = write_changelog(site, topics, posts)
    started = time.monotonic()
    with site.worker(topics) as worker:
        worker.wait_ready(600)
        print(f"cold worker, {posts:,} posts a day for two days: ready in {time.monotonic() - started:.1f} s")
        wait_until(lambda: worker.metric("geochirp_window_cells"), 600)
        print(f"  estimates published after {time.monotonic() - started:.1f} s")
        print(f"  memory {megabytes(worker)}, and at its peak {megabytes(worker, peak=True)}")
        records, size = worker.metric("geochirp_table_records"), worker.metric("geochirp_table_bytes")
        print(f"  {records:,.0f} changelog records of {size / 1e6:.0f} MB")
    published = sum(
        orjson.loads(record.value())["uses"] for record in read_all(site.kafka.connection, topics.estimates)
    )
    assert published == uses, f"{published} uses were published, of {uses}"


@click.command()
@click.option("--posts", default=5_000_000, help="In the 24-hour window.")
def main(posts: int) -> None:
    with deployment() as site:
        failover(site)
        cold_recovery(site, posts)


if __name__ == "__main__":
    main()
