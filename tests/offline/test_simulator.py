from collections import Counter

import numpy as np

from offline.simulator import CitySettings, simulate
from stream.geo.distance import haversine_m
from tests.support.cli import records, run


def test_a_seed_decides_the_city(tmp_path):
    for folder, seed in (("a", 3), ("b", 3), ("c", 4)):
        run("simulate", "--out", tmp_path / folder, "--seed", seed, "--places", 50, "--posts", 200)
    for name in ("pois.csv", "tips.csv", "posts.jsonl", "labels.csv"):
        a, b, c = ((tmp_path / folder / name).read_bytes() for folder in "abc")
        assert a == b != c
    assert len(records(run("read", tmp_path / "a" / "posts.jsonl"))) == 200


def test_the_city_is_hard_in_the_ways_that_real_ones_are(city):
    posts, places, true_place = city.posts, city.catalogue, city.true_place
    assert 0.15 < city.related.mean() < 0.35
    assert (city.related & (true_place < 0)).any()

    visits = np.sort(np.bincount(true_place[true_place >= 0], minlength=len(places)))
    assert visits[-len(places) // 100 :].sum() > 0.15 * visits.sum()

    untagged = np.flatnonzero((true_place >= 0) & ~city.tagged)
    distances = haversine_m(posts.lat[untagged, None], posts.lon[untagged, None], places.lat, places.lon)
    assert (distances.argmin(axis=1) == true_place[untagged]).mean() < 0.55

    assert Counter(zip(posts.lat, posts.lon, strict=True)).most_common(1)[0][1] > 0.03 * len(posts)
    assert (np.diff(posts.time_ms) >= 0).all()


def test_any_size_and_place_works():
    city = simulate(CitySettings(places=1, users=1, posts=300, days=0.01, lat=-17, lon=180))
    assert (len(city.catalogue), len(city.posts)) == (1, 300)
    assert np.abs(city.posts.lon).max() <= 180
