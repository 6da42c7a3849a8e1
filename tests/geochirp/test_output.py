import csv
import gzip
import json

import pyarrow.parquet as pq
import pytest

from geochirp.output import FORMATS, open_writer
from stream.errors import GeochirpError

SCHEMA = {"lat": float, "lon": float, "text": str, "ok": bool, "tags": [str], "poi": {"id": str}, "extra": dict}
RECORDS = [
    {"lat": 1.5, "lon": -2.5, "text": 'a, "b"\nc é', "ok": True, "tags": ["x", "y"], "poi": {"id": "p"},
     "extra": {"n": 1}},
    {"lat": None, "lon": None, "text": None, "ok": False, "tags": [], "poi": None, "extra": {}},
]  # fmt: skip


def write(path, records=RECORDS):
    with open_writer(path, None, SCHEMA) as writer:
        writer.write(records[:1])
        writer.write([])
        writer.write_lines([json.dumps(record).encode() for record in records[1:]])
    return path


def csv_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_json_lines_may_be_compressed(tmp_path):
    assert list(map(json.loads, gzip.decompress(write(tmp_path / "a.jsonl.gz").read_bytes()).splitlines())) == RECORDS


def test_csv_has_a_column_for_each_nested_field(tmp_path):
    assert csv_rows(write(tmp_path / "a.csv")) == [
        ["lat", "lon", "text", "ok", "tags", "poi_id", "extra"],
        ["1.5", "-2.5", 'a, "b"\nc é', "true", "x y", "p", '{"n":1}'],
        ["", "", "", "false", "", "", "{}"],
    ]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@name", "\t=1", "\r=1", " =1", "＝1"])
def test_csv_keeps_formulas_as_text(text, tmp_path):
    row = csv_rows(write(tmp_path / "a.csv", [RECORDS[0] | {"text": text, "poi": {"id": text}}]))[1]
    assert row[2] == row[5] == f"'{text}"


def test_parquet_keeps_lists_and_structs(tmp_path):
    rows = pq.read_table(write(tmp_path / "a.parquet")).to_pylist()
    assert [row | {"extra": json.loads(row["extra"])} for row in rows] == RECORDS


def test_geojson_is_longitude_first(tmp_path):
    features = json.loads(write(tmp_path / "a.geojson").read_bytes())["features"]
    assert [feature["geometry"] for feature in features] == [{"type": "Point", "coordinates": [-2.5, 1.5]}, None]
    assert [feature["properties"] for feature in features] == RECORDS


def test_files_without_records_are_still_valid(tmp_path):
    assert json.loads(write(tmp_path / "a.geojson", []).read_bytes())["features"] == []
    assert pq.read_table(write(tmp_path / "a.parquet", [])).column_names == list(SCHEMA)
    assert len(csv_rows(write(tmp_path / "a.csv", []))) == 1


@pytest.mark.parametrize("name", FORMATS)
def test_a_failed_run_leaves_the_old_file(name, tmp_path):
    path = tmp_path / "out"
    path.write_text("old")
    with pytest.raises(GeochirpError), open_writer(path, name, SCHEMA) as writer:
        writer.write(RECORDS)
        raise GeochirpError("stop")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
