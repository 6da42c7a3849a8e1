"""Changelogs written without a broker, and the counts that they should give."""

from collections import Counter
from types import SimpleNamespace

import numpy as np

from stream.geo.cells import cell_name
from stream.link.links import Links
from stream.tags.uses import uses_of
from stream.web.visits import visits_of
from stream.worker.counts.ledger import Ledger
from stream.worker.counts.segments import Contents
from stream.worker.counts.table import Counts
from stream.worker.fetch import Fetch, Run

RESOLUTION = 8
DAY_MS = 86_400_000


def contents_of(city, rows):
    """What a worker counts of these posts, if it links each to its true place. Origins number them from 0."""
    posts, place = city.posts.take(rows), city.true_place[rows]
    posts.origins = np.arange(len(rows))
    links = Links(place, np.ones(len(rows)), *[None] * 7)
    return Contents(uses_of(posts, RESOLUTION), visits_of(posts, links, city.catalogue))


class Writer:
    """A worker's side of the changelog, for a topic that deals the city's posts round its partitions."""

    def __init__(self, city, partitions=1, source="topic-id", window_ms=DAY_MS, max_bytes=1_000_000):
        self._city, self._partitions = city, partitions
        self._ledger = Ledger(source, RESOLUTION, window_ms, max_bytes)

    def process(self, partition, start, end):
        records = [SimpleNamespace(offset=offset) for offset in range(start, end)]
        contents = contents_of(self._city, np.arange(start, end) * self._partitions + partition)
        self._ledger.add(Fetch([Run(partition, start, end, end - start)], records), contents)
        return self

    def flush(self):
        return [change for _, changes in self._ledger.changes(self._ledger.take()) for change in changes]


def folded(changes, window_ms=DAY_MS, resolution=RESOLUTION):
    counts = Counts({}, "the-changelog", resolution, window_ms)
    for change in changes:
        counts.fold([change])
    return counts


def compacted(changes):
    """What Kafka leaves of a log in the end: each key's last value, where that was written."""
    last = {key: at for at, (key, _) in enumerate(changes)}
    return [(key, value) for at, (key, value) in enumerate(changes) if last[key] == at and value is not None]


def held(counts):
    """The window's hashtag uses by "cell tag", and its posts by place."""
    uses = counts.window.snapshot().uses.to_pylist()
    tags = Counter(f"{cell_name(use['cell'])} {use['tag']}" for use in uses if use["time_ms"] >= counts.window.start_ms)
    places, posts = counts.activity.totals()
    return dict(tags), dict(zip(places, posts.tolist(), strict=True))


def expected(city, posts, start_ms):
    """The same as `held`, straight from the city's first posts."""
    rows = [row for row in range(posts) if city.posts.time_ms[row] >= start_ms]
    cells, hashtags = city.posts.cells(RESOLUTION).tolist(), city.posts.hashtags
    tags = Counter(f"{cell_name(cells[row])} {tag}" for row in rows for tag in hashtags[row])
    return dict(tags), dict(
        Counter(city.catalogue.ids[city.true_place[row]] for row in rows if city.true_place[row] >= 0)
    )
