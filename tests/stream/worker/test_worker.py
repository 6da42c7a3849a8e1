"""Real worker processes, on both brokers. A worker is slow to start, so each run is asked many things."""

import json
import shutil
import signal
import subprocess
from collections import Counter
from functools import cache

import numpy as np
import orjson
import psutil
import pytest

from stream.link.store import activate, current_version
from stream.worker.kafka.embedded import EmbeddedBroker
from tests.support.cli import records, run
from tests.support.records import open_producer, read_all, send
from tests.support.workers import WorkerProcess, republish, wait_drained, wait_until

STAMP_MS = 1_700_000_000_000
HOUR_MS = 3_600_000
COUNTS = ("posts", "users", "uses", "window", "run", "tags")


@pytest.fixture(scope="module")
def lines(city_dir):
    return tuple((city_dir / "posts.jsonl").read_bytes().splitlines())


@pytest.fixture(scope="module")
def area(city, tmp_path_factory):
    """All of the city but its southern tenth."""
    west, east = city.posts.lon.min() - 1, city.posts.lon.max() + 1
    south, north = np.quantile(city.posts.lat, 0.1), city.posts.lat.max() + 1
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    path = tmp_path_factory.mktemp("area") / "area.geojson"
    path.write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    return path


def latest(broker, topic):
    """What a compacted topic holds."""
    values = {record.key().decode(): record.value() for record in read_all(broker.connection, topic)}
    return {key: orjson.loads(value) for key, value in values.items() if value}


def counts_of(estimates):
    return {estimate["cell"]: [estimate[field] for field in COUNTS] for estimate in estimates}


def assert_publishes(broker, topics, wanted):
    def published():
        return counts_of(latest(broker, topics.estimates).values())

    assert wanted
    try:
        wait_until(lambda: published() == wanted, every=0.5)
    except AssertionError:
        assert published() == wanted


@cache
def printed(lines, *arguments):
    """What a file command makes of these posts."""
    return run(*arguments, "-", stdin=b"\n".join(lines).decode())


def tags_of(lines, *options):
    return counts_of(records(printed(lines, "tags", *options)))


def test_one_worker_from_start_to_stop(broker, topics, model_dir, lines, tmp_path):
    broker.create_topics(topics)
    models = shutil.copytree(model_dir, tmp_path / "models")
    first, posts = current_version(models), lines[-3000:]
    variables = {"GEOCHIRP_RECLUSTER_EVERY": "1s", "GEOCHIRP_WINDOW": "6h", "GEOCHIRP_TOP": "2"}
    with WorkerProcess(broker, topics, models, tmp_path, env=variables) as worker:
        # Annotations are those of `annotate`, with the input's key, partition, timestamp and headers.
        producer = open_producer(broker.connection)
        for row, value in enumerate([*posts[:1000], b"\x00junk", None, b'{"delete": {"status": {}}}', *posts[1000:]]):
            headers = {"row": b"%d" % row}
            producer.produce(topics.input, value, b"%d" % row, row % 4, timestamp=STAMP_MS + row, headers=headers)
        assert producer.flush(30) == 0
        wanted = printed(posts, "annotate", "--model", model_dir, "--top=2").stdout
        wait_drained(broker.connection, topics, workers=[worker])
        annotated = sorted(read_all(broker.connection, topics.annotated), key=lambda record: int(record.key()))
        assert [record.value() for record in annotated] == wanted.encode().splitlines()
        for record in annotated:
            row = int(record.key())
            assert (record.partition(), record.timestamp()[1]) == (row % 4, STAMP_MS + row)
            assert record.headers() == [("row", record.key())]
        (letter,) = read_all(broker.connection, topics.dead)
        assert (letter.key(), letter.value(), letter.partition()) == (b"1000", b"\x00junk", 0)
        where = {"geochirp.reason": b"bad_json", "geochirp.topic": topics.input.encode(), "geochirp.offset": b"250"}
        assert where.items() <= dict(letter.headers()).items()
        assert worker.metric("geochirp_records_total") == 3003
        assert worker.metric("geochirp_records_total", outcome="annotated") == len(annotated)

        # The feed is idle, and its last posts still reach the estimates.
        cells = wait_until(lambda: latest(broker, topics.estimates))
        newest = max(orjson.loads(record.value())["created_at"] for record in annotated)
        wait_until(lambda: {cell["run"] for cell in latest(broker, topics.estimates).values()} == {newest})
        assert {"distinctive", "rising"} <= next(iter(cells.values())).keys()
        assert latest(broker, topics.communities)

        # Late posts are annotated, counted as late, and explained.
        late_before = worker.metric("geochirp_late_posts_total")
        send(broker.connection, topics.input, lines[:400])
        wait_until(lambda: "most posts are late" in worker.log(), 30)
        wait_drained(broker.connection, topics)
        late = len(read_all(broker.connection, topics.annotated)) - len(annotated)
        assert worker.metric("geochirp_late_posts_total") - late_before == late > 350

        # A new model is taken up, a broken one is refused, and a rollback is followed.
        second = republish(models)
        wait_until(lambda: worker.metric("geochirp_model_info", version=second), 60)
        process = psutil.Process(worker.process.pid)
        wait_until(lambda: not any(f"/{first}/" in mapping.path for mapping in process.memory_maps()), 10)
        worker.process.send_signal(signal.SIGSTOP)
        broken = republish(models)
        next((models / "versions" / broken).glob("*.npy")).write_bytes(b"damaged")
        worker.process.send_signal(signal.SIGCONT)
        wait_until(lambda: worker.metric("geochirp_model_reload_failures_total"), 60)
        assert f"refused, and {second} stays in use" in worker.log()

        # Two months on, only one spot still posts: other cells and old changelog records get tombstones.
        spot = orjson.loads(annotated[0].value())
        later = {"lat": spot["lat"], "lon": spot["lon"], "text": "#later"}
        old_keys = {record.key() for record in read_all(broker.connection, topics.changelog)}
        july = [later | {"created_at": 1_719_835_200 + 30 * row} for row in range(300)]
        send(broker.connection, topics.input, map(orjson.dumps, july))

        def only_the_spot_is_left():
            return {cell: found["posts"] for cell, found in latest(broker, topics.estimates).items() if found["posts"]}

        wait_until(lambda: only_the_spot_is_left() == {spot["cell"]: 300}, 60)
        assert len(latest(broker, topics.estimates)) <= 7 < len(cells)
        wait_until(
            lambda: old_keys <= {r.key() for r in read_all(broker.connection, topics.changelog) if not r.value()}
        )
        outputs = [orjson.loads(record.value()) for record in read_all(broker.connection, topics.annotated)]
        assert Counter(output["model"] for output in outputs if output["text"] == "#later") == {second: 300}
        activate(models, first)
        wait_until(lambda: worker.metric("geochirp_model_info", version=first), 60)

        # It listens on its one loopback port. SIGTERM commits what is done, and leaves no process behind.
        listening = [link.laddr for link in process.net_connections() if link.status == psutil.CONN_LISTEN]
        assert listening == [("127.0.0.1", worker.port)] and worker.get("/healthz")[0] == 200
        children, done = process.children(), worker.metric("geochirp_records_total")
        send(broker.connection, topics.input, [b"last"])
        wait_until(lambda: worker.metric("geochirp_records_total") > done, 30, every=0.02)
        assert worker.stop() == 0
        wait_drained(broker.connection, topics, timeout=0)
        assert children and not any(child.is_running() for child in children)
        assert "Traceback" not in worker.log() and worker.log().endswith("stopped\n")


def test_workers_share_partitions_and_publish_what_tags_prints(broker, topics, model_dir, lines, area, tmp_path):
    broker.create_topics(topics)
    options = ["--window=24h", f"--area={area}"]
    arguments = [broker, topics, model_dir, tmp_path, *options, "--recluster-every=1s", "--session-timeout=4s"]
    with WorkerProcess(*arguments) as one, WorkerProcess(*arguments) as two, WorkerProcess(*arguments) as three:
        workers = [one, two, three]
        early, wanted = tags_of(lines[:6000], *options), tags_of(lines, *options)
        wait_until(lambda: sorted(w.metric("geochirp_assigned_partitions") for w in workers) == [1, 1, 2])
        send(broker.connection, topics.input, lines[:6000], sticky_partitioning_linger_ms=0)
        assert_publishes(broker, topics, early)
        assert all(worker.metric("geochirp_records_total") for worker in workers)
        communities = {cell: found["community"] for cell, found in latest(broker, topics.estimates).items()}

        # The leader dies with posts in hand, and a stale one leaves a cell that should not be there.
        (leader,) = [worker for worker in workers if worker.metric("geochirp_leader")]
        done, children = leader.metric("geochirp_records_total"), psutil.Process(leader.process.pid).children()
        send(broker.connection, topics.input, lines[6000:], sticky_partitioning_linger_ms=0)
        wait_until(lambda: leader.metric("geochirp_records_total") > done, every=0.02)
        leader.kill()
        workers.remove(leader)
        wait_until(lambda: sum(worker.metric("geochirp_window_cells") for worker in workers))
        stale = next(iter(latest(broker, topics.estimates).values())) | {"cell": "882a100d21fffff"}
        send(broker.connection, topics.estimates, [orjson.dumps(stale)], [b"882a100d21fffff"])
        assert_publishes(broker, topics, wanted)
        assert set(communities.values()) & {found["community"] for found in latest(broker, topics.estimates).values()}
        assert all(not child.is_running() or child.status() == psutil.STATUS_ZOMBIE for child in children)

        copies = {record.value() for record in read_all(broker.connection, topics.annotated)}
        inside = records(printed(lines, "annotate", "--model", model_dir, f"--area={area}"))
        assert sorted(orjson.loads(copy)["id"] for copy in copies) == sorted(post["id"] for post in inside)
        assert [worker.stop() for worker in workers] == [0, 0]


@pytest.mark.services
def test_a_cold_worker_recovers_from_a_compacted_changelog(apache_kafka, topics, model_dir, lines, area, tmp_path):
    eager = {"segment.ms": "100", "delete.retention.ms": "100", "min.cleanable.dirty.ratio": "0"}
    apache_kafka.create_topic(topics.changelog, topics.partitions, eager | {"cleanup.policy": "compact"})
    apache_kafka.create_topic(topics.input, topics.partitions)
    connection, options = apache_kafka.connection, ["--window=6h", f"--area={area}"]
    with WorkerProcess(apache_kafka, topics, model_dir, tmp_path, *options, "--recluster-every=1s") as worker:
        for start, end in [(0, 3000), (3000, 7400), (7400, 7600), (7600, 7800)]:
            send(connection, topics.input, lines[start:end], sticky_partitioning_linger_ms=0)
            wait_drained(connection, topics, workers=[worker])
        assert worker.stop() == 0
        admin = apache_kafka.admin()
        assert not admin.describe_consumer_groups([topics.app_id])[topics.app_id].result().members

        def compacted():
            return all(record.offset() > 0 for record in read_all(connection, topics.changelog))

        wait_until(compacted, 90)
        send(connection, topics.input, lines[7800:])
        worker.start()
        assert_publishes(apache_kafka, topics, tags_of(lines, *options))


@pytest.mark.services
def test_a_foreign_client_feeds_a_worker_that_starts_from_a_time(apache_kafka, topics, model_dir, lines, tmp_path):
    apache_kafka.create_topics(topics)
    producer = open_producer(apache_kafka.connection)
    for row, line in enumerate(lines[:100]):
        producer.produce(topics.input, line, partition=0, timestamp=STAMP_MS + (row - 60) * HOUR_MS)
    producer.produce(topics.input, lines[0], partition=1, timestamp=STAMP_MS - 1)
    assert producer.flush(30) == 0
    with WorkerProcess(apache_kafka, topics, model_dir, tmp_path, "--start-from=2023-11-14T23:13:20+01:00") as worker:
        worker.wait_ready()
        fed = b"\n".join([*lines[100:200], b"junk", *lines[200:300]])
        subprocess.run(["kcat", "-P", "-b", apache_kafka.address, "-t", topics.input], input=fed, check=True)
        wait_drained(apache_kafka.connection, topics, workers=[worker])
    wanted = printed(lines[60:300], "annotate", "--model", model_dir).stdout
    annotated = [record.value() for record in read_all(apache_kafka.connection, topics.annotated)]
    assert sorted(annotated) == sorted(wanted.encode().splitlines())
    assert [record.value() for record in read_all(apache_kafka.connection, topics.dead)] == [b"junk"]


def test_a_worker_that_loses_kafka_fails_its_health_check_and_then_exits(topics, model_dir, lines, tmp_path):
    with EmbeddedBroker() as broker:
        broker.create_topics(topics)
        send(broker.connection, topics.input, lines[:50])
        worker = WorkerProcess(broker, topics, model_dir, tmp_path, "--stall-timeout=12s", "--start-from=latest")
        worker.start().wait_ready()
        send(broker.connection, topics.input, lines[50:53])
        wait_drained(broker.connection, topics, workers=[worker])
        processed = worker.metric("geochirp_records_total")
    try:
        assert processed == 3
        wait_until(lambda: worker.get("/healthz")[0] == 503, 30)
        assert worker.process.wait(60) == 1
        assert worker.log().splitlines()[-1].startswith("Error: this worker has not")
        assert "Traceback" not in worker.log() and "Warning:" not in worker.log()
    finally:
        worker.kill()


def test_every_option_is_also_a_variable():
    from geochirp.cli.worker import command

    for parameter in command.params:
        assert parameter.envvar == "GEOCHIRP_" + parameter.opts[0].removeprefix("--").replace("-", "_").upper()
    refused = run("worker", "--model=.", "--start-from=yesterday", check=False)
    assert refused.returncode == 2 and "give earliest, latest or a time" in refused.stderr
