"""Tweets in Twitter's own formats: API v1.1, API v2, twarc2 and GNIP activity streams."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from stream.files.values import to_ids
from stream.posts.draft import Decoded, Draft, box_extent_m
from stream.posts.times import TimeReader, twitter_to_iso
from stream.posts.twitter_schema import Outline, Place, Point, Record, Tweet, User
from stream.tally import Dropped

# Any of these keys, in a record with no latitude and longitude of its own, marks one of Twitter's formats.
TWEET_KEYS = {
    "id_str", "author_id", "data", "verb", "actor", "geo", "coordinates", "place", "retweeted_status",
    "extended_tweet", "referenced_tweets", "referenced_posts", "edit_history_tweet_ids",
}  # fmt: skip
NOTICE_KEYS = {
    "delete", "limit", "scrub_geo", "disconnect", "warning", "status_withheld", "user_withheld", "friends", "event",
    "errors", "meta", "info", "warn", "error",
}  # fmt: skip

_decode_record = msgspec.json.Decoder(Record).decode
_NO_BOX = (math.nan,) * 4


class Tweets:
    """Gathers the tweets of a batch."""

    def __init__(self) -> None:
        self.dropped: list[Dropped] = []
        self._rows: list[tuple[Any, ...]] = []
        self._boxes: dict[int, Sequence[float]] = {}

    def add_bytes(self, origin: int, value: bytes) -> bool:
        """The quick way, which builds only the fields we want. False if the record is not plainly a sound tweet."""
        try:
            record = _decode_record(value)
        except (ValueError, RecursionError, msgspec.MsgspecError):
            return False
        if record.lat is not msgspec.UNSET or record.latitude is not msgspec.UNSET or (record.data and record.text):
            return False
        located = record.geo and (record.geo.coordinates or record.geo.place_id)
        by_a_user = isinstance(record.user or record.author or record.actor, User)
        if not (record.data or located or (by_a_user and (record.id_str or record.author_id or record.verb))):
            return False
        self._add_record(origin, record)
        return True

    def add_object(self, origin: int, value: dict[str, Any]) -> None:
        try:
            self._add_record(origin, msgspec.convert(value, Record, strict=False))
        except msgspec.ValidationError as error:
            page = value.get("data")
            if isinstance(page, list) and "$.data[" in str(error):
                self._add_faulty_page(origin, page, value.get("includes"))
            elif str(error).endswith("`$.coordinates`"):
                cure = "name their order with --column latlon=coordinates or --column lonlat=coordinates"
                self.dropped.append(Dropped(origin, "bad_coordinates", f"its coordinates are not GeoJSON; {cure}"))
            else:
                self._reject(origin, error)

    def _add_faulty_page(self, origin: int, page: list[Any], includes: Any) -> None:
        """One faulty tweet must not cost the rest."""
        tweets = []
        for tweet in page:
            try:
                tweets.append(msgspec.convert(tweet, Tweet, strict=False))
            except msgspec.ValidationError as error:
                self._reject(origin, error)
        if tweets:
            self.add_object(origin, {"data": tweets, "includes": includes})

    def _reject(self, origin: int, error: Exception) -> None:
        self.dropped.append(Dropped(origin, "bad_tweet", f"it is not a tweet as Twitter writes them: {error}"))

    def _add_record(self, origin: int, record: Record) -> None:
        if record.data is None:
            self._add(origin, record, None)
        elif not record.data:
            self.dropped.append(Dropped(origin, "notice"))
        else:
            places = {place.id: place for place in (record.includes and record.includes.places) or ()}
            for tweet in record.data if isinstance(record.data, list) else [record.data]:
                self._add(origin, tweet, places.get(tweet.geo.place_id) if tweet.geo else None)

    def _add(self, origin: int, tweet: Tweet, place: Place | str | None) -> None:
        post_id, time, source = tweet.id_str or tweet.id, tweet.created_at, tweet.source
        user = tweet.user or tweet.author_id or tweet.actor or tweet.author or tweet.user_id
        if isinstance(user, User):
            user = user.id_str or user.id
        if tweet.verb:
            post_id, user, time = _without_uri(post_id), _without_uri(user), tweet.posted_time
            source = tweet.generator.name if tweet.generator else None
        long = tweet.extended_tweet or tweet.note_tweet or tweet.note_post or tweet.long_object
        text = (long and (long.full_text or long.text or long.body)) or tweet.full_text or tweet.body or tweet.text
        if reason := _reason_to_filter(tweet):
            return self._drop(origin, reason, "", post_id)
        if text is None and tweet.full_text is None and tweet.body is None:
            return self._drop(origin, "not_a_post", "it has no text", post_id)

        place = place or tweet.place or tweet.location or tweet.geo
        venue = None
        if isinstance(place, Place) and (place.place_type or place.twitter_place_type) == "poi":
            venue = place.name
        try:
            lon, lat = _point(tweet)
            if not (lat or lon):
                outline = (place.bounding_box or place.geo) if isinstance(place, Place) else None
                if outline is None:
                    return self._drop(origin, "no_location", "", post_id)
                self._boxes[len(self._rows)] = _box(outline)
        except (TypeError, ValueError, LookupError):
            return self._drop(origin, "bad_coordinates", "its point or its place's box is malformed", post_id)
        self._rows.append((origin, lat, lon, text, post_id, user, twitter_to_iso(time), source, venue))

    def _drop(self, origin: int, reason: str, detail: str, post_id: Any) -> None:
        self.dropped.append(
            Dropped(origin, reason, detail, post_id if type(post_id) is str else to_ids([post_id], {})[0])
        )

    def finish(self, times: TimeReader) -> list[Decoded]:
        if not self._rows:
            return []
        origins, lats, lons, texts, ids, users, created, sources, venues = zip(*self._rows, strict=True)
        lat, lon, extent_m = np.array(lats, np.float64), np.array(lons, np.float64), np.zeros(len(origins))
        if self._boxes:
            rows = list(self._boxes)
            west, south, east, north = np.array(list(self._boxes.values()), np.float64).clip(-1e9, 1e9).T
            middle = (west + east) / 2
            middle = np.where(west > east, middle - np.copysign(180, middle), middle)  # across the date line
            lat[rows], lon[rows] = np.round((south + north) / 2, 7), np.round(middle, 7)
            # A box around the globe has corners that meet.
            extent_m[rows] = np.where(east - west > 180, 1e7, box_extent_m(west, south, east, north))
        return [Draft(origins, lat, lon, extent_m, texts, ids, users, created, sources, venues).finish(times, {})]


def _without_uri(name: Any) -> Any:
    return name.rpartition(":")[2] if isinstance(name, str) else name


def _reason_to_filter(tweet: Tweet) -> str | None:
    if tweet.retweeted_status is not None or tweet.verb == "share":
        return "repost"
    references = tweet.referenced_tweets or tweet.referenced_posts
    if references and any(reference.type in ("retweeted", "reposted") for reference in references):
        return "repost"
    if tweet.verb and tweet.verb != "post":
        return "notice"
    return None if tweet.tweet_count is None else "counts"


def _point(tweet: Tweet) -> Sequence[float]:
    """Longitude and latitude; 0, 0 if there is none."""
    point = tweet.coordinates or (tweet.geo.coordinates if tweet.geo else None)
    pair = point.coordinates if isinstance(point, Point) else point and point[1::-1]
    return pair[:2] if pair else (0.0, 0.0)


def _box(outline: Outline) -> Sequence[float]:
    if outline.bbox:
        west, south, east, north = outline.bbox
        return west, south, east, north
    if not outline.coordinates:
        return _NO_BOX
    ring = outline.coordinates[0] if isinstance(outline.coordinates[0], list) else [outline.coordinates]
    lons, lats = [float(corner[0]) for corner in ring], [float(corner[1]) for corner in ring]
    return min(lons), min(lats), max(lons), max(lats)
