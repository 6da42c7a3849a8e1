import numpy as np
import pytest

from stream.errors import GeochirpError
from stream.posts.batch import NO_TIME
from stream.tags.uses import Uses, uses_of
from tests.support.tags import HOUR_MS, RESOLUTION, START_MS, Post, batch_of

POSTS = [Post("#a #B #a", 0), Post("nothing", 1), Post("#東京", 2, None), Post("#c #d #e", 3, "other", (10, 20))]


def rows_of(uses):
    tags, places = iter(uses.tags), zip(uses.cells.tolist(), uses.voices.tolist(), strict=True)
    return [
        (origin, time_ms, [next(tags) for _ in range(count)], next(places) if count else None)
        for origin, time_ms, count in zip(uses.origins, uses.time_ms, uses.tag_counts, strict=True)
    ]


def test_every_post_has_a_row_with_its_distinct_tags():
    assert [row[2] for row in rows_of(uses_of(batch_of(POSTS), RESOLUTION))] == [["a", "b"], [], ["東京"], list("cde")]


def test_rows_survive_bytes_taking_and_joining():
    uses = uses_of(batch_of(POSTS), RESOLUTION).with_origins([7, 8, 9, 2**40])
    rows = rows_of(uses)
    assert rows_of(Uses.from_bytes(uses.to_bytes())) == rows
    assert rows_of(uses.take(np.array([3, 1, 0]))) == [rows[3], rows[1], rows[0]]
    assert rows_of(Uses.concat([uses.where(uses.origins < 9), Uses.concat([]), uses.where(uses.origins >= 9)])) == rows


def test_a_post_vaguer_than_a_cell_keeps_only_its_time():
    batch = batch_of([Post("#city"), Post("#venue")])
    batch.extent_m[:] = 20_000, 100
    assert uses_of(batch, 8).tag_counts.tolist() == [0, 1]
    assert uses_of(batch, 3).tag_counts.tolist() == [1, 1]


def test_posts_from_the_future_or_with_no_time_get_no_row():
    batch = batch_of([Post("#now", 0), Post("#fastclock", 0.9), Post("#future", 1.1), Post("#never")])
    batch.time_ms[3] = NO_TIME
    assert uses_of(batch, RESOLUTION, now_ms=START_MS).tags == ["now", "fastclock"]
    assert len(uses_of(batch, RESOLUTION, now_ms=START_MS + HOUR_MS)) == 3


def test_damaged_or_newer_bytes_are_refused():
    data = uses_of(batch_of(POSTS), RESOLUTION).to_bytes()
    with pytest.raises(GeochirpError, match="format 2"):
        Uses.from_bytes(b"\x02" + data[1:])
    for length in range(len(data)):
        with pytest.raises(GeochirpError, match="damaged"):
            Uses.from_bytes(data[:length])
