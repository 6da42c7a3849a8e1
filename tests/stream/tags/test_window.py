import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream.tags.timeline import ANCHOR_POSTS
from stream.tags.uses import uses_of
from stream.tags.window import TagWindow
from tests.support.tags import DAY_MS, HOUR_MS, RESOLUTION, START_MS, Post, batch_of

YEAR = 365 * 24


def uses_at(hours, text="#tag"):
    return uses_of(batch_of([Post(text, hour) for hour in hours]), RESOLUTION, now_ms=2**60)


def window_of(*parts):
    window = TagWindow(DAY_MS, RESOLUTION)
    for part in parts:
        window.add(part)
    return window


def end_hour(window):
    return (window.end_ms - START_MS) / HOUR_MS


def held_uses(window):
    window.snapshot()
    return sum(len(table) for tables in window._panes.values() for table in tables)


def state_of(window):
    times = sorted(window.snapshot().uses["time_ms"].to_pylist())
    return window.end_ms, window.watermark_ms, window.keep_from_ms, window.posts_ahead, held_uses(window), times


def steady(posts, start=0, hours=24):
    return np.linspace(start, start + hours, posts, endpoint=False).tolist()


@pytest.mark.parametrize(
    ("hours", "end"),
    [
        pytest.param([5.5], 6, id="one post"),
        pytest.param([0, 100], 101, id="two posts far apart"),
        pytest.param([0, 1, 2, YEAR], 3, id="a tiny feed and a wild date"),
        pytest.param([-45 * YEAR, 0, 1, 2, YEAR], 3, id="wild dates on both sides"),
        pytest.param([*steady(1000), 32], 24, id="a clock in the wrong zone"),
        pytest.param([*steady(1000), *[YEAR] * 10], 24, id="ten with one wild date"),
        pytest.param([*steady(1000), *range(YEAR, 9 * YEAR, YEAR)], 24, id="scattered wild dates"),
        pytest.param([*steady(1000), *steady(30, YEAR, 1)], YEAR + 1, id="a real jump"),
        pytest.param([*steady(20), *steady(5, 100, 1)], 101, id="a real jump in a tiny feed"),
        pytest.param(list(range(0, 720, 72)), 649, id="a post every three days"),
        pytest.param([*range(0, 720, 72), 5 * YEAR], 649, id="a sparse feed and a wild date"),
        pytest.param([*steady(1000, 0, 1), 9.5], 10, id="a straggler that pushes nothing out"),
        pytest.param([*steady(1000), *range(100, 100 + 30 * 48, 48)], 1493, id="a feed that thins out"),
    ],
)
def test_where_the_window_ends(hours, end):
    assert end_hour(window_of(uses_at(hours))) == end


def test_posts_without_hashtags_move_the_window():
    window = window_of(uses_at(steady(50)), uses_at(steady(200, 24, 72), "no tags"))
    assert end_hour(window) == 96
    assert len(window.snapshot().uses) == 0


def test_a_post_held_back_counts_once_the_feed_reaches_it():
    window = window_of(uses_at(steady(500)), uses_at([40], "#early"))
    assert window.posts_ahead == 1
    assert "early" not in window.snapshot().uses["tag"].to_pylist()
    window.add(uses_at(steady(500, 24)))
    assert window.posts_ahead == 0
    assert "early" in window.snapshot().uses["tag"].to_pylist()


def test_a_lagging_partition_can_show_that_a_jump_was_wild():
    window = window_of(uses_at([*steady(20), *[YEAR] * 8]))
    assert end_hour(window) == YEAR + 1
    window.add(uses_at(steady(1000)))
    assert end_hour(window) == 24
    assert len(window.snapshot().uses) == 1020


stretches = st.tuples(st.sampled_from([0, 20, 50, 90, 500, YEAR]), st.sampled_from([1, 3, 40, 300]), st.integers(1, 80))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(stretches, min_size=1, max_size=6), st.randoms(use_true_random=False))
def test_state_depends_only_on_the_set_of_posts(feed, random):
    parts = [uses_at(steady(posts, start, hours)) for start, posts, hours in feed]
    whole = window_of(uses_at([hour for start, posts, hours in feed for hour in steady(posts, start, hours)]))
    random.shuffle(parts)
    window, floors = TagWindow(DAY_MS, RESOLUTION), []
    for part in parts:
        window.add(part)
        floors.append(window.keep_from_ms)
    assert state_of(window) == state_of(whole)
    assert floors == sorted(floors)
    # What a cold worker finds once the older changelog records are gone.
    assert state_of(window_of(*(part for part in parts if part.time_ms.max() >= floors[-1]))) == state_of(whole)


def test_state_stays_bounded_while_wild_dates_pile_up():
    window, held = TagWindow(DAY_MS, RESOLUTION), []
    for day in range(20):
        window.add(uses_at([*steady(1200, 24 * day), YEAR + 100 * day]))
        held.append(held_uses(window))
        assert end_hour(window) == 24 * (day + 1)
    assert max(held) <= 2 * 1200 + 2 * ANCHOR_POSTS


def test_a_snapshot_is_not_changed_by_later_posts_and_can_be_pickled():
    window = window_of(*(uses_at([0.5]) for _ in range(3)))
    snapshot = window.snapshot()
    for _ in range(40):
        window.add(uses_at([0.6]))
        window.snapshot()
    assert len(pickle.loads(pickle.dumps(snapshot)).uses) == 3
    assert len(window.snapshot().uses) == 43
