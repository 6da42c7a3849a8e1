"""A record reads the same among its like, where it takes the quick way, as it does through the general one."""

import json
import random

import pytest

from stream.files.options import MAX_RECORD_BYTES, ReadOptions
from stream.posts.decode import Decoder
from stream.posts.flat import flat_records
from stream.posts.layouts import table_of_alike

POST = {"id": "1", "created_at": "2015-04-30T14:03:11Z", "lat": 40.7, "lon": -74.0, "text": "a &amp; b", "lang": "en"}
FURTHER_KEYS = [
    "user_id", "user", "source", "client", "id_str", "time", "date", "latitude", "full_text", "place_name", "extent_m",
    "poi_id", "location", "extra", "type", "geo", "coordinates", "is_retweet", "hashtags", "", 'a"b', "é\n",
]  # fmt: skip
VALUES = [None, "", "x", "Feature", "14:03", 7, -0.0, 2**63, 2**70, 1.5, True, "\ud83d", [1, 2], {"lat": 1, "lon": 2}]
JUNK = [None, b"", b" ", b"[]", b"{", b"\xff", b'{"text":"\xff","lat":1,"lon":1}', b'{"lat":NaN,"lon":1,"text":""}']


def feed(rng):
    usual = POST | {key: rng.choice(VALUES) for key in rng.sample(FURTHER_KEYS, rng.randrange(4))}
    for _ in range(20):
        record = {key: value for key, value in usual.items() if rng.random() > 0.08}
        if rng.random() < 0.3:
            record[rng.choice([*usual, *FURTHER_KEYS])] = rng.choice(VALUES)
        yield rng.choice(JUNK) if rng.random() < 0.05 else json.dumps(record).encode()


def understood(decoded):
    return json.dumps(flat_records(decoded.posts)), decoded.posts.origins.tolist(), decoded.dropped


@pytest.mark.parametrize("columns", [{}, {"text": "lang", "user_id": ""}])
def test_the_quick_way_changes_nothing(columns):
    rng, decoder, quick = random.Random(0), Decoder(ReadOptions(columns=columns)), 0
    for _ in range(300):
        values, origins = list(feed(rng)), range(5, 25)
        quick += len(values) - len(table_of_alike(values, origins, decoder.fields)[1])
        assert understood(decoder.records(values, origins)) == understood(decoder.one_by_one(values, origins)), values
    assert quick > 500


def test_a_record_past_the_limit_is_refused_among_its_like():
    values = [json.dumps(record).encode() for record in (POST, POST | {"lang": "x" * MAX_RECORD_BYTES})]
    assert [row[:2] for row in Decoder(ReadOptions()).records(values, range(2)).rejected] == [(1, "too_large")]
