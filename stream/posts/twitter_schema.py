"""The fields that we read of API v1.1, API v2, twarc2 and GNIP records. The decoder skips all others unparsed."""

from typing import Any

import msgspec

Id = str | int | float | None


class Part(msgspec.Struct, gc=False):
    pass


class Point(Part):
    coordinates: list[float] | None = None


class Outline(Part):
    coordinates: Any = None  # v1.1 and GNIP: rings of lon, lat, or one such pair
    bbox: list[float] | None = None  # v2: west, south, east, north


class Place(Part):
    id: Id = None
    name: str | None = None
    place_type: str | None = None
    twitter_place_type: str | None = None  # GNIP
    bounding_box: Outline | None = None  # v1.1
    geo: Outline | None = None  # v2 and GNIP


class Geo(Place):
    """`twarc2 flatten` merges the place into this."""

    coordinates: list[float] | Point | None = None  # lat, lon as a list (v1.1, GNIP); lon, lat in an object (v2)
    place_id: Id = None


class User(Part):
    id: Id = None
    id_str: str | None = None


class LongText(Part):
    full_text: str | None = None
    text: str | None = None
    body: str | None = None


class Reference(Part):
    type: str | None = None


class Generator(Part):
    name: str | None = msgspec.field(default=None, name="displayName")


class Tweet(Part):
    id: Id = None
    id_str: str | None = None
    created_at: Id = None
    text: str | None = None
    source: str | None = None
    user_id: Id = None  # not Twitter's own, but usual in what people make of its tweets
    geo: Geo | None = None
    # API v1.1
    user: User | Id = None
    full_text: str | None = None
    extended_tweet: LongText | None = None
    coordinates: Point | None = None
    place: Place | str | None = None
    retweeted_status: Part | None = None
    # API v2
    author_id: Id = None
    author: User | Id = None
    note_tweet: LongText | None = None
    note_post: LongText | None = None
    referenced_tweets: list[Reference] | None = None
    referenced_posts: list[Reference] | None = None
    tweet_count: int | None = None
    # GNIP activity streams
    verb: str | None = None
    actor: User | None = None
    posted_time: str | None = msgspec.field(default=None, name="postedTime")
    body: str | None = None
    long_object: LongText | None = None
    location: Place | str | None = None
    generator: Generator | None = None


class Includes(Part):
    places: list[Place] | None = None


class Record(Tweet):
    """A tweet, or a v2 response that holds some."""

    data: list[Tweet] | Tweet | None = None
    includes: Includes | None = None
    # Either of these makes it a flat post instead.
    lat: Any = msgspec.UNSET
    latitude: Any = msgspec.UNSET
