import pytest
import shapely

from stream.errors import GeochirpError
from stream.files.options import ReadOptions
from stream.places.read import read_catalogue, read_tips
from stream.posts.labels import Label, read_labels
from stream.tally import Tally
from tests.support import formats
from tests.support.formats import CATALOGUES, PLACES


@pytest.fixture
def file(tmp_path):
    def write(data):
        path = tmp_path / "input"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return write


def read(path):
    tally = Tally()
    return read_catalogue(path, ReadOptions(), tally), tally.of("places")


def node(number, **tags):
    return {"type": "node", "id": number, "lat": 1.0, "lon": 2.0, "tags": {"name": f"Place {number}"} | tags}


@pytest.mark.parametrize("name", CATALOGUES)
def test_every_format_gives_the_same_catalogue(name, file):
    catalogue, _ = read(file(CATALOGUES[name]()))
    order = [catalogue.row_of[key] for key in (["node/1", "way/1"] if name == "overpass" else ["1", "2"])]
    columns = {"name": catalogue.names, "category": catalogue.categories, "twitter": catalogue.handles}
    assert len(catalogue) == 2
    for place, row in zip(PLACES, order, strict=True):
        assert {key: column[row] for key, column in columns.items()}.items() <= place.items()
        assert (catalogue.lat[row], catalogue.lon[row]) == pytest.approx((place["lat"], place["lon"]), abs=1e-7)
        assert catalogue.aliases[row] == ""


def test_row_order_does_not_matter_even_with_repeats_and_missing_ids(file):
    rows = [*PLACES, PLACES[0] | {"name": "Twin"}, PLACES[1] | {"id": ""}]
    (forward, tally), (backward, _) = read(file(formats.table(rows))), read(file(formats.table(rows[::-1])))
    assert all((array == backward.to_arrays()[name]).all() for name, array in forward.to_arrays().items())
    assert (len(forward), tally.filtered) == (3, {"repeated_id": 1})


def test_a_polygon_is_a_place_with_an_extent(file):
    square = {"type": "Polygon", "coordinates": [[[10, 60], [10.002, 60], [10.002, 60.001], [10, 60.001], [10, 60]]]}
    tags = {"@type": "way", "@id": 5, "name": "Park", "leisure": "park"}
    catalogue, _ = read(file(formats.collection([{"type": "Feature", "geometry": square, "properties": tags}])))
    assert (catalogue.ids[0], catalogue.lat[0], catalogue.lon[0]) == (
        "way/5",
        pytest.approx(60.0005),
        pytest.approx(10.001),
    )
    assert catalogue.radius_m[0] == pytest.approx(62.7, abs=0.1)  # a circle as large as a square of 111 m


@pytest.mark.parametrize("settings", [{}, {"byte_order": 0, "flavor": "iso"}, {"include_srid": True}])
def test_wkb_of_every_flavour(settings, file):
    parts = "MULTIPOLYGON Z (((1 1 9, 3 1 9, 3 3 9, 1 3 9, 1 1 9))), LINESTRING Z (1 1 9, 2 2 9), POINT Z (1 1 9)"
    shape = shapely.set_srid(shapely.from_wkt(f"GEOMETRYCOLLECTION Z ({parts})"), 4326)
    catalogue, _ = read(file(formats.parquet([{"name": "Park", "geometry": shapely.to_wkb(shape, **settings)}])))
    assert (catalogue.lat[0], catalogue.lon[0]) == (2, 2)


def test_roads_routes_boundaries_and_closed_places_are_counted_and_skipped(file):
    elements = [
        node(1, amenity="cafe", alt_name="Zoë's;The Corner", short_name="CZ"),
        node(2, leisure="park", boundary="protected_area"),
        node(3, highway="pedestrian", place="square"),
        node(4, railway="station"),
        node(5, highway="residential"),
        node(6, route="bus"),
        node(7, boundary="administrative"),
        node(8, place="suburb"),
        node(9, railway="subway"),
        node(10, **{"disused:amenity": "bar"}),
        node(11, name=""),
        {"type": "way", "id": 12, "center": {}, "nodes": [98, 99], "tags": {"name": "Kiosk"}},
        {"type": "way", "id": 1, "center": {"lat": 3, "lon": 4}, "tags": {"name": "Hall", "building": "yes"}},
    ]
    catalogue, tally = read(file(formats.overpass(elements)))
    assert set(catalogue.row_of) == {"node/1", "node/2", "node/3", "node/4", "way/1"}
    assert catalogue.aliases[catalogue.row_of["node/1"]] == "Zoë's\nThe Corner\nCZ"
    assert tally.filtered == {"not_a_venue": 5, "closed": 1, "unnamed": 1, "no_position": 1}


def test_closed_and_unplaced_rows_of_overture_and_foursquare_are_skipped(file):
    first, second = map(formats.overture, PLACES)
    first["names"]["rules"][0]["value"] = "Zoë"
    catalogue, tally = read(file(formats.parquet([first, second | {"operating_status": "permanently_closed"}])))
    assert (catalogue.aliases.tolist(), tally.filtered) == (["Zoë"], {"closed": 1})
    place = formats.foursquare(PLACES[0])
    _, tally = read(file(formats.parquet([place, place | {"date_closed": "2020-01-01"}, place | {"latitude": None}])))
    assert tally.filtered == {"closed": 1, "no_position": 1}


def test_a_query_that_failed_midway_is_refused(file):
    with pytest.raises(GeochirpError, match=r"Overpass query failed.*timed out"):
        read(file(formats.overpass([node(1)], remark="runtime error: Query timed out")))


def test_thousands_are_told_from_decimals_by_the_latitude(file):
    rows = ["a;1.5;2;1,200", "b;1,5;2;1.200", "c;1.5;2;1.200", "d;1,5;2;1,200", "e;1.5;2;1 200"]
    catalogue, _ = read(file("id;lat;lon;popularity;name\n" + "".join(f"{row};Hall\n" for row in rows)))
    assert catalogue.popularity.tolist() == pytest.approx([1200, 1200, 1.2, 1.2, 1200])


def test_tips_are_matched_to_the_catalogue(file):
    catalogue, _ = read(file(CATALOGUES["csv"]()))
    tally = Tally()
    rows, texts = read_tips(file("Venue ID;Tip\n2;Nuts, bolts\n9;Lost\n1;\n1;Good"), catalogue, ReadOptions(), tally)
    assert (rows.tolist(), texts) == ([0, 1], ["Good", "Nuts, bolts"])
    assert tally.of("tips").filtered == {"unknown_place": 1, "empty": 1}
    with pytest.raises(GeochirpError, match=r"no usable tips.*not in the catalogue"):
        read_tips(file("poi_id,text\n9,Lost"), catalogue, ReadOptions(), Tally())


def test_labels(file):
    labels = read_labels(file("id,related,poi_ids,tagged\n1,1,p1 p2,TRUE\n2,0,,0\n3,1,,\n"))
    assert labels == {"1": Label({"p1", "p2"}, True, True), "2": Label(set(), False, False), "3": Label(set(), True)}
    assert read_labels(file('{"id": 1, "poi_id": 7}')) == {"1": Label({"7"}, True)}
    with pytest.raises(GeochirpError, match="row 3: post '1' already has a different label"):
        read_labels(file("id,poi_id\n1,p1\n1,p2\n"))
