"""Small made-up feeds for the hashtag tests."""

from typing import NamedTuple

import h3
import numpy as np

from stream.posts.batch import PostBatch
from stream.tags.counts import UseLog
from stream.tags.files import estimate_posts, read_whole
from stream.tags.settings import TagSettings
from stream.tally import Tally

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS
START_MS = 1_430_352_000_000  # 2015-04-30T00:00:00Z
RESOLUTION = 8
HOME = (40.74, -73.99)


class Post(NamedTuple):
    text: str
    hour: float = 0
    user: str | None = "someone"
    spot: tuple[float, float] = HOME


def batch_of(posts):
    lat, lon = np.array([post.spot for post in posts]).reshape(-1, 2).T
    time_ms = np.array([START_MS + round(post.hour * HOUR_MS) for post in posts], np.int64)
    return PostBatch.of(
        [post.text for post in posts], lat, lon, user_ids=[post.user for post in posts], time_ms=time_ms
    )


def cell_at(spot):
    return h3.latlng_to_cell(*spot, RESOLUTION)


def estimates_of(posts, window_ms=None, **settings):
    [estimates] = estimate_posts([batch_of(posts)], RESOLUTION, TagSettings(**settings), window_ms)
    return estimates


def record_of(estimates, cell, rank=None):
    return next((record for record in estimates.records(rank) if record["cell"] == cell), None)


def tags_at(estimates, spot, rank="likely"):
    return [item["tag"] for item in record_of(estimates, cell_at(spot), rank)["tags"]]


def log_of(posts):
    return UseLog.of(read_whole([batch_of(posts)], RESOLUTION, Tally()))[0]


def districts(posts=1500, count=3, seed=0, hours=24):
    """Districts of 19 cells, 8 km apart. A post has a tag of its district, of its cell, of everywhere, or a new one."""
    random = np.random.default_rng(seed)
    spots = [
        [h3.cell_to_latlng(cell) for cell in sorted(h3.grid_disk(cell_at((HOME[0], HOME[1] + district / 10)), 2))]
        for district in range(count)
    ]
    made = []
    for number in range(posts):
        district, cell, rank = random.integers(count), random.integers(19), random.geometric(0.4)
        kinds = [f"d{district}t{rank}", f"d{district}c{cell}", f"all{rank}", f"once{number}"]
        text = " ".join(f"#{tag}" for tag in random.choice(kinds, random.integers(1, 3), p=[0.35, 0.2, 0.25, 0.2]))
        made.append(Post(text, random.uniform(0, hours), f"u{random.integers(400)}", spots[district][cell]))
    return made
