import asyncio
import json

import numpy as np

from stream.geo.outline import cell_outline
from stream.web.boxes import Box
from stream.web.feed import MAX_WAITING_BYTES, Subscription, Wanted


def read(subscription):
    """The posts that a client would be sent, and how many it would be told were skipped."""
    events = asyncio.run(subscription.next_events()).decode().split("\n\n")[:-1]
    skipped = sum(json.loads(event.split("data: ")[1])["posts"] for event in events if event.startswith("event: "))
    return [event.removeprefix("data: ") for event in events if event.startswith("data: ")], skipped


def test_a_rate_keeps_the_newest_and_counts_the_rest():
    subscription = Subscription(Wanted(), rate=8)
    subscription.offer([b"1", b"2", b"3", b"4", b"5"], skipped=10, elapsed_s=0.25)
    assert read(subscription) == (["4", "5"], 13)


def test_a_client_that_does_not_read_costs_bounded_memory_and_is_told_what_it_missed():
    subscription = Subscription(Wanted(), rate=10_000)
    for _ in range(100):
        subscription.offer([b"x" * 1000] * 1000, skipped=0, elapsed_s=0.25)
    posts, skipped = read(subscription)
    assert len(posts) * 1000 < 1.5 * MAX_WAITING_BYTES
    assert len(posts) + skipped == 100_000


def test_boxes_and_outlines_cross_the_180th_meridian():
    assert Box.of("170,-20,-170,0").holds(np.full(3, -10), np.array([175, -175, 0])).tolist() == [True, True, False]
    longitudes = [lon for lon, _ in cell_outline("837eb5fffffffff")]
    assert max(map(abs, longitudes)) > 180
    assert max(longitudes) - min(longitudes) < 3
