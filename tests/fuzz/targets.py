"""What must hold of our decoders on any bytes. The fuzzer and the property tests both call these."""

import contextlib
from pathlib import Path

import numpy as np
import orjson

from stream.errors import GeochirpError
from stream.files.options import ReadOptions
from stream.places.catalogue import Catalogue, Place
from stream.places.read import read_catalogue, read_tips
from stream.posts.decode import decode_records
from stream.posts.flat import flat_records
from stream.posts.labels import read_labels
from stream.posts.read import read_decoded
from stream.posts.reasons import FILTER_REASONS, REJECT_REASONS
from stream.tally import Tally
from tests.support import formats

_ONE_PLACE = Catalogue.of([Place("p1", "Ember Park", 40.7, -73.9)])


def check_decoded(decoded):
    posts = decoded.posts
    assert all(reason in FILTER_REASONS for _, reason in decoded.filtered)
    assert all(reason in REJECT_REASONS and "\n" not in detail for _, reason, detail in decoded.rejected)
    assert (np.abs(posts.lat) <= 90).all() and (np.abs(posts.lon) <= 180).all() and np.isfinite(posts.extent_m).all()
    assert all(isinstance(post_id, str) and post_id for post_id in posts.ids)
    orjson.dumps([posts.hashtags, list(map(list, decoded.dropped))])
    written = flat_records(posts)
    assert flat_records(decode_records(list(map(orjson.dumps, written))).posts) == written


def records(data, scratch=None):
    """Kafka values, one a line. Each is accounted for, and decodes alone as it does in company."""
    values = data.split(b"\n")[:8]
    decoded = decode_records(values)
    check_decoded(decoded)
    assert {*decoded.posts.origins.tolist(), *(row.origin for row in decoded.dropped)} == set(range(len(values)))
    alone = [record for value in values for record in flat_records(decode_records([value]).posts)]
    assert sorted(map(orjson.dumps, alone)) == sorted(map(orjson.dumps, flat_records(decoded.posts)))


def post_files(data, scratch: Path):
    scratch.write_bytes(data)
    tally = Tally()
    with _refusal_is_one_line():
        for _, decoded in read_decoded([scratch], ReadOptions(), tally):
            check_decoded(decoded)
        tally.summary().encode()
        tally.require_usable()


def place_files(data, scratch: Path):
    """Catalogues, tips and labels."""
    scratch.write_bytes(data)
    with _refusal_is_one_line():
        catalogue = read_catalogue(scratch, ReadOptions(), Tally())
        assert (np.abs(catalogue.lat) <= 90).all() and (np.abs(catalogue.lon) <= 180).all()
        assert np.isfinite(catalogue.radius_m).all() and np.isfinite(catalogue.popularity).all()
        assert all(catalogue.names.tolist()) and len(catalogue.row_of) == len(catalogue)
    with _refusal_is_one_line():
        orjson.dumps(read_tips(scratch, _ONE_PLACE, ReadOptions(), Tally())[1])
    with _refusal_is_one_line():
        read_labels(scratch)


@contextlib.contextmanager
def _refusal_is_one_line():
    try:
        yield
    except GeochirpError as error:
        assert b"\n" not in str(error).encode()


def _post_seeds(names):
    post = formats.POSTS[1]
    boxed = formats.v1(post) | {"geo": None, "coordinates": None, "user": {"id": 7}}
    odd = post | {"created_at": "30/04/2015 2:03 PM EST", "extra": {"a": [1.5]}, "poi_id": 3, "extent_m": 9}
    nested = {"location": {"lat": "40,7", "lng": "73.9 W"}, "date": "2015-04-30", "time": "14:03", "body": "#a"}
    shaped = {"geometry": "POLYGON ((1 1, 1 2, 2 2, 1 1))", "timestamp": 1430402591, "text": "a.com/#b ＃é"}
    more = [boxed, formats.v2_response([formats.v2(post) | {"geo": {"place_id": "c1"}}]), odd, nested, shaped]
    more.append({"text": "", "wkb": "010400000001000000" + formats.overture(formats.PLACES[0])["geometry"].hex()})
    return [formats.FORMATS[name](formats.POSTS[:2]) for name in names] + [formats.lines([value]) for value in more]


_ON_TOPICS = ("flat", "geojson", "v1", "v2-pages", "v2-stream", "twarc-flatten", "gnip")
_TIPS_AND_LABELS = [b"poi_id,text\np1,Good lawn\n", b"id,related,poi_ids,tagged\n1,1,p1 p2,0\n"]

# Each target, and a function that makes sound inputs to start from.
TARGETS = {
    "records": (records, lambda: _post_seeds(_ON_TOPICS)),
    "post_files": (post_files, lambda: _post_seeds(formats.FORMATS)),
    "place_files": (place_files, lambda: [write() for write in formats.CATALOGUES.values()] + _TIPS_AND_LABELS),
}
