import orjson
import pytest

from stream.errors import GeochirpError
from stream.files.options import ReadOptions
from stream.posts.batch import PostBatch
from stream.posts.flat import flat_records
from stream.tally import Tally
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.history import read_history
from stream.worker.kafka.produce import LagPacer, produce
from tests.support.cli import records, run
from tests.support.records import open_producer, read_all, send

DAY_MS = 86_400_000


def lines(*posts):
    return "".join(orjson.dumps({"lat": 45, "lon": 5, "text": "hi"} | post).decode() + "\n" for post in posts)


def run_produce(broker, topics, *arguments, **settings):
    return run("produce", *arguments, "--broker", broker.address, "--input-topic", topics.input, **settings)


def history(broker, topics, tally, **options):
    url = f"kafka://{broker.address}/{topics.input}"
    return PostBatch.concat(list(read_history(url, Connection(), ReadOptions(**options), tally)))


def test_posts_are_sent_in_time_order_keyed_by_id_and_read_back_the_same(broker, topics):
    broker.create_topic(topics.input, 1)
    posts = lines(*({"id": f"p{day}", "created_at": f"2012-07-0{day}", "mood": "é"} for day in (3, 1, 2, 1)))
    result = run_produce(broker, topics, "-", stdin=posts + "{broken\n")
    sent = read_all(broker.connection, topics.input)
    assert [message.key() for message in sent] == [b"p1", b"p2", b"p3"]
    read_back = run("read", "-", stdin=b"\n".join(message.value() for message in sent).decode())
    assert records(read_back) == sorted(records(run("read", "-", stdin=posts)), key=lambda post: post["id"])
    assert "read 5, used 3, filtered 1, rejected 1" in result.stderr


@pytest.mark.services
def test_a_post_too_large_for_the_topic_is_named_and_nothing_is_sent(apache_kafka, topics):
    apache_kafka.create_topic(topics.input, 1, {"max.message.bytes": "2000"})
    posts = lines({"id": "small"}, {"id": "large", "text": "x" * 3000})
    result = run_produce(apache_kafka, topics, "-", stdin=posts, check=False)
    assert result.returncode == 1
    assert "post 'large' takes" in result.stderr
    assert read_all(apache_kafka.connection, topics.input) == []


def test_a_paced_feed_stops_when_its_group_is_too_far_behind(embedded_broker, topics, city):
    embedded_broker.create_topic(topics.input, 2)
    connection = embedded_broker.connection

    def give_up():
        raise InterruptedError

    with LagPacer(connection, topics.input, topics.app_id, 250, give_up) as pacer:
        with pytest.raises(InterruptedError):
            produce(connection, topics.input, [city.posts], pacer=pacer)
        assert pacer.lag() == len(read_all(connection, topics.input)) == 250


def test_history_gives_back_what_was_produced_once_each(broker, topics, city):
    broker.create_topic(topics.input, 3)
    posts, tally = city.posts.where(city.posts.time_ms < city.posts.time_ms.min() + DAY_MS), Tally()
    produce(broker.connection, topics.input, [posts, posts])
    by_id = [{post["id"]: post for post in flat_records(batch)} for batch in (history(broker, topics, tally), posts)]
    assert by_id[0] == by_id[1]
    assert tally.used == tally.filtered["repeated_id"] == len(posts) > 500


@pytest.mark.services
def test_history_keeps_to_the_period_and_names_a_bad_record_by_its_offset(apache_kafka, topics):
    apache_kafka.create_topic(topics.input, 1, {"retention.ms": "-1"})
    producer, tally = open_producer(apache_kafka.connection), Tally()
    for day in range(10, 20):  # with no time of their own
        producer.produce(topics.input, lines({"id": str(day)}), timestamp=day * DAY_MS)
    producer.flush()
    send(
        apache_kafka.connection, topics.input, [b"{broken", lines({"id": "old", "created_at": "1970-01-02T00:00:00Z"})]
    )
    assert history(apache_kafka, topics, tally, since_ms=15 * DAY_MS, until_ms=17 * DAY_MS).ids == ["15", "16"]
    assert "partition 0 row 10" in tally.summary()


@pytest.mark.parametrize(
    ("url", "cause"), [("kafka://tweets", "must look like"), ("kafka://me:hunter2@127.0.0.1/tweets", "takes no login")]
)
def test_a_bad_history_address_is_refused(url, cause):
    with pytest.raises(GeochirpError, match=cause):
        next(read_history(url, Connection(), ReadOptions(), Tally()))
