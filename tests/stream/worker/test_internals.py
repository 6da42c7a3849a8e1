"""Each use of a private name of Faust or aiokafka, shown by what goes wrong without it."""

import asyncio
import time
from contextlib import asynccontextmanager, closing

import faust
import pytest
from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError, InvalidSessionTimeoutError
from aiokafka.producer.message_accumulator import BatchBuilder
from confluent_kafka import TopicPartition as Place
from faust.types import TP

from stream.worker.internals import faust as fixes
from stream.worker.internals.aiokafka import Batch, LeanConsumer, PatientProducer
from stream.worker.internals.faust import BatchApp
from stream.worker.kafka.tail import open_consumer
from tests.support.records import send

pytestmark = pytest.mark.timeout(90)


class Recorder:
    """A job that notes what it is given, and does whatever a test puts in `processing` and `flushing`."""

    def __init__(self):
        self.records = []
        self.processing = self.flushing = lambda: asyncio.sleep(0)

    @property
    def offsets(self):
        return [record.offset for record in self.records]

    def polled(self, lag):
        pass

    async def process(self, fetch):
        if fetch.records:
            await self.processing()
            self.records += fetch.records

    async def flush(self):
        await self.flushing()


class Rig:
    """A one-partition topic, and a Faust app that reads it."""

    def __init__(self, broker, topics):
        self.connection, self.topics, self.job = broker.connection, topics, Recorder()
        broker.create_topic(topics.input, 1)
        broker.create_topic(topics.changelog, 1)

    @asynccontextmanager
    async def running(self, session_timeout_ms=2000):
        settings = {"group_id": self.topics.app_id, "enable_auto_commit": False, "auto_offset_reset": "earliest"}
        settings |= {"session_timeout_ms": session_timeout_ms, "heartbeat_interval_ms": 100}
        settings |= self.connection.aiokafka_settings()
        self.app = BatchApp(self.topics.app_id, self.topics.input, lambda: LeanConsumer(**settings))
        self.app.job = self.job
        self.app.Table(self.topics.table)
        starting = asyncio.create_task(self.app.start())
        try:
            yield self.app
        finally:
            self.job.flushing = lambda: asyncio.sleep(0)
            await self.app.stop()
            await starting

    def send(self, count):
        send(self.connection, self.topics.input, [b"post"] * count, linger_ms=0)

    def committed(self):
        with closing(open_consumer(self.connection, self.topics.app_id)) as consumer:
            return max(consumer.committed([Place(self.topics.input, 0)], 15)[0].offset, 0)

    async def rebalance(self, lose_membership=False):
        thread = self.app.consumer._thread
        coordinator = thread._consumer._coordinator
        if lose_membership:
            coordinator.generation += 1  # as if the group had moved on without this worker
        else:
            before = self.app.rebalancing_count
            thread.thread_loop.call_soon_threadsafe(coordinator.request_rejoin)
            await until(lambda: self.app.rebalancing_count > before)


async def until(condition, timeout=30):
    async with asyncio.timeout(timeout):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.fixture
def rig(embedded_broker, topics, monkeypatch):
    monkeypatch.setattr(fixes, "COMMIT_EVERY_S", 0.1)
    return Rig(embedded_broker, topics)


def run(scenario):
    asyncio.run(scenario())


@pytest.mark.parametrize("step", ["processing", "flushing"])
def test_nothing_is_committed_past_a_failure(rig, step):
    @run
    async def scenario():
        async with rig.running() as app:
            rig.send(3)
            await until(lambda: rig.committed() == 3)
            working = getattr(rig.job, step)
            app.consumer._thread._crash = lambda reason: None  # the thread is slow to notice a crash

            async def fail_once_there_are_new_posts():
                if step == "processing" or len(rig.job.records) > 3:
                    setattr(rig.job, step, working)
                    if step == "flushing":  # a later fetch is done by then, and its offsets lie past the failure
                        rig.send(1)
                        await until(lambda: len(rig.job.records) == 5)
                    raise OSError("the write failed")

            setattr(rig.job, step, fail_once_there_are_new_posts)
            rig.send(1)
            await until(lambda: app.crashed, 10)
            rig.send(1)
            await asyncio.sleep(0.5)
            await app.finish()
            await app._fetcher.crash(RuntimeError("a consequence, not the cause"))
            assert isinstance(app.crash_reason, OSError) and rig.committed() == 3


def test_a_fetch_that_faust_drops_from_its_queue_is_offered_again_and_done_once(rig, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    @run
    async def scenario():
        async with rig.running() as app:
            await until(lambda: app.tables.recovery.completed.is_set())
            deliver, offers = app.consumer.callback, []

            async def drop_then_deliver_twice(message):
                offers.append(message)
                for _ in range(2 if len(offers) > 1 else 0):
                    await deliver(message)

            app.consumer.callback = drop_then_deliver_twice
            rig.send(5)
            await until(lambda: rig.committed() == 5, 10)
            assert rig.job.offsets == [0, 1, 2, 3, 4] and len(offers) > 1
            assert {place.topic for place in app.consumer.assignment()} == {rig.topics.input}
            assert not isinstance(rig.job.records[0], ConsumerRecord) and rig.job.records[0].value == b"post"
            assert not list(tmp_path.iterdir())


def test_a_late_recovery_does_not_rewind_the_stream(rig, monkeypatch):
    monkeypatch.setattr(fixes, "COMMIT_EVERY_S", 60)

    @run
    async def scenario():
        async with rig.running() as app:
            rig.send(2)
            await until(lambda: len(rig.job.records) == 2)
            await app.consumer.commit()
            rig.send(2)
            await until(lambda: len(rig.job.records) == 4)
            await app.tables.recovery.on_recovery_completed(app.consumer_generation_id)
            rig.send(1)
            await until(lambda: 4 in rig.job.offsets)
            assert rig.job.offsets == [0, 1, 2, 3, 4]


def test_a_fetch_waits_until_faust_knows_of_its_partitions(rig, monkeypatch):
    assign, fetched_early = faust.App._on_partitions_assigned, []

    async def assign_slowly(app, *arguments):
        await until(lambda: app.consumer._offered)
        await asyncio.sleep(0.5)
        fetched_early.extend(rig.job.records)
        await assign(app, *arguments)

    monkeypatch.setattr(faust.App, "_on_partitions_assigned", assign_slowly)
    rig.send(3)

    @run
    async def scenario():
        async with rig.running() as app:
            await until(lambda: rig.job.offsets == [0, 1, 2] or app.crashed)
            assert not app.crashed
            assert not fetched_early


def test_a_partition_that_a_rebalance_has_just_taken_is_not_logged_as_stalled(rig, caplog):
    @run
    async def scenario():
        async with rig.running() as app:
            await until(lambda: app.tables.recovery.completed.is_set())
            caplog.clear()
            app.consumer.verify_event_path(time.monotonic() + 3600, TP(rig.topics.input, 1))
            assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []


def test_a_poll_that_ends_during_a_rebalance_reports_no_positions(rig):
    @run
    async def scenario():
        async with rig.running() as app:
            rig.send(3)
            await until(lambda: rig.committed() == 3)
            consumer, during = app.consumer._thread._consumer, []
            assert list(consumer.positions().values()) == [3]

            async def look():
                if consumer._subscription.reassignment_in_progress:
                    during.append(consumer.positions())

            app.consumer.wait_empty = look  # Faust calls it as the partitions are revoked
            await rig.rebalance()
            await until(lambda: during)
            assert during[0] == {}


def test_a_refused_commit_is_tried_again_when_no_more_posts_come(rig, monkeypatch):
    commit, refused = LeanConsumer.commit, []

    async def refuse_once(consumer, offsets):
        if 3 in offsets.values() and not refused:
            refused.append(offsets)
            raise CommitFailedError
        await commit(consumer, offsets)

    monkeypatch.setattr(LeanConsumer, "commit", refuse_once)
    rig.send(3)

    @run
    async def scenario():
        async with rig.running():
            await until(lambda: rig.committed() == 3, 10)
            assert refused


def test_posts_wait_for_a_commit_that_is_overdue(rig, monkeypatch):
    monkeypatch.setattr(fixes, "MAX_UNCOMMITTED_S", 0.1)

    @run
    async def scenario():
        async with rig.running():
            released = asyncio.Event()
            rig.job.flushing = lambda: released.wait() if rig.job.records else asyncio.sleep(0)
            rig.send(1)
            await until(lambda: rig.job.records)
            await asyncio.sleep(0.3)
            rig.send(1)
            await asyncio.sleep(1)
            meanwhile = (rig.job.offsets, rig.committed())
            released.set()
            assert meanwhile == ([0], 0)
            await until(lambda: rig.committed() == 2)


@pytest.mark.services
def test_a_rebalance_commits_the_fetch_in_hand_and_a_lost_one_only_repeats_it(apache_kafka, topics, monkeypatch):
    monkeypatch.setattr(fixes, "COMMIT_EVERY_S", 60)
    rig = Rig(apache_kafka, topics)

    @run
    async def scenario():
        async with rig.running(session_timeout_ms=6000) as app:
            busy, released = asyncio.Event(), asyncio.Event()
            rig.job.processing = lambda: busy.set() or released.wait()
            rig.send(1)
            await busy.wait()
            generation = app.consumer_generation_id
            await rig.rebalance()
            await asyncio.sleep(0.3)
            released.set()
            await until(lambda: app.consumer_generation_id > generation)
            assert rig.committed() == 1
            rig.send(1)
            await until(lambda: 1 in rig.job.offsets)
            await rig.rebalance(lose_membership=True)
            await until(lambda: len(rig.job.offsets) == 3)
            assert rig.job.offsets == [0, 1, 1] and not app.crashed

            # A fetch that never reached the agent is given up, and the new assignment reads it again.
            deliver, offered = app.consumer.callback, asyncio.Event()
            app.consumer.callback = lambda message: offered.set() or asyncio.sleep(0)
            rig.send(1)
            await offered.wait()
            await rig.rebalance()
            app.consumer.callback = deliver
            await until(lambda: 2 in rig.job.offsets, 10)
            assert rig.job.offsets == [0, 1, 1, 2]


@pytest.mark.services
def test_a_refusal_to_join_the_group_is_a_crash_and_not_a_hang(apache_kafka, topics):
    rig = Rig(apache_kafka, topics)

    @run
    async def scenario():
        async with rig.running(session_timeout_ms=200) as app:
            await until(lambda: app.crashed, 10)
            assert isinstance(app.crash_reason, InvalidSessionTimeoutError)


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_consumer_that_cannot_start_is_a_crash_with_no_traceback(capsys):
    def refuse():
        raise OSError("no broker")

    @run
    async def scenario():
        app = BatchApp("app", "posts", refuse)
        with pytest.raises(OSError, match="no broker"):
            await app.start()
        await app.leave()
        assert str(app.crash_reason) == "no broker" and not capsys.readouterr().err


def test_a_batch_outlasts_a_partition_with_no_leader(embedded_broker, topics):
    embedded_broker.create_topic(topics.annotated, 1)

    @run
    async def scenario():
        async with PatientProducer(
            request_timeout_ms=500, **embedded_broker.connection.aiokafka_settings()
        ) as producer:
            await producer.partitions_for(topics.annotated)
            producer.client.cluster.leader_for_partition = lambda place: -1
            batch = Batch(1000, [None], [None], [b"post"], [[]])
            delivery = await producer.send_batch(batch, topics.annotated, partition=0)
            await asyncio.sleep(0.8)
            del producer.client.cluster.leader_for_partition
            assert (await delivery).topic_partition == TopicPartition(topics.annotated, 0)


def test_a_batch_is_byte_for_byte_what_aiokafka_would_build():
    rows = [(5000 - row, b"k%d" % row if row % 2 else None, b"v" * row, [("h", None)] * (row % 3)) for row in range(60)]
    theirs = BatchBuilder(1000, 0)
    for timestamp, key, value, headers in rows:
        theirs.append(timestamp=timestamp, key=key, value=value, headers=headers)
    ours = Batch(1000, *zip(*rows, strict=True))
    assert 1 < ours.record_count() == theirs.record_count() < 60
    assert ours._build() == theirs._build()
