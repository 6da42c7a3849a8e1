"""Watches a worker's outputs, and holds them against what the feed sent. It uses none of the worker's logic."""

import threading
import time
from collections import Counter, defaultdict
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

import orjson
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from tests.chaos.feed import HOUR_MS, JUNK, NUMBER_HEADER, TICK_S, WINDOW_MS, Post


class Repeat(NamedTuple):
    seen_at: float
    partition: int
    sent_at: float


class Checker(threading.Thread):
    """Follows the annotated, dead-letter and estimate topics as they are written."""

    def __init__(self, connection, topics, sent):
        super().__init__(daemon=True)
        settings = {"group.id": "checker", "enable.auto.commit": False, "reconnect.backoff.max.ms": 1000}
        settings |= {"fetch.min.bytes": 2**20, "fetch.wait.max.ms": 300}  # fewer requests for the brokers
        self._consumer = Consumer(connection.librdkafka_settings() | settings)
        self._topics, self._sent = topics, sent
        self._stopping = threading.Event()
        self._first_copy = {}  # record number -> a hash of all that its first output held
        self._estimates = {}
        self._newest_number = [0] * topics.partitions
        self.newest_sent_at = [0.0] * topics.partitions  # of each partition's annotations, by Kafka timestamp
        self.repeats = []
        self.changed, self.wrong = [], []  # record numbers

    def run(self):
        partitions = range(self._topics.partitions)
        places = [(topic, number) for topic in (self._topics.annotated, self._topics.dead) for number in partitions]
        self._consumer.assign([TopicPartition(*at, OFFSET_BEGINNING) for at in [*places, (self._topics.estimates, 0)]])
        while not self._stopping.is_set():
            for message in self._consumer.consume(5000, 0.1):
                if not message.error():
                    self.see(message)
        self._consumer.close()

    def stop(self):
        self._stopping.set()
        self.join()

    def see(self, message):
        if message.topic() == self._topics.estimates:
            self._estimates[message.key().decode()] = message.value()
            return
        headers, partition, sent_at = message.headers(), message.partition(), message.timestamp()[1] / 1000
        number = int(dict(headers)[NUMBER_HEADER])
        copy = hash((message.topic(), partition, sent_at, message.key(), message.value(), *headers))
        if number in self._first_copy:
            self.repeats.append(Repeat(time.time(), partition, sent_at))
            if copy != self._first_copy[number]:
                self.changed.append(number)
            return
        self._first_copy[number] = copy
        self.newest_sent_at[partition] = max(self.newest_sent_at[partition], sent_at)
        self._newest_number[partition] = max(self._newest_number[partition], number)
        if not self._is_right(message, number):
            self.wrong.append(number)

    def _is_right(self, message, number):
        truth = self._sent[number]
        if message.topic() == self._topics.dead:
            return truth == JUNK and message.value().endswith(str(number).encode())
        record = orjson.loads(message.value())
        seen = (record["id"], record["cell"], tuple(record["hashtags"]))
        return isinstance(truth, Post) and seen == (str(number), truth.cell, truth.tags)

    @property
    def backlog(self):
        """Records sent since the newest output of the partition that is furthest behind."""
        return len(self._sent) - min(self._newest_number)

    def lost(self):
        owed = (number for number, truth in enumerate(self._sent) if truth == JUNK or isinstance(truth, Post))
        return [number for number in owed if number not in self._first_copy]

    def miscounted(self, expected):
        """The cells whose latest estimate differs from `expected_counts`, each with both versions."""
        published = {}
        for cell, value in self._estimates.copy().items():
            if value and (record := orjson.loads(value))["uses"]:
                window = tuple(_ms(record["window"][edge]) for edge in ("start", "end"))
                tags = {tag["tag"]: (tag["count"], tag["users"]) for tag in record["tags"] if tag["count"]}
                published[cell] = (window, record["posts"], record["users"], record["uses"], tags)
        both = {cell: (published.get(cell), expected.get(cell)) for cell in published.keys() | expected.keys()}
        return {cell: versions for cell, versions in both.items() if versions[0] != versions[1]}


def expected_counts(sent):
    """For each cell: the window, posts, users, uses and {tag: (uses, users)}. A window ends on the hour."""
    posts = [truth for truth in sent if isinstance(truth, Post)]
    end = (max(post.time_ms for post in posts) // HOUR_MS + 1) * HOUR_MS
    by_cell = defaultdict(list)
    for post in posts:
        if post.tags and post.time_ms >= end - WINDOW_MS:
            by_cell[post.cell].append(post)
    expected = {}
    for cell, inside in by_cell.items():
        uses = Counter(tag for post in inside for tag in post.tags)
        users = Counter(tag for tag, _ in {(tag, post.user) for post in inside for tag in post.tags})
        tags = {tag: (uses[tag], users[tag]) for tag in uses}
        expected[cell] = ((end - WINDOW_MS, end), len(inside), len({post.user for post in inside}), uses.total(), tags)
    return expected


def repeated_seconds(repeats):
    """The longest stretch of any one partition's traffic that came out again, by the time it was sent."""
    by_partition = defaultdict(list)
    for repeat in repeats:
        by_partition[repeat.partition].append(repeat.sent_at)
    return max((_covered(sorted(times)) for times in by_partition.values()), default=0.0)


def _covered(times):
    """The feed sends several times a second, so a longer gap lies between two separate stretches."""
    return TICK_S + sum(later - earlier for earlier, later in pairwise(times) if later - earlier < 1)


def _ms(iso_time):
    return round(datetime.fromisoformat(iso_time).timestamp() * 1000)
