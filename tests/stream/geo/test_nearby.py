"""`nearest_places` against a search of every place."""

import numpy as np
import pytest

from offline.link.tiling import tile_catalogue
from stream.geo.distance import EARTH_RADIUS_M, haversine_m
from stream.geo.nearby import REACH_M, earth_centred, nearest_places
from stream.link.tables import frozen
from stream.places.catalogue import Catalogue, Place

CENTRES = {"city": (48.2, 16.4), "north pole": (90, 0), "south pole": (-89.999, 70), "180th meridian": (-16.8, 180)}


def scatter(rng, centre, spread_m, count):
    x, y, z = earth_centred(*np.array(centre, float)[:, None]) + rng.normal(0, spread_m, (3, count))
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def tiled(lat, lon):
    tiling = tile_catalogue(Catalogue.of(Place(str(row), "", lat[row], lon[row]) for row in range(len(lat))))
    return tiling.catalogue, frozen(tiling.tiles)


@pytest.mark.parametrize("centre", CENTRES)
@pytest.mark.parametrize(
    ("places", "spread_m", "count"), [(1, 100, 5), (30, 400, 50), (3000, 300, 24), (3000, 1500, 300)]
)
def test_it_agrees_with_brute_force(centre, places, spread_m, count):
    rng = np.random.default_rng(places)
    catalogue, tiles = tiled(*scatter(rng, CENTRES[centre], spread_m, places))
    lat, lon = scatter(rng, CENTRES[centre], 1.3 * spread_m, 100)
    starts, rows, distance_m = nearest_places(tiles, lat, lon, count)
    assert len(rows) > 50
    for point in range(len(lat)):
        to_all = haversine_m(np.full(places, lat[point]), np.full(places, lon[point]), catalogue.lat, catalogue.lon)
        expected = [row for row in np.argsort(to_all)[:count] if to_all[row] <= REACH_M]
        found = slice(starts[point], starts[point + 1])
        assert rows[found].tolist() == expected
        np.testing.assert_allclose(distance_m[found], to_all[expected], atol=0.01)


def test_a_point_out_of_reach_finds_nothing():
    _, tiles = tiled(np.zeros(1), np.zeros(1))
    lat = np.degrees(np.array([REACH_M - 1, REACH_M + 1, 5e6]) / EARTH_RADIUS_M)
    assert nearest_places(tiles, lat, np.zeros(3), 3)[0].tolist() == [0, 1, 1, 1]


def test_thousands_of_places_at_one_point_fill_the_list():
    _, tiles = tiled(np.ones(9000), np.ones(9000))
    _, rows, distance_m = nearest_places(tiles, np.ones(1), np.ones(1), 300)
    assert (len(set(rows.tolist())), distance_m.max()) == (300, 0)
