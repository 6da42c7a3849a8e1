import csv
from datetime import timedelta

import jsonschema
import msgspec
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import geochirp
from stream.link.annotation import Annotation
from stream.schemas import load_schema
from tests.support.cli import records, run


@pytest.fixture(scope="module")
def posts(city_dir):
    return [orjson.loads(line) for line in (city_dir / "posts.jsonl").read_bytes().splitlines()]


@pytest.fixture(scope="module")
def printed(city_dir, model_dir):
    return records(run("annotate", "--model", model_dir, city_dir / "posts.jsonl"))


@pytest.fixture(scope="module")
def model(model_dir):
    return geochirp.load_model(model_dir)


def test_records_follow_their_published_schemas(posts, printed):
    assert load_schema("annotation")["$defs"] == msgspec.json.schema(Annotation)["$defs"]
    for name, sample in (("post", posts), ("annotation", printed)):
        jsonschema.validate(sample[:300], {"type": "array", "items": load_schema(name) | {"$id": f"urn:{name}"}})
    linked = next(record for record in printed if record["poi"])
    assert linked["candidates"][0]["id"] == linked["poi"]["id"]


def test_the_api_gives_what_the_command_prints_for_any_number_of_posts(model, posts, printed):
    assert model.annotate(posts * 2, keep_filtered=False) == printed * 2
    assert model.annotate(iter(posts[:1])) == printed[:1]
    assert model.annotate([]) == []


def test_tables_come_back_as_tables(model, posts):
    expected = model.annotate(posts[:500])
    frame = pd.DataFrame(posts[:500], index=range(1000, 1500)).rename(columns={"text": "Words"})
    frame["created_at"] = pd.to_datetime(frame["created_at"])
    annotated = model.annotate(frame, columns={"text": "Words"})
    assert annotated.index.equals(frame.index)
    table = model.annotate(pa.Table.from_pylist(posts[:500]))
    for name in ("id", "created_at", "poi", "candidates", "hashtags"):
        assert annotated[name].tolist() == table[name].to_pylist() == [record[name] for record in expected]


def test_every_input_keeps_a_row_with_its_reason(model, model_dir, posts):
    good = posts[0]
    rows = [good, good | {"id": "far", "lat": -30.0}, good | {"id": "bad", "lat": "north"}, {"id": "x", "text": "hi"}]
    reasons = [None, "outside_area", "bad_coordinates", "no_location"]
    text = "".join(orjson.dumps(row).decode() + "\n" for row in rows)
    kept = records(run("annotate", "--model", model_dir, "--keep-filtered", "-", stdin=text))
    for results in (kept, model.annotate(rows)):
        assert [(row["id"], row.get("filtered")) for row in results] == [
            (row["id"], reason) for row, reason in zip(rows, reasons, strict=True)
        ]
    assert [row["row"] for row in kept[1:]] == [2, 3, 4]
    assert model.annotate(rows * 3000)[-1]["row"] == 11_999


def test_other_formats_hold_the_same_links(city_dir, model_dir, printed, tmp_path):
    for name in ("out.csv", "out.parquet", "out.geojson"):
        run("annotate", "--model", model_dir, "-o", tmp_path / name, city_dir / "posts.jsonl")
    places = [record["poi"] for record in printed]
    assert pq.read_table(tmp_path / "out.parquet")["poi"].to_pylist() == places
    features = orjson.loads((tmp_path / "out.geojson").read_bytes())["features"]
    assert [feature["properties"] for feature in features] == printed
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["poi_id"] for row in csv.DictReader(file)] == [place["id"] if place else "" for place in places]


def test_posts_from_another_city_fail_with_the_cause_and_keep_the_old_output(model_dir, tmp_path):
    (tmp_path / "out.jsonl").write_text("earlier")
    post = '{"lat": 51.5, "lon": -0.12, "text": "hello"}'
    result = run("annotate", "--model", model_dir, "-o", tmp_path / "out.jsonl", "-", stdin=post, check=False)
    assert result.returncode == 1
    assert "another city" in result.stderr.splitlines()[-1]
    assert (tmp_path / "out.jsonl").read_text() == "earlier"


def test_a_missing_model_is_one_line(tmp_path):
    result = run("annotate", "--model", tmp_path, "-", stdin="", check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "geochirp train" in result.stderr


def test_the_api_estimates_tags_as_the_command_does(city_dir, posts):
    printed = records(run("tags", "--window", "24h", "--top", 5, city_dir / "posts.jsonl"))
    assert printed
    assert geochirp.estimate_tags(posts, window=timedelta(hours=24), top=5) == printed
    frame = geochirp.estimate_tags(pd.DataFrame(posts), window=timedelta(hours=24), top=5)
    assert frame["tags"].tolist() == [record["tags"] for record in printed]
    with pytest.raises(geochirp.GeochirpError, match="post 1"):
        geochirp.estimate_tags([posts[0], posts[1] | {"lat": 400}])
