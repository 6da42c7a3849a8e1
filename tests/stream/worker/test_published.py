from stream.worker.published import Published
from tests.support.records import read_all, send


def test_the_topic_comes_to_hold_the_last_run_whatever_a_stale_leader_wrote(broker, topics):
    broker.create_topics(topics)
    published = Published(broker.connection, topics.estimates)
    published.make_equal({b"kept": b"1", b"changed": b"1", b"silent": b"1"})
    wanted = {b"kept": b"1", b"changed": b"2", b"new": b"2"}
    published.make_equal(wanted)
    send(broker.connection, topics.estimates, [b"1", b"1", None], [b"changed", b"silent", b"new"])
    published.make_equal(wanted)
    published.make_equal(wanted)
    log = [(record.key(), record.value()) for record in read_all(broker.connection, topics.estimates)]
    assert dict(log) == wanted | {b"silent": None}
    assert len(log) == 4 * 3, "a record that was already right was written again"
