"""Every record of a fetch is annotated, dead-lettered or filtered, whatever is in it."""

from dataclasses import replace
from types import SimpleNamespace

import orjson
import pytest
from aiokafka.partitioner import DefaultPartitioner
from aiokafka.record.memory_records import MemoryRecords

from stream.link.annotator import Annotator
from stream.link.model import load_model
from stream.posts.flat import flat_records
from stream.worker.fetch import Fetch, Run
from stream.worker.kafka.topics import Topics
from stream.worker.pipeline import Pipeline

TOPICS = Topics()
MAX_BYTES = 6000
STAMP_MS = 1_700_000_000_000


@pytest.fixture(scope="module")
def annotator(model_dir):
    return Annotator(load_model(model_dir))


@pytest.fixture(scope="module")
def posts(city):
    return flat_records(city.posts)[:200]


def fetch_of(values):
    """Half on partition 3 and half on partition 1, at every other offset."""
    records = [
        SimpleNamespace(offset=2 * row, timestamp=STAMP_MS + row, key=b"%d" % row, value=value, headers=[("h", b"x")])
        for row, value in enumerate(value if isinstance(value, bytes) else orjson.dumps(value) for value in values)
    ]
    half = len(values) // 2
    return Fetch([Run(3, 0, 2 * half, half), Run(1, 2 * half, 2 * len(values), len(values) - half)], records)


def written(annotator, fetch, output_key=None):
    """The outcome, and the records for the annotated and the dead-letter topics as (partition, record)."""
    limits = dict.fromkeys([TOPICS.annotated, TOPICS.dead], MAX_BYTES)
    outcome = Pipeline(TOPICS, limits, output_key).run(annotator, fetch, 5)
    sent = {TOPICS.annotated: [], TOPICS.dead: []}
    for topic, partition, batch in outcome.parcels:
        data = bytes(batch._build())
        assert len(data) <= MAX_BYTES
        sent[topic] += [(partition, record) for record in MemoryRecords(data).next_batch()]
    return outcome, *sent.values()


class Allergic(Annotator):
    def annotate(self, batch):
        if "peanuts" in batch.texts:
            raise IndexError("a bug that one post brings out")
        return super().annotate(batch)


def test_poison_and_oversized_records_are_set_aside_and_the_rest_go_on(annotator, posts):
    values = list(posts)
    values[5] = values[150] = posts[5] | {"text": "peanuts"}
    values[20] = posts[20] | {"text": "#big " + "x" * 5600}
    values[30], values[40], values[50] = b"\xff" * 20_000, b"junk", posts[50] | {"lat": -45.0}
    fetch = fetch_of(values)
    outcome, annotated, dead = written(Allergic(annotator.model), fetch)

    rest = [row for row in range(200) if row not in (5, 20, 30, 40, 50, 150)]
    assert [(partition, record.key, record.timestamp, record.headers) for partition, record in annotated] == [
        (3 if row < 100 else 1, b"%d" % row, STAMP_MS + row, [("h", b"x")]) for row in rest
    ]
    assert [orjson.loads(record.value)["id"] for _, record in annotated] == [posts[row]["id"] for row in rest]
    assert outcome.scored.filtered == [(50, "outside_area")]
    assert outcome.scored.contents.uses.origins.tolist() == rest

    letters = {int(record.key): (partition, record.value, dict(record.headers)) for partition, record in dead}
    assert {row: headers["geochirp.reason"] for row, (_, _, headers) in letters.items()} == {
        5: b"internal_error", 20: b"annotation_too_large", 30: b"bad_json", 40: b"bad_json", 150: b"internal_error",
    }  # fmt: skip
    partition, value, headers = letters[150]
    assert (partition, value, headers["h"]) == (1, fetch.records[150].value, b"x")
    assert (headers["geochirp.partition"], headers["geochirp.offset"]) == (b"1", b"300")
    _, value, headers = letters[30]
    assert value and values[30].startswith(value) and headers["geochirp.truncated"] == b"20000"


def test_a_fault_that_is_no_records_doing_stops_the_worker_instead(annotator, posts):
    class Broken(Annotator):
        def annotate(self, batch):
            raise RuntimeError("fails with any input, and with none")

    with pytest.raises(RuntimeError):
        written(Broken(annotator.model), fetch_of(posts[:8]))


def test_a_post_with_no_time_takes_the_records_and_one_from_the_future_is_not_counted(annotator, posts):
    fetch = fetch_of([posts[0] | {"created_at": None}, posts[1] | {"created_at": "2095-01-01T00:00:00Z"}, posts[2]])
    fetch.records[2].timestamp = None
    outcome, annotated, _ = written(annotator, fetch)
    assert len(annotated) == 3 and orjson.loads(annotated[0][1].value)["created_at"] == "2023-11-14T22:13:20Z"
    assert outcome.scored.contents.uses.origins.tolist() == [0, 2] and outcome.scored.untimely == 1


def test_a_fetch_of_transaction_markers_alone_writes_nothing(annotator):
    outcome, _, _ = written(annotator, replace(fetch_of([]), runs=[Run(0, 7, 9, 0)]))
    assert outcome.parcels == []


@pytest.mark.parametrize("field", ["id", "user_id", "poi", "cell"])
def test_output_key(annotator, posts, field):
    _, annotated, _ = written(annotator, fetch_of(posts), field)
    assert len(annotated) == len(posts) and any(record.key for _, record in annotated)
    for partition, record in annotated:
        value, row = orjson.loads(record.value)[field], record.timestamp - STAMP_MS
        assert orjson.loads(record.value)["id"] == posts[row]["id"]
        if value is None:
            assert (record.key, partition) == (None, 3 if row < 100 else 1)
        else:
            assert record.key.decode() == (value["id"] if field == "poi" else value)
            assert partition == DefaultPartitioner()(record.key, list(range(5)), [])
