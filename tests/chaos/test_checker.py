"""The checker must notice each kind of failure, or a clean run would prove nothing."""

import orjson
import pytest

from tests.chaos.checker import Checker, Repeat, expected_counts, repeated_seconds
from tests.chaos.feed import HOUR_MS, JUNK, NO_LOCATION, NUMBER_HEADER, TICK_S, Post
from tests.support.records import open_producer
from tests.support.workers import wait_until

SENT = [
    Post(HOUR_MS // 2, 1, "old", ("a",)),
    Post(24 * HOUR_MS, 1, "here", ("a", "b")),
    Post(24 * HOUR_MS, 1, "here", ("a",)),
    Post(24 * HOUR_MS, 2, "here", ()),
    NO_LOCATION,
    JUNK,
]


def test_the_right_answer_leaves_out_expired_and_untagged_posts():
    assert expected_counts(SENT) == {"here": ((HOUR_MS, 25 * HOUR_MS), 2, 1, 3, {"a": (2, 1), "b": (1, 1)})}


def test_losses_changed_repeats_wrong_cells_and_miscounts_are_found(embedded_broker, topics):
    embedded_broker.create_topics(topics)
    checker, producer = Checker(embedded_broker.connection, topics, SENT), open_producer(embedded_broker.connection)

    def annotate(number, **changes):
        record = {"id": str(number), "cell": SENT[number].cell, "hashtags": SENT[number].tags} | changes
        headers = [(NUMBER_HEADER, str(number))]
        producer.produce(topics.annotated, orjson.dumps(record), partition=0, timestamp=1000, headers=headers)

    def estimate(count_of_a):
        tags = [{"tag": "a", "count": count_of_a, "users": 1}, {"tag": "b", "count": 1, "users": 1}]
        window = {"start": "1970-01-01T01:00:00Z", "end": "1970-01-02T01:00:00Z"}
        record = {"window": window, "posts": 2, "users": 1, "uses": 3, "tags": tags}
        producer.produce(topics.estimates, orjson.dumps(record), "here")
        producer.flush()

    annotate(3, cell="elsewhere")
    for number in (0, 0, 1):
        annotate(number)
    annotate(1, model="another")
    estimate(count_of_a=2)
    checker.start()
    try:
        wait_until(lambda: checker.changed and not checker.miscounted(expected_counts(SENT)), 30)
        estimate(count_of_a=3)
        assert list(wait_until(lambda: checker.miscounted(expected_counts(SENT)), 30)) == ["here"]
    finally:
        checker.stop()
    assert (checker.lost(), checker.changed, checker.wrong, len(checker.repeats)) == ([2, 5], [1], [3], 2)


def test_repeated_time_is_that_of_the_worst_partition_without_the_gaps():
    times = {0: [1.0, 1.5, 2.0, 30.0, 30.4], 1: [1.0, 1.2]}
    repeats = [Repeat(0, partition, at) for partition in times for at in times[partition]]
    assert repeated_seconds(repeats) == pytest.approx(1.4 + TICK_S)
