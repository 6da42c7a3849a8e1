import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from stream.link.links import Links
from stream.places.catalogue import Catalogue, Place
from stream.posts.batch import NO_TIME, PostBatch
from stream.web.activity import RECENT_POSTS, PlaceActivity
from stream.web.visits import MAX_TEXT, Visits, visits_of

PANE = 1000
EPOCH = 1_430_000_000_000
CATALOGUE = Catalogue.of(Place(f"node/{row}", "Café", 45, 5) for row in range(3))


def visits(*posts, text="hello"):
    """Each post is (id, place's row, time)."""
    ids, rows, times = ([post[field] for post in posts] for field in range(3))
    zeros = np.zeros(len(posts))
    batch = PostBatch.of([text] * len(posts), zeros, zeros, ids=list(map(str, ids)), time_ms=np.array(times, np.int64))
    return visits_of(batch, Links(np.array(rows, np.int32), zeros + 0.9, *[zeros] * 7), CATALOGUE)


def move(activity, last_pane):
    end = EPOCH + (last_pane + 1) * PANE
    activity.move_window(end - 4 * PANE, end, end - 8 * PANE)


def answers(activity):
    places, counts = activity.totals()
    found = {place: activity.posts_at(place) for place in CATALOGUE.ids.tolist()}
    assert dict(zip(places, counts, strict=True)) == {place: count for place, (count, _) in found.items() if count}
    return {place: (count, [visit.time_ms for visit in recent]) for place, (count, recent) in found.items()}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.lists(st.tuples(st.integers(-1, 2), st.integers(0, 20 * PANE - 1)), max_size=40), max_size=8))
def test_the_answers_are_those_of_a_plain_count_however_the_posts_arrive(batches):
    activity = PlaceActivity(PANE)
    for step, batch in enumerate(batches):
        activity.add(visits(*((time, row, EPOCH + time) for row, time in batch)))
        move(activity, 2 * step)
    move(activity, 19)

    expected = {}
    for wanted in range(3):
        times = [EPOCH + time for batch in batches for row, time in batch if row == wanted and time >= 16 * PANE]
        expected[f"node/{wanted}"] = (len(times), sorted(times, reverse=True)[:RECENT_POSTS])
    assert answers(activity) == expected


def test_wild_dates_neither_count_nor_crowd_out_real_posts():
    activity = PlaceActivity(PANE)
    move(activity, 3)
    activity.add(visits(("real", 0, EPOCH), ("untimed", 0, NO_TIME), *((n, 0, 2 * EPOCH + n) for n in range(50))))
    assert answers(activity)["node/0"] == (1, [EPOCH])


def test_a_window_that_steps_back_finds_its_posts_again():
    activity = PlaceActivity(PANE)
    activity.add(visits(("a", 1, EPOCH)))
    move(activity, 6)
    assert answers(activity)["node/1"] == (0, [])
    activity.move_window(EPOCH, EPOCH + 4 * PANE, EPOCH - PANE)
    assert answers(activity)["node/1"] == (1, [EPOCH])


def test_visits_survive_the_changelog_with_long_texts_cut():
    made = Visits.concat([visits(("a", 2, EPOCH), ("unlinked", -1, EPOCH), text="é" * 5000), visits(("b", 0, EPOCH))])
    activity = PlaceActivity(PANE)
    move(activity, 0)
    activity.add(Visits.from_bytes(made.take(np.array([0])).to_bytes()))
    (visit,) = activity.posts_at("node/2")[1]
    assert (len(made), visit.id, visit.text, visit.confidence) == (2, "a", "é" * MAX_TEXT, 0.9)
    assert activity.totals()[0] == ["node/2"]
