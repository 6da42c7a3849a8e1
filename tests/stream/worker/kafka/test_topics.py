from dataclasses import replace

import pytest

from stream.errors import GeochirpError
from stream.worker.kafka.admin import Cluster, ensure_topics
from stream.worker.kafka.topics import Topics
from tests.support.cli import records, run
from tests.support.records import open_producer, read_all, topic_args
from tests.support.workers import wait_until

YEAR_2012_MS = 1_341_100_800_000


def test_topics_are_printed_without_a_broker():
    printed = {record["topic"]: record for record in records(run("topics", "--app-id=city", "--partitions=8"))}
    assert printed["tweets.annotated"]["partitions"] == printed["city-uses-changelog"]["partitions"] == 8
    assert printed["tags.estimates"]["config"]["cleanup.policy"] == "compact"
    assert (printed["tweets"]["replication"], printed["tweets"]["config"]["min.insync.replicas"]) == (3, "2")


@pytest.mark.parametrize(("names", "cause"), [({"dead": "tweets"}, "two jobs"), ({"app_id": "a b"}, "cannot name")])
def test_bad_names_are_refused(names, cause):
    with pytest.raises(GeochirpError, match=cause):
        Topics(**names)


def test_existing_topics_are_accepted(broker, topics):
    broker.create_topics(topics)
    assert ensure_topics(broker.connection, replace(topics, partitions=9), create=False).partitions == 4


@pytest.mark.services
def test_created_topics_follow_the_input_and_match_what_is_printed(apache_kafka, topics):
    apache_kafka.create_topic(topics.input, 5)
    apache_kafka.create_topic(topics.dead, 2)
    printed = records(run("topics", "--create", "--broker", apache_kafka.address, *topic_args(topics)))
    found = {
        record["topic"]: Cluster(apache_kafka.connection).require(record["topic"], with_config=True)
        for record in printed
    }
    assert [found[name].partitions for name in (topics.annotated, topics.dead, topics.changelog)] == [5, 5, 5]
    for record in printed:
        if record["topic"] not in (topics.input, topics.dead):
            assert record["config"].items() <= found[record["topic"]].config.items()


@pytest.mark.services
def test_without_leave_to_create_the_step_is_named(apache_kafka, topics):
    apache_kafka.create_topic(topics.input, 5)
    with pytest.raises(GeochirpError, match=f"{topics.annotated} does not exist.*geochirp topics"):
        ensure_topics(apache_kafka.connection, topics, create=False)
    apache_kafka.create_topic(topics.annotated, 2)
    with pytest.raises(GeochirpError, match="has 2 partitions but the input has 5"):
        ensure_topics(apache_kafka.connection, topics, create=False)


@pytest.mark.services
def test_a_changelog_that_kafka_would_prune_is_refused(apache_kafka, topics):
    apache_kafka.create_topic(topics.changelog, topics.partitions)
    with pytest.raises(GeochirpError, match=r"set cleanup\.policy=compact"):
        ensure_topics(apache_kafka.connection, topics)


@pytest.mark.services
def test_records_stamped_2012_outlive_the_retention_that_empties_a_default_topic(apache_kafka, topics):
    apache_kafka.create_topics(topics)
    default = f"{topics.app_id}.default"
    apache_kafka.create_topic(default, 1)
    producer = open_producer(apache_kafka.connection)
    for topic in (topics.input, topics.annotated, topics.dead, default):
        producer.produce(topic, b"old", timestamp=YEAR_2012_MS)
        producer.flush()
    producer.produce(topics.annotated, b"wild", timestamp=3 * YEAR_2012_MS)
    producer.flush()
    wait_until(lambda: not read_all(apache_kafka.connection, default), 30)
    kept = [len(read_all(apache_kafka.connection, topic)) for topic in (topics.input, topics.annotated, topics.dead)]
    assert kept == [1, 2, 1]
