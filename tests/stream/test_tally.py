import numpy as np
import pytest

from stream.errors import GeochirpError
from stream.geo.area import Area
from stream.tally import Dropped, Tally
from tests.support.formats import POSTS, lines
from tests.support.reading import read


def test_the_summary_accounts_for_every_row():
    tally = Tally()
    tally.of("places").add("pois.csv", 2)
    tally.add("a.csv", 1200, [Dropped(1, "repost"), *(Dropped(row, "bad_time", "no time") for row in range(2, 6))])
    tally.add("b.csv", 0, [Dropped(row, "bad_time", "nor this") for row in (8, 9)])
    tally.filter("outside_area", 200)
    assert tally.summary().splitlines() == [
        "places: read 2, used 2, filtered 0, rejected 0",
        "posts: read 1,207, used 1,000, filtered 201, rejected 6",
        "  filtered outside_area: 200",
        "  filtered repost: 1",
        "  rejected bad_time: 6 (a.csv row 2, 3, 4, 5, b.csv row 8, ...: no time)",
    ]
    tally.require_usable()


@pytest.mark.parametrize(("lat", "lon", "cause"), [(-73.99, 40.74, "look swapped"), (48.85, 2.35, "another city")])
def test_posts_outside_the_area_are_explained(lat, lon, cause, tmp_path):
    unlocated = [{"id": n, "text": "most tweets have no location"} for n in range(20)]
    _, tally = read(tmp_path, lines([*POSTS, *unlocated]))
    tally.filter("outside_area", len(POSTS))
    with pytest.raises(GeochirpError, match=cause):
        tally.require_usable(Area.around(np.array([lat]), np.array([lon])))
