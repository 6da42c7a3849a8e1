import numpy as np
import orjson
import pytest
import shapely

from stream.errors import GeochirpError
from stream.geo.area import Area
from stream.geo.distance import METRES_PER_DEGREE, haversine_m

RING_WITH_HOLE = shapely.Point(5, 45).buffer(0.1).difference(shapely.Point(5.02, 45).buffer(0.04))
ISLAND = shapely.box(5.15, 44.9, 5.151, 45.1)


def area_of(tmp_path, document, prefix=b""):
    path = tmp_path / "area.geojson"
    path.write_bytes(prefix + orjson.dumps(document))
    return Area.from_geojson(path)


def feature(shape):
    return {"type": "Feature", "properties": None, "geometry": shapely.geometry.mapping(shape)}


@pytest.mark.parametrize(
    "document",
    [
        shapely.geometry.mapping(shapely.MultiPolygon([RING_WITH_HOLE, ISLAND])),
        {"type": "FeatureCollection", "features": [feature(s) for s in (RING_WITH_HOLE, shapely.Point(0, 0), ISLAND)]},
    ],
)
def test_remembered_tiles_agree_with_testing_every_point(tmp_path, document):
    area = area_of(tmp_path, document, prefix="\ufeff".encode())
    rng = np.random.default_rng(0)
    for _ in range(2):
        lat, lon = rng.uniform(44.8, 45.2, 5000), rng.uniform(4.8, 5.2, 5000)
        expected = shapely.intersects_xy(RING_WITH_HOLE.union(ISLAND), lon, lat)
        assert expected.any()
        assert (area.contains(lat, lon) == expected).all()


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"type": "Point", "coordinates": [5, 45]}, "at least one polygon"),
        ({"hello": 1}, "not a GeoJSON area"),
        (shapely.geometry.mapping(shapely.box(500_000, 4e6, 510_000, 4.1e6)), "in degrees"),
    ],
)
def test_an_unusable_area_is_refused_with_its_cause(tmp_path, document, cause):
    with pytest.raises(GeochirpError, match=cause):
        area_of(tmp_path, document)


@pytest.mark.parametrize(("lat", "lon"), [(45, 5), (-17, 179.999), (0.001, -0.001), (69.6, 18.9), (78.2, 15.6)])
def test_a_catalogue_covers_the_ground_near_its_places(lat, lon):
    area = Area.from_arrays(Area.around(np.array([lat]), np.array([lon])).to_arrays())
    rng = np.random.default_rng(1)
    lats = lat + rng.uniform(-0.1, 0.1, 20_000)
    lons = (lon + rng.uniform(-0.1, 0.1, 20_000) / np.cos(np.radians(lat)) + 180) % 360 - 180
    distance_m, inside = haversine_m(lat, lon, lats, lons), area.contains(lats, lons)
    assert inside[distance_m < 1000].all()
    assert not inside[distance_m > 6000].any()


def test_a_large_place_covers_its_extent():
    edge = np.array([45 + 7000 / METRES_PER_DEGREE]), np.array([5.0])
    assert not Area.around(np.array([45.0]), np.array([5.0])).contains(*edge)[0]
    assert Area.around(np.array([45.0]), np.array([5.0]), np.array([7000.0])).contains(*edge)[0]
