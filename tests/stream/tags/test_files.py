import numpy as np
import pytest

from stream.errors import GeochirpError
from stream.posts.batch import NO_TIME
from stream.tags.files import estimate_posts
from stream.tags.settings import TagSettings
from stream.tally import Tally
from tests.support.tags import (
    DAY_MS,
    HOME,
    HOUR_MS,
    RESOLUTION,
    Post,
    batch_of,
    cell_at,
    districts,
    estimates_of,
    record_of,
)


def runs(batch, window_ms=None, every_ms=None, tally=None):
    return list(estimate_posts([batch], RESOLUTION, TagSettings(), window_ms, every_ms, tally))


def test_a_series_has_half_open_windows_and_skips_silence_and_wild_dates():
    tally = Tally()
    hours = [0, 11.9, 12, 23.9, 24, 240, 241, 242, 243, 9000, 9e6]
    series = runs(batch_of([Post("#a", hour) for hour in hours]), DAY_MS, 12 * HOUR_MS, tally)
    assert [(each.window["end"][5:13], each.uses.sum()) for each in series] == [
        ("04-30T12", 2), ("05-01T00", 4), ("05-01T12", 3), ("05-02T00", 1), ("05-10T12", 4),
    ]  # fmt: skip
    assert tally.notes == ["in no window: 1 dated in the future", "in no window: 1 dated far ahead of all the others"]


def test_the_last_of_a_series_is_the_last_window():
    posts = districts(900, hours=72)
    last, alone = runs(batch_of(posts), DAY_MS, DAY_MS)[-1], estimates_of(posts, DAY_MS)
    assert last.window == alone.window
    for rank in ("likely", "rising"):
        assert [record["tags"] for record in last.records(rank)] == [record["tags"] for record in alone.records(rank)]


def test_without_a_window_every_post_counts():
    batch = batch_of([Post("#a", 0), Post("#a", 9e6), Post("#a")])
    batch.time_ms[2] = NO_TIME
    assert record_of(runs(batch)[0], cell_at(HOME))["uses"] == 3


@pytest.mark.parametrize("prefix", ["", "post-"])
def test_posts_without_times_give_the_same_in_any_order(prefix):
    batch = batch_of(districts(400))
    batch.time_ms[:] = NO_TIME
    batch.ids[:] = [prefix + post_id for post_id in batch.ids]
    [forward], [backward] = runs(batch), runs(batch.take(np.arange(400)[::-1]))
    assert (forward.window, forward.run) == (None, "all")
    assert forward.published_records() == backward.published_records()
    with pytest.raises(GeochirpError, match="have no time"):
        runs(batch, DAY_MS)


def test_a_series_needs_a_window_and_an_end():
    batch = batch_of([Post("#a", hour) for hour in range(48)])
    with pytest.raises(GeochirpError, match="needs --window"):
        runs(batch, None, DAY_MS)
    with pytest.raises(GeochirpError, match="over 10,000 windows"):
        runs(batch, DAY_MS, 1000)
