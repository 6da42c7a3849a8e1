"""A seeded feed of simulated posts that knows what it sent."""

import csv
import random
import threading
import time
from datetime import UTC, datetime
from typing import NamedTuple

import h3
import orjson

from tests.support.records import open_producer

RESOLUTION = 9
HOUR_MS = 3_600_000
WINDOW_MS = 24 * HOUR_MS
TAGS = [f"tag{number}" for number in range(20)]
NUMBER_HEADER = "n"
TICK_S = 0.25
_START_MS = 1_341_100_800_000  # July 2012
_CHATTER = ["so", "good", "back", "at", "today", "with", "friends", "queue", "café", "tired", "again", "🙂"]


class Post(NamedTuple):
    time_ms: int
    user: int
    cell: str
    tags: tuple[str, ...]


JUNK, NO_LOCATION = "junk", "no location"


class Feed(threading.Thread):
    """Sends at a steady rate until told to finish. `sent[n]` is the truth about record n: a Post, JUNK or NO_LOCATION.

    The first twentieth of `posts` spans five days, so that counts expire while faults strike. All that follow fit
    in the last window, so that a miscount at any later fault still shows at the end.
    """

    def __init__(self, connection, topic, pois_csv, seed, posts, rate):
        super().__init__(daemon=True)
        with pois_csv.open(encoding="utf-8") as rows:
            self._places = [(float(row["lat"]), float(row["lon"]), row["name"]) for row in csv.DictReader(rows)]
        self._producer = open_producer(
            connection,
            compression_type="lz4",
            linger_ms=100,
            delivery_report_only_error=True,
            delivery_timeout_ms=0,
            queue_buffering_max_messages=0,
            reconnect_backoff_max_ms=1000,
        )
        self._topic, self._posts, self._rate = topic, posts, rate
        self._random = random.Random(seed)
        self._finishing = threading.Event()
        self.sent = []
        self.post_count = 0
        self.held = False  # set while the workers are far behind, so that a slow machine can catch up

    def run(self):
        due = time.monotonic()
        while not self._finishing.wait(max(0, due - time.monotonic())):
            due = max(due, time.monotonic() - TICK_S) + TICK_S
            for _ in range(0 if self.held else round(self._rate * TICK_S)):
                self._send(len(self.sent))

    def finish(self):
        """Returns once Kafka has all that was sent."""
        self._finishing.set()
        self.join()
        assert self._producer.flush(120) == 0, "Kafka did not take the whole feed"

    def abort(self):
        self._finishing.set()
        self.join()
        self._producer.purge()

    def _send(self, number):
        truth, value = self._make(number)
        self.sent.append(truth)
        key = self._random.choice([str(number), str(number), None, "one busy key"] if number % 4 else [str(number)])
        self._producer.produce(self._topic, value, key, headers=[(NUMBER_HEADER, str(number))])

    def _make(self, number):
        draw = self._random
        kind = draw.random()
        if kind < 0.005:
            return JUNK, b'\xff{"id": ' + str(number).encode()
        lat, lon, name = draw.choice(self._places)
        lat, lon = round(lat + draw.uniform(-2e-4, 2e-4), 6), round(lon + draw.uniform(-2e-4, 2e-4), 6)
        tags = tuple(draw.sample(TAGS, draw.choice((0, 0, 1, 1, 2))))
        post = Post(self._time_ms(number), draw.randrange(5000), h3.latlng_to_cell(lat, lon, RESOLUTION), tags)
        words = [*draw.sample(_CHATTER, 4), *[name.replace("#", "")] * (kind > 0.7), *(f"#{tag}" for tag in tags)]
        record = {
            "id": str(number),
            "user_id": f"u{post.user}",
            "created_at": datetime.fromtimestamp(post.time_ms / 1000, UTC),
            "text": " ".join(words),
        }
        if kind < 0.01:
            return NO_LOCATION, orjson.dumps(record)
        self.post_count += 1
        return post, orjson.dumps(record | {"lat": lat, "lon": lon})

    def _time_ms(self, number):
        """In whole seconds, and up to five minutes out of order."""
        early = self._posts // 20
        days = 5 * number / early if number < early else 5 + (number - early) / (4 * self._posts)
        return _START_MS + (int(days * 86_400) - self._random.randrange(300)) * 1000
