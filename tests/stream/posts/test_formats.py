import bz2
import gzip
import json
import lzma
import random
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import orjson
import pyarrow as pa
import pytest

from stream.errors import GeochirpError
from stream.files import source
from stream.posts.decode import decode_objects, decode_records, decode_table
from stream.posts.flat import flat_records
from tests.support import formats
from tests.support.formats import FORMATS, POSTS
from tests.support.reading import read

POST = POSTS[0]
COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, lambda data: pa.compress(data, "zstd", asbytes=True)]


def decode(*values, **settings):
    return decode_records([v if v is None or isinstance(v, bytes) else orjson.dumps(v) for v in values], **settings)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_posts(name, tmp_path):
    posts, tally = read(tmp_path, FORMATS[name](POSTS))
    assert posts == POSTS
    assert tally.read == tally.used == len(POSTS)


@pytest.mark.parametrize("name", FORMATS)
def test_records_may_straddle_chunks(name, tmp_path, monkeypatch):
    many = [post | {"id": str(n)} for n, post in enumerate(POSTS * 40)]
    monkeypatch.setattr(source, "CHUNK_BYTES", 1001)
    assert read(tmp_path, FORMATS[name](many))[0] == many


@pytest.mark.parametrize("compress", COMPRESSORS)
@pytest.mark.parametrize("name", ["flat", "csv", "parquet"])
def test_compressed_files_are_read_and_cut_ones_refused(name, compress, tmp_path):
    data = compress(FORMATS[name](POSTS))
    assert read(tmp_path, data)[0] == POSTS
    with pytest.raises(GeochirpError, match="damaged or cut off"):
        read(tmp_path, data[:-20])


def test_formats_mix_freely_on_a_topic():
    shapes = [dict, formats.v1, formats.gnip, formats.twarc_flat, formats.feature]
    values = [shape(post) for shape, post in zip(shapes, POSTS, strict=True)]
    decoded = decode(*values[:2], b"junk", formats.v2_response(list(map(formats.v2, POSTS))), None, *values[2:])
    assert flat_records(decoded.posts) == [*POSTS[:2], *POSTS, *POSTS[2:]]
    assert decoded.posts.origins.tolist() == [0, 1, 3, 3, 3, 3, 3, 5, 6, 7]
    assert [(row.origin, row.reason) for row in decoded.dropped] == [(2, "bad_json"), (4, "empty")]
    assert flat_records(decode_objects(values).posts) == POSTS


def test_derived_ids_are_the_same_in_every_format_and_are_not_dropped_as_repeats(tmp_path):
    nameless = [{name: value for name, value in post.items() if name != "id"} for post in [*POSTS, POST]]
    ids = {
        tuple(post["id"] for post in read(tmp_path, FORMATS[name](nameless))[0])
        for name in ("flat", "csv", "parquet", "geojson")
    }
    (only,) = ids
    assert (len(only), len(set(only))) == (6, 5)
    assert decode(nameless[0], fallback_time_ms=np.array([5])).posts.ids == [only[0]]


def test_only_coordinates_and_text_are_needed_and_the_kafka_time_fills_in():
    posts = decode(None, {"lat": 1, "lon": 2, "text": None}, POST, fallback_time_ms=np.array([7, 8, 9])).posts
    assert (posts.texts[0], posts.user_ids[0], posts.time_ms.tolist()) == ("", None, [8, 1_430_388_191_000])


def test_a_place_serves_only_where_there_is_no_point():
    venue = {"name": "Ember Park", "place_type": "poi", "bounding_box": {"coordinates": [[[-73.9, 40.7]] * 4]}}
    pointless = formats.v1(POST) | {"geo": None, "coordinates": None}
    posts = decode(
        formats.v1(POST) | {"place": venue},
        pointless | {"place": venue},
        pointless,
        formats.v1(POST) | {"geo": None, "coordinates": {"coordinates": [0, 0]}},
        formats.v2_response(formats.v2(POST) | {"geo": {"place_id": "c1"}}),
        formats.gnip(POST) | {"geo": None},
        formats.v2(POST) | {"geo": {"geo": {"bbox": [177, -19, -179, -16]}}},
    ).posts
    assert posts.place_names == ["Ember Park"] * 2 + [None] * 5
    assert posts.lon.tolist() == [POST["lon"], -73.9, -73.97, -73.97, -73.97, -73.97, 179]
    assert posts.extent_m == pytest.approx([0, 1, 12_213, 12_213, 12_213, 12_213, 270_000], rel=0.01)
    assert flat_records(decode(*flat_records(posts)).posts) == flat_records(posts)


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (formats.v1(POST) | {"retweeted_status": {"id": 1}}, "repost"),
        (formats.v2(POST) | {"referenced_tweets": [{"type": "retweeted"}]}, "repost"),
        (formats.v2(POST) | {"referenced_posts": [{"type": "reposted"}]}, "repost"),
        (formats.gnip(POST) | {"verb": "share"}, "repost"),
        (formats.twarc_row(POST) | {"referenced_tweets.retweeted.id": "1"}, "repost"),
        (POST | {"is_retweet": "TRUE"}, "repost"),
        ({"delete": {"status": {"id": 1}}}, "notice"),
        ({"limit": {"track": 9}}, "notice"),
        ({"meta": {"result_count": 0}}, "notice"),
        ({"data": [{"start": "2021-10-16", "tweet_count": 3}]}, "counts"),
        (b"\r\n", "empty"),
        (POST | {"lat": 0, "lon": 0}, "no_location"),
        (POST | {"lat": None, "lon": ""}, "no_location"),
        ({"id": "1", "text": "nowhere"}, "no_location"),
        ({"data": formats.v2(POST) | {"geo": {"place_id": "unresolved"}}, "errors": [{}]}, "no_location"),
    ],
)
def test_sound_records_that_are_not_for_us_are_filtered(value, reason):
    decoded = decode(value)
    assert (len(decoded.posts), decoded.filtered, decoded.rejected) == (0, [(0, reason)], [])


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (orjson.dumps(POST)[:-9], "bad_json"),
        (b'{"lat": 1, "lon": 2, "text": "\xe9"}', "bad_json"),
        (b"12", "not_a_post"),
        ({}, "not_a_post"),
        ({"lat": 1, "lon": 2}, "not_a_post"),
        (POST | {"lat": 139.7, "lon": 35.6}, "swapped_coordinates"),
        (POST | {"lat": "north"}, "bad_coordinates"),
        (POST | {"lat": True}, "bad_coordinates"),
        (POST | {"lon": 500}, "bad_coordinates"),
        ({"text": "in which order?", "coordinates": [1, 2]}, "bad_coordinates"),
        (POST | {"created_at": "soon"}, "bad_time"),
        (POST | {"created_at": "04/05/2015 10:00"}, "ambiguous_date"),
        (POST | {"id": 5.9e17}, "rounded_id"),
        (POST | {"id": ["1"]}, "bad_id"),
        (POST | {"text": {"a": 1}}, "bad_text"),
        (POST | {"text": "a" * 100_001}, "too_large"),
        (b'{"lat":1,"lon":2,"text":"","a":' + b"[" * 65 + b"]" * 65 + b"}", "too_deep"),
        (b"[" * 100_000, "too_deep"),
        ({"text": "", "wkt": "GEOMETRYCOLLECTION(" * 50_000}, "too_deep"),
        ({"text": "", "wkb": "010700000001000000" * 50_000}, "too_deep"),
        ({"text": "", "geometry": '{"type":"GeometryCollection","geometries":[' * 50_000}, "too_deep"),
        (formats.v1(POST) | {"user": []}, "bad_tweet"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_faulty_records_are_rejected_without_harm_to_their_neighbours(value, reason):
    decoded = decode(POST, value, POSTS[1])
    assert flat_records(decoded.posts) == POSTS[:2]
    assert [row[:2] for row in decoded.rejected] == [(1, reason)]


def test_a_faulty_tweet_does_not_cost_its_page():
    page = formats.v2_response([formats.v2(POST) | {"text": []}, formats.v2(POSTS[1])])
    decoded = decode(page)
    assert (flat_records(decoded.posts), len(decoded.rejected)) == (POSTS[1:2], 1)


def test_a_quote_is_no_repost_and_a_nested_position_is_found():
    quote = formats.v2(POST) | {"referenced_tweets": [{"type": "quoted"}]}
    posts = decode(quote, {"text": "hi", "location": {"latitude": 1.5, "longitude": 2.5}}).posts
    assert posts.lon.tolist() == [POST["lon"], 2.5]


def test_text_is_unescaped_once_however_often_it_passes_through():
    posts = decode(formats.v1(POST | {"text": "type &amp; for &"})).posts
    assert posts.texts == decode(*flat_records(posts)).posts.texts == ["type &amp; for &"]


def test_what_json_cannot_hold_never_reaches_a_batch():
    odd = POST | {
        "text": "cut \ud83d",
        "score": float("nan"),
        "big": 10**30,
        "poi_id": 17,
        "deep": {"a": [float("inf")]},
    }
    extra = {"big": str(10**30), "deep": {"a": [None]}, "poi_id": "17"}
    expected = [POST | {"text": "cut \ufffd", "extra": extra}]
    assert flat_records(decode(json.dumps(odd).encode()).posts) == expected
    assert flat_records(decode_objects([odd]).posts) == expected


def test_python_and_arrow_values_are_understood():
    moment = datetime(2015, 4, 30, 10, 3, 11, tzinfo=UTC)
    given = POST | {"id": np.int64(POST["id"]), "created_at": moment, "lat": Decimal("40.7415")}
    assert flat_records(decode_objects([given]).posts) == [POST]
    columns = {name: [value] for name, value in POST.items()} | {
        "created_at": pa.array([moment], pa.timestamp("ns", "Asia/Tokyo")),
        "lat": pa.array([POST["lat"]], pa.float32()),
        "source": pa.array(["Instagram"]).dictionary_encode(),
        "user_id": [4200.0],
    }
    assert flat_records(decode_table(pa.table(columns)).posts) == [POST]
    with pytest.raises(GeochirpError, match="no column for lat and lon"):
        decode_table(pa.table({"text": ["a"]}))


def test_tables_of_whole_tweets_are_read(tmp_path):
    tweets = [formats.v1(post) | {"user": {"id_str": post["user_id"]}, "entities": None} for post in POSTS]
    assert read(tmp_path, formats.parquet(tweets))[0] == POSTS
    assert read(tmp_path, formats.table(tweets))[0] == POSTS


@pytest.mark.parametrize("join", ["\n", "", ",\n"])
def test_json_documents_may_follow_one_another(join, tmp_path):
    assert read(tmp_path, join.join(json.dumps(post, indent=2) for post in POSTS))[0] == POSTS


def test_a_cut_off_line_costs_one_record_and_a_cut_off_document_is_refused(tmp_path):
    posts, tally = read(tmp_path, b"log line\n\n" + FORMATS["v1"](POSTS)[:-30])
    assert posts == POSTS[:-1]
    assert "rejected bad_json: 2" in tally.summary() and "posts row 1, 7" in tally.summary()
    with pytest.raises(GeochirpError, match="record 5: it is not JSON, or is cut off"):
        read(tmp_path, FORMATS["geojson"](POSTS)[:-30])


def test_a_line_past_the_limit_is_skipped(tmp_path):
    posts, tally = read(tmp_path, formats.lines(POSTS[:2]) + b"x" * 35 * 2**20 + b"\n" + formats.lines(POSTS[2:]))
    assert (posts, tally.rejected) == (POSTS, {"too_large": 1})


def test_repeats_are_dropped_across_batches(tmp_path, monkeypatch):
    rng = random.Random(1)
    ids = [str(rng.randrange(1500)) for _ in range(3000)]
    monkeypatch.setattr(source, "CHUNK_BYTES", 4000)
    posts, tally = read(tmp_path, formats.lines(POST | {"id": post_id} for post_id in ids))
    assert [post["id"] for post in posts] == list(dict.fromkeys(ids))
    assert tally.filtered == {"repeated_id": len(ids) - len(posts)}
