import subprocess
import threading

import orjson

from stream.worker.kafka.tail import read_topic
from tests.support.cli import GEOCHIRP, records, run
from tests.support.records import open_producer, send


def test_every_record_is_one_line_of_json(broker, topics):
    broker.create_topic(topics.dead, 1)
    send(broker.connection, topics.dead, [b'{"a":\n 1}', b"\x1b[2J\xff", None], keys=["x", "y", "z"])
    producer = open_producer(broker.connection)
    producer.produce(topics.dead, b'{"lat": 99}', headers={"geochirp.reason": "bad_coordinates"})
    producer.flush()
    result = run("tail", topics.dead, "--once", "--broker", broker.address)
    plain, binary, tombstone, dead = records(result)
    assert plain == {"a": 1}
    assert binary["value"] == "\x1b[2J\\xff"
    assert "\x1b" not in result.stdout
    assert (tombstone["key"], tombstone["value"]) == ("z", None)
    assert (dead["headers"], dead["value"]) == ({"geochirp.reason": "bad_coordinates"}, {"lat": 99})


def test_it_follows_new_records_up_to_the_limit(broker, topics):
    broker.create_topic(topics.annotated, 2)
    send(broker.connection, topics.annotated, [b'{"old": true}'])
    command = [*GEOCHIRP, "tail", "--annotated-topic", topics.annotated, "-n", "3", "--broker", broker.address]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as tail:
        while tail.poll() is None:
            send(broker.connection, topics.annotated, [b'{"old": false}'] * 2)
        assert [orjson.loads(line) for line in tail.stdout] == [{"old": False}] * 3
    assert tail.returncode == 0


def test_a_follower_that_is_stopped_reads_on_to_the_end(broker, topics):
    broker.create_topic(topics.annotated, 3)  # one stays empty
    send(broker.connection, topics.annotated, [b"early"], keys=["a"])
    stop, values = threading.Event(), []
    for batch in read_topic(broker.connection, topics.annotated, follow=True, stop=stop):
        values += [message.value() for message in batch]
        if not stop.is_set():
            send(broker.connection, topics.annotated, [b"late"] * 2, keys=["a", "b"])
            stop.set()
    assert values == [b"early", b"late", b"late"]
