import csv
import io

import orjson
import pytest
import shapely

from stream.posts.flat import flat_records
from tests.support.cli import records, run
from tests.support.tags import DAY_MS, HOME, Post, batch_of, districts, estimates_of

POSTS = districts(600, hours=48)


def lines_of(posts):
    return "".join(orjson.dumps(record).decode() + "\n" for record in flat_records(batch_of(posts)))


def test_flags_reach_the_estimator_and_repeated_posts_count_once():
    flags = "--window 24h --method hybrid --distance jaccard --no-geography --communities 4 --rank rising --top 3"
    printed = records(run("tags", *flags.split(), "-", stdin=lines_of(POSTS) * 2))
    settings = {"method": "hybrid", "distance": "jaccard", "geography": False, "communities": 4, "top": 3}
    assert printed == estimates_of(POSTS, DAY_MS, rank="rising", **settings).records()


def test_an_area_as_csv(tmp_path):
    area = tmp_path / "area.geojson"
    area.write_text(shapely.to_geojson(shapely.box(HOME[1] - 0.05, 40, HOME[1] + 0.05, 41)))
    result = run("tags", "--area", area, "--format", "csv", "-", stdin=lines_of(POSTS))
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert sum(int(row["posts"]) for row in rows) == sum(post.spot[1] < HOME[1] + 0.05 for post in POSTS)
    assert all(row["top_tags"].split() == [item["tag"] for item in orjson.loads(row["tags"])] for row in rows)
    assert "outside_area" in result.stderr


@pytest.mark.parametrize("by", ["cell", "community"])
def test_geojson_stays_whole_at_the_180th_meridian_and_the_pole(by):
    posts = [Post("#fiji", spot=(-17, 180)), Post("#pole", spot=(90, 0))]
    result = run("tags", "--by", by, "--communities", 2, "--format", "geojson", "-", stdin=lines_of(posts))
    features = orjson.loads(result.stdout)["features"]
    assert len(features) == (14 if by == "cell" else 2)
    for feature in features:
        shape = shapely.geometry.shape(feature["geometry"])
        assert shape.is_valid
        assert shape.area < (0.001 if feature["properties"]["lat"] < 0 else 10)


def test_no_hashtags_is_a_note_and_not_an_error():
    result = run("tags", "-", stdin=lines_of([Post("plain")]))
    assert result.stdout == ""
    assert "no post has a hashtag" in result.stderr


def test_evaluate_prints_every_method_and_writes_a_report(tmp_path):
    report = tmp_path / "report.html"
    result = run("evaluate", "tags", "--min-uses", 10, "--report", report, "-", stdin=lines_of(POSTS))
    rows = [[cell.strip() for cell in line.split("|")] for line in result.stdout.splitlines() if line.startswith("|")]
    mass = {row[1]: row[2] for row in reversed(rows)}
    assert float(mass["default"]) > float(mass["hybrid"]) > float(mass["overall"])
    assert {"own", "radius", "temporal + geography", "jaccard"} < mass.keys()
    page = report.read_text()
    assert page.count("Plotly.newPlot(") >= 6
    assert "d1t1" in page
