"""A few invented posts and places, and writers of each format that geochirp reads."""

import csv
import html
import io
import struct
from datetime import datetime

import orjson

_TEXTS = [
    "Worth the queue, every time #burger #NYC #nyc",
    'Fish & chips <3 at "Café Zoë"; a long story that goes on\nover two lines #café',
    "ラーメン最高 ＃東京 🍜",
    "@someone see\tyou there",
    "Привет из парка #Москва",
]
POSTS = [
    {
        "id": str(590_000_000_000_000_001 + n),
        "user_id": str(4200 + n % 3),
        "created_at": f"2015-04-{30 - 9 * n % 28:02}T1{n}:03:11Z",
        "lat": round(40.7415 + n / 1000, 6),
        "lon": round(-73.9882 - n / 500, 6),
        "text": text,
        "source": "Instagram",
    }
    for n, text in enumerate(_TEXTS)
]
PLACES = [
    {"id": "1", "name": "Café Zoë", "lat": 40.7415, "lon": -73.9882, "category": "coffee shop", "twitter": "cafezoe"},
    {"id": "2", "name": "Nuts, Bolts & Co", "lat": 40.7511, "lon": -73.9811, "category": "hardware", "twitter": ""},
]


def lines(records):
    return b"".join(orjson.dumps(record) + b"\n" for record in records)


def table(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def parquet(rows):
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), file)
    return file.getvalue()


def moment(post):
    return datetime.fromisoformat(post["created_at"])


def _escaped(post):
    return html.escape(post["text"], quote=False)


def _point(post):
    return {"type": "Point", "coordinates": [post["lon"], post["lat"]]}


def _lat_first(post):
    return {"type": "Point", "coordinates": [post["lat"], post["lon"]]}


def _ring(west, south, east, north):
    return {"type": "Polygon", "coordinates": [[[west, south], [west, north], [east, north], [east, south]]]}


CITY_BOX = [-74.03, 40.68, -73.91, 40.88]
_CITY = {"id": "c1", "name": "Port Ember", "full_name": "Port Ember, PE", "place_type": "city", "country_code": "US"}
# Most of a real tweet's 3 KB is profile that nothing reads.
_PROFILE = {f"profile_setting_{n}": f"https://example.com/profile/{n}" if n % 2 else n for n in range(52)}


def v1(post):
    text = _escaped(post)
    return {
        "created_at": moment(post).strftime("%a %b %d %H:%M:%S +0000 %Y"),
        "id": int(post["id"]),
        "id_str": post["id"],
        "text": text[:40],
        "source": f'<a href="https://example.com" rel="nofollow">{post["source"]}</a>',
        "user": {"id_str": post["user_id"], "screen_name": "someone", "location": "Elsewhere", **_PROFILE},
        "geo": _lat_first(post),
        "coordinates": _point(post),
        "place": _CITY | {"bounding_box": _ring(*CITY_BOX)},
        "extended_tweet": {"full_text": text} if len(text) > 40 else None,
        "entities": {"hashtags": [], "urls": [], "user_mentions": [], "symbols": []},
        "retweet_count": 0,
        "lang": "en",
    }


def v2(post):
    tweet = {
        "id": post["id"],
        "author_id": post["user_id"],
        "created_at": moment(post).strftime("%Y-%m-%dT%H:%M:%S.000Z"),
        "text": _escaped(post)[:40],
        "source": post["source"],
        "geo": {"place_id": "c1", "coordinates": _point(post)},
    }
    return tweet | {"note_tweet": {"text": _escaped(post)}} if len(_escaped(post)) > 40 else tweet


def v2_response(data):
    return {"data": data, "includes": {"places": [_CITY | {"geo": {"type": "Feature", "bbox": CITY_BOX}}]}}


def twarc_flat(post):
    tweet = v2(post)
    return tweet | {"geo": tweet["geo"] | _CITY | {"geo": {"bbox": CITY_BOX}}, "author": {"id": post["user_id"]}}


def twarc_row(post):
    return {
        "id": post["id"],
        "conversation_id": post["id"],
        "referenced_tweets.retweeted.id": "",
        "author_id": post["user_id"],
        "created_at": v2(post)["created_at"],
        "text": _escaped(post).replace("\n", "\\n"),
        "source": post["source"],
        "author.created_at": "2009-01-01T00:00:00.000Z",
        "geo.coordinates.coordinates": str([post["lon"], post["lat"]]),
        "geo.geo.bbox": str(CITY_BOX),
        "geo.name": _CITY["name"],
        "geo.place_type": "city",
    }


def gnip(post):
    return {
        "id": f"tag:search.twitter.com,2005:{post['id']}",
        "objectType": "activity",
        "verb": "post",
        "postedTime": v2(post)["created_at"],
        "actor": {"id": f"id:twitter.com:{post['user_id']}"},
        "generator": {"displayName": post["source"]},
        "body": _escaped(post)[:40],
        "long_object": {"body": _escaped(post)},
        "geo": _lat_first(post),
        "location": {"name": _CITY["name"], "twitter_place_type": "city", "geo": _ring(*CITY_BOX)},
    }


def collection(features):
    return orjson.dumps({"type": "FeatureCollection", "features": list(features)})


def feature(post):
    properties = {name: value for name, value in post.items() if name not in ("lat", "lon")}
    return {"type": "Feature", "geometry": _point(post), "properties": properties}


# Each takes flat posts with all of id, user_id, created_at, lat, lon, text and source, and gives a file's bytes.
FORMATS = {
    "flat": lines,
    "csv": table,
    "tsv": lambda posts: table(posts, delimiter="\t"),
    "parquet": lambda posts: parquet([post | {"created_at": moment(post)} for post in posts]),
    "geojson": lambda posts: collection(map(feature, posts)),
    "json-array": lambda posts: orjson.dumps(posts, option=orjson.OPT_INDENT_2),
    "v1": lambda posts: lines(map(v1, posts)),
    "v2-pages": lambda posts: lines(
        v2_response(list(map(v2, posts[start : start + 100]))) for start in range(0, len(posts), 100)
    ),
    "v2-stream": lambda posts: lines(v2_response(v2(post)) for post in posts),
    "twarc-flatten": lambda posts: lines(map(twarc_flat, posts)),
    "twarc-csv": lambda posts: table(list(map(twarc_row, posts))),
    "gnip": lambda posts: lines(map(gnip, posts)),
}


def overture(place):
    return {
        "id": place["id"],
        "geometry": struct.pack("<BIdd", 1, 1, place["lon"], place["lat"]),
        "names": {"primary": place["name"], "rules": [{"variant": "short", "value": place["name"]}]},
        "categories": {"primary": place["category"].replace(" ", "_")} if place["twitter"] else None,
        "basic_category": place["category"],
        "socials": ["https://www.facebook.com/1", f"https://twitter.com/{place['twitter']}"],
        "operating_status": "open",
    }


def foursquare(place):
    return {
        "fsq_place_id": place["id"],
        "name": place["name"],
        "latitude": place["lat"],
        "longitude": place["lon"],
        "twitter": place["twitter"] or None,
        "fsq_category_labels": [f"Retail > {place['category']}", "Event"],
        "date_closed": None,
    }


def overpass(elements, **more):
    return orjson.dumps({"version": 0.6, "elements": elements, **more}, option=orjson.OPT_INDENT_2)


def _osm_elements():
    cafe, shop = PLACES
    corners = [(-1, -1), (-1, 1), (1, 1), (1, -1)]
    tags = {"name": cafe["name"], "amenity": "coffee_shop", "contact:twitter": "@cafezoe"}
    return [
        {"type": "node", "id": 1, "lat": cafe["lat"], "lon": cafe["lon"], "tags": tags},
        {"type": "way", "id": 1, "nodes": [10, 11, 12, 13, 10], "tags": {"name": shop["name"], "shop": "hardware"}},
        *(
            {"type": "node", "id": 10 + n, "lat": shop["lat"] + north / 1e4, "lon": shop["lon"] + east / 1e4}
            for n, (north, east) in enumerate(corners)
        ),
    ]


def _wkt_row(place):
    return feature(place)["properties"] | {"the_geom": f"POINT ({place['lon']} {place['lat']})"}


# Each gives PLACES as a file's bytes.
CATALOGUES = {
    "csv": lambda: table(PLACES),
    "wkt": lambda: table(list(map(_wkt_row, PLACES)), delimiter=";"),
    "jsonl": lambda: lines(PLACES),
    "parquet": lambda: parquet(PLACES),
    "geojson": lambda: collection(map(feature, PLACES)),
    "overture": lambda: parquet(list(map(overture, PLACES))),
    "overture-geojson": lambda: lines(
        feature(place) | {"id": place["id"], "properties": overture(place) | {"id": None, "geometry": None}}
        for place in PLACES
    ),
    "foursquare": lambda: parquet(list(map(foursquare, PLACES))),
    "foursquare-csv": lambda: table(list(map(foursquare, PLACES))),
    "overpass": lambda: overpass(_osm_elements()),
}


def _retyped(posts, **changes):
    return [post | {name: change(post) for name, change in changes.items()} for post in posts]


def _renamed(posts, *names):
    return [dict(zip(names, post.values(), strict=True)) for post in posts]


def _comma(name):
    return lambda post: str(post[name]).replace(".", ",")


def _dated(posts, form):
    return table(_retyped(posts, created_at=lambda post: moment(post).strftime(form)))


# The same posts as people and spreadsheets save them.
SPREADSHEETS = {
    "decimal-commas": lambda posts: table(_retyped(posts, lat=_comma("lat"), lon=_comma("lon")), delimiter=";"),
    "quoted-decimal-commas": lambda posts: table(_retyped(posts, lat=_comma("lat"), lon=_comma("lon"))),
    "pipes": lambda posts: table(posts, delimiter="|", quoting=csv.QUOTE_ALL),
    "backslashes": lambda posts: table(posts, quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "byte-order-mark": lambda posts: b"\xef\xbb\xbf" + table(posts),
    "old-mac-line-ends": lambda posts: table(posts, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "title": lambda posts: b'sep=;\n"Posts, with text; by date";;\n\n' + table(posts, delimiter=";"),
    "empty-rows": lambda posts: table(posts).replace(b"\r\n", b"\r\n,,,,,,\r\n\r\n"),
    "joined": lambda posts: table(posts[:2]) + table(posts[2:]),
    "aliases": lambda posts: table(
        _renamed(posts, "Tweet ID", "AUTHOR_ID", " Timestamp ", "Latitude (deg)", "lng", "Message", "Client")
    ),
    "reordered-with-index": lambda posts: table([{"": n} | dict(reversed(p.items())) for n, p in enumerate(posts)]),
    "epoch-seconds": lambda posts: table(_retyped(posts, created_at=lambda post: int(moment(post).timestamp()))),
    "epoch-ms": lambda posts: table(_retyped(posts, created_at=lambda post: int(moment(post).timestamp()) * 1000)),
    "twitter-dates": lambda posts: _dated(posts, "%a %b %d %H:%M:%S +0000 %Y"),
    "day-first": lambda posts: _dated(posts, "%d/%m/%Y %H:%M:%S"),
    "month-first": lambda posts: _dated(posts, "%m/%d/%Y %I:%M:%S %p"),
    "date-and-time": lambda posts: table(
        _retyped(posts, created_at=lambda post: moment(post).date(), time=lambda post: moment(post).time())
    ),
    "escaped": lambda posts: table(_retyped(posts, text=_escaped)),
}
