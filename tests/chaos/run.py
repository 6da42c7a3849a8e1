"""One run: a feed through three brokers and some workers, a schedule of faults, and the verdict."""

import random
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from confluent_kafka import TopicPartition

from stream.worker.kafka.tail import open_consumer
from stream.worker.kafka.topics import Topics
from tests.chaos.checker import Checker, expected_counts, repeated_seconds
from tests.chaos.faults import schedule
from tests.chaos.feed import Feed
from tests.chaos.rig import Rig
from tests.support.kafka import ApacheKafka
from tests.support.workers import wait_drained


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    posts: int = 1_000_000  # faults strike until both this and `faults` are reached
    rate: int = 2500
    faults: int = 20
    workers: int = 3
    outage_s: float = 60
    recluster_s: int = 10
    session_timeout_s: int = 10  # the worker's default
    broker_settings: dict = field(default_factory=dict)

    @property
    def worker_options(self):
        return [f"--session-timeout={self.session_timeout_s}s"]


@dataclass
class Strike:
    fault: str
    began: float
    recovery_s: float = 0.0
    repeated: int = 0
    repeated_s: float = 0.0


@dataclass
class Verdict:
    posts: int
    cells: int
    lost: list
    wrong: list
    changed: list
    miscounted: dict
    strikes: list
    own_exits: list

    @property
    def problems(self):
        found = {
            "lost": self.lost,
            "wrongly annotated or dead-lettered": self.wrong,
            "repeated with other bytes": self.changed,
            "cells miscounted (published, expected)": list(self.miscounted.items()),
        }
        return [f"{len(cases):,} {what}, such as {cases[:2]}" for what, cases in found.items() if cases]


def run(plan, model_dir, pois_csv, directory, say=print):
    topics, draw = Topics(), random.Random(plan.seed)
    with ExitStack() as stack:
        kafka = stack.enter_context(ApacheKafka(directory / "kafka", brokers=3, settings=plan.broker_settings))
        kafka.create_topics(topics)
        feed = Feed(kafka.connection, topics.input, pois_csv, plan.seed, plan.posts, plan.rate)
        checker = Checker(kafka.connection, topics, feed.sent)
        rig = stack.enter_context(Rig(kafka, topics, model_dir, directory, feed, checker, plan))
        for _ in range(plan.workers):
            rig.add_worker()
        rig.wait_for_fair_shares()
        for thread, end in ((checker, checker.stop), (feed, feed.abort)):
            thread.start()
            stack.callback(end)
        rig.wait_for_flow()

        strikes = []
        for fault in schedule(random.Random(plan.seed)):
            if len(strikes) >= plan.faults and feed.post_count >= plan.posts:
                break
            strikes.append(_strike(rig, fault, draw))
            say(f"{time.strftime('%T')} came through {fault.__name__}; {feed.post_count:,} posts so far")
        feed.finish()
        assert _records_in(kafka.connection, topics) == len(feed.sent), "the feed itself lost or repeated records"

        expected = expected_counts(feed.sent)
        with suppress(TimeoutError):  # the verdict says what is still amiss
            rig.wait("the right counts", lambda: not checker.miscounted(expected) and not checker.lost())
        wait_drained(kafka.connection, topics, workers=rig.workers)
        rig.sleep(2)  # for the checker to see any last repeat
        _attribute(checker.repeats, strikes)
        findings = checker.lost(), checker.wrong, checker.changed, checker.miscounted(expected)
        return Verdict(feed.post_count, len(expected), *findings, strikes, rig.own_exits)


def _strike(rig, fault, draw):
    rig.sleep(draw.uniform(0.5, 2.5))  # anywhere between two commits
    strike = Strike(fault.__name__, time.time())

    def flow(from_now=False):
        since = time.time() if from_now else strike.began
        rig.wait_for_flow()
        strike.recovery_s = time.time() - since

    fault(rig, draw, flow)
    rig.wait_for_fair_shares()
    rig.wait_for_flow()
    return strike


def _attribute(repeats, strikes):
    ends = [strike.began for strike in strikes[1:]] + [float("inf")]
    for strike, end in zip(strikes, ends, strict=True):
        caused = [repeat for repeat in repeats if strike.began <= repeat.seen_at < end]
        strike.repeated, strike.repeated_s = len(caused), repeated_seconds(caused)


def _records_in(connection, topics):
    consumer = open_consumer(connection)
    places = [TopicPartition(topics.input, number) for number in range(topics.partitions)]
    total = sum(consumer.get_watermark_offsets(place, 30)[1] for place in places)
    consumer.close()
    return total
