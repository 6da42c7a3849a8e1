import math
import pickle
import random

import h3
import jsonschema
import pytest

from stream.errors import GeochirpError
from stream.schemas import load_schema
from stream.tags.estimate import estimate
from stream.tags.settings import DISTANCES, METHODS, RANKS, TagSettings
from stream.tags.uses import uses_of
from stream.tags.window import TagWindow
from tests.support.tags import (
    DAY_MS,
    HOME,
    RESOLUTION,
    Post,
    batch_of,
    cell_at,
    districts,
    estimates_of,
    record_of,
    tags_at,
)

AWAY = (HOME[0] + 0.2, HOME[1])


def crowd(text, people, hour=0.0, spot=HOME):
    return [Post(text, hour + person / 1000, f"{text}{spot}{person}", spot) for person in range(people)]


def run(parts, previous=None, **settings):
    window = TagWindow(DAY_MS, RESOLUTION)
    for posts in parts:
        window.add(uses_of(batch_of(posts), RESOLUTION))
    return estimate(window.snapshot(), TagSettings(**settings), previous)


def test_the_order_of_posts_leaves_no_trace():
    posts = districts(hours=72)
    shuffled = random.Random(0).sample(posts, len(posts))
    one, other = run([posts]), run([shuffled[start::7] for start in range(7)])
    assert one.published_records() == other.published_records()
    assert one.community_records() == other.community_records()


def test_records_follow_the_schema_and_survive_pickling():
    estimates = pickle.loads(pickle.dumps(run([districts(300)])))
    validator = jsonschema.Draft202012Validator(load_schema("estimate"))
    for record in estimates.published_records()[::9]:
        validator.validate(record)
        assert all(record[rank] == record_of(estimates, record["cell"], rank)["tags"] for rank in RANKS[1:])
    assert record_of(estimates, cell_at(AWAY)) is None


def test_a_record_says_what_was_seen_in_the_window():
    posts = [Post("#old", 1), Post("#a #b", 30, "x"), Post("#a", 31, "x"), Post("#A", 31.5, "y"), Post("none", 32.25)]
    record = record_of(run([posts]), cell_at(HOME))
    assert (record["posts"], record["users"], record["uses"]) == (3, 2, 4)
    assert [(item["tag"], item["count"], item["users"]) for item in record["tags"]] == [("a", 3, 2), ("b", 1, 1)]
    assert record["window"] == {"start": "2015-04-30T09:00:00Z", "end": "2015-05-01T09:00:00Z"}
    assert record["run"] == "2015-05-01T08:15:00Z"


def test_a_cell_that_falls_silent_drops_out():
    estimates = run([crowd("#gone", 5, 0, AWAY), crowd("#here", 5, 30)])
    assert estimates.cell_names == sorted(h3.grid_disk(cell_at(HOME), 1))


@pytest.mark.parametrize("spot", [HOME, (90, 0), (-90, 123), (0, 180), (-17, -179.9999), (64.7, 10.536199)])
@pytest.mark.parametrize("method", METHODS)
def test_one_cell_anywhere_speaks_for_itself_and_its_borders(spot, method):
    estimates = estimates_of([Post("#only", spot=spot)], method=method)
    assert estimates.cell_names == sorted(h3.grid_disk(cell_at(spot), 1))
    for record in estimates.records():
        [item] = record["tags"]
        assert (item["tag"], item["count"]) == ("only", int(record["cell"] == cell_at(spot)))
        assert 0 < item["p"] <= 1
    [community] = estimates.community_records()
    assert h3.great_circle_distance((community["lat"], community["lon"]), spot) < 1


@pytest.mark.parametrize(("west", "east"), [((0, 179.99), (0, -179.99)), ((89.99, 0), (89.99, 180))])
@pytest.mark.parametrize("distance", DISTANCES)
def test_cells_are_near_across_the_180th_meridian_and_the_pole(west, east, distance):
    posts = crowd("#west", 3, 0, west) + crowd("#east", 3, 0, east) + crowd("#far", 9, 0, HOME)
    estimates = estimates_of(posts, method="radius", communities=2, distance=distance)
    assert tags_at(estimates, west) == ["east"]
    community = estimates.community_by_cell
    assert community[cell_at(west)] == community[cell_at(east)] != community[cell_at(HOME)]


@pytest.mark.parametrize("parts", [[], [[Post("no tags")]], [[Post("#old", 0), Post("no tags", 30)]]])
def test_an_empty_window_gives_no_records(parts):
    estimates = run(parts, {"882a100d21fffff": 3})
    assert estimates.published_records() == estimates.community_records() == []


def test_distinctive_tags_are_neither_common_nor_one_bot():
    bot = [Post("#hiring", minute / 60, "bot") for minute in range(500)]
    posts = crowd("#nyc", 20) + crowd("#highline", 3) + bot + crowd("#nyc", 40, 0, AWAY) + crowd("#zoo", 15, 0, AWAY)
    estimates = estimates_of(posts)
    assert tags_at(estimates, HOME, "distinctive")[0] == "highline"
    assert record_of(estimates, cell_at(HOME), "distinctive")["tags"][0]["score"] == pytest.approx(
        3 * math.log(4), 1e-3
    )
    assert tags_at(estimates, h3.cell_to_latlng(h3.grid_ring(cell_at(AWAY), 1)[0]), "distinctive")[0] == "zoo"


def test_a_bot_without_a_user_id_is_known_by_its_spot():
    people = [Post("#highline", 0, None, (HOME[0] + step / 1e5, HOME[1])) for step in range(3)]
    estimates = estimates_of([*people, *[Post("#hiring", 0, None)] * 50, *crowd("#zoo", 9, 0, AWAY)])
    assert tags_at(estimates, HOME, "distinctive")[0] == "highline"
    assert record_of(estimates, cell_at(HOME))["users"] == 0


@pytest.mark.parametrize("window_ms", [DAY_MS, None])
def test_rising_tags_are_neither_steady_nor_one_bot(window_ms):
    past = crowd("#steady", 30, 1) + crowd("#fading", 55, 2) + crowd("#storm", 1, 3)
    bot = [Post("#hiring", 45 + minute / 60, "bot") for minute in range(40)]
    now = crowd("#steady", 30, 40) + crowd("#fading", 10, 41) + crowd("#storm", 6, 42) + bot
    assert tags_at(estimates_of(past + now, window_ms), HOME, "rising") == ["storm", "hiring"]


def test_a_short_past_does_not_make_everything_rise():
    steady = [Post("#steady", hour / 2, f"u{hour}") for hour in range(60)]
    assert tags_at(estimates_of(steady + crowd("#storm", 5, 29), DAY_MS), HOME, "rising")[0] == "storm"


def test_a_rise_everywhere_reaches_a_quiet_cell():
    posts = crowd("#a", 9, 1, AWAY) + crowd("#storm", 30, 40, AWAY) + crowd("#lunch", 1, 40)
    assert tags_at(estimates_of(posts, DAY_MS), HOME, "rising") == ["storm", "lunch"]


def test_each_community_has_its_own_tags_and_counts_a_user_once():
    posts = districts()
    records = estimates_of(posts, communities=3).community_records()
    assert sorted(record["tags"][0]["tag"] for record in records) == ["d0t1", "d1t1", "d2t1"]
    for record in records:
        own = [post for post in posts if abs(post.spot[1] - record["lon"]) < 0.05]
        assert (record["posts"], record["users"], record["cells"]) == (len(own), len({post.user for post in own}), 37)


def test_ids_last_while_the_traffic_shifts_and_change_nothing_else():
    before = run([districts()], communities=3)
    previous = {record["cell"]: record["community"] + 10 for record in before.records()}
    after, fresh = (run([districts(count=4, seed=5)], known, communities=4) for known in (previous, None))
    assert {cell: after.community_by_cell[cell] for cell in previous} == previous
    assert set(after.community.tolist()) == {10, 11, 12, 13}
    assert [record["tags"] for record in after.records()] == [record["tags"] for record in fresh.records()]


@pytest.mark.parametrize("wrong", [{"method": "best"}, {"top": 0}, {"beta": math.nan}, {"alpha": math.inf}])
def test_bad_settings_are_named(wrong):
    with pytest.raises(GeochirpError, match=next(iter(wrong))):
        TagSettings(**wrong)
