"""Records in any format, mixed freely, to a batch of posts. Nothing here raises on bad data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stream.arrays import Array
from stream.files.chunks import flatten_feature, tables_of
from stream.files.fields import Table
from stream.files.json_files import parse
from stream.files.options import MAX_RECORD_BYTES, ReadOptions
from stream.files.values import Fault, as_json, shown
from stream.posts.batch import NO_TIME
from stream.posts.draft import Decoded
from stream.posts.flat import decode_flat, has_position, post_fields
from stream.posts.layouts import table_of_alike
from stream.posts.times import TimeReader
from stream.posts.twitter import NOTICE_KEYS, TWEET_KEYS, Tweets
from stream.posts.twitter_tables import nested_rows
from stream.tally import Dropped

__all__ = ["Decoded", "Decoder", "decode_objects", "decode_records", "decode_table"]

_LONG_RECORD = 900  # bytes; a longer one is most likely a tweet, of which we want a small part
_FLAT = b'"lat'  # a short record with this is most likely flat
_LIST_KEYS = ("features", "statuses")
_POSITION_KEYS = ("location", "coordinates", "geo", "position")
_WRAPPER_KEYS = {"type", *_LIST_KEYS, *_POSITION_KEYS}


class Decoder:
    """Decodes the records of one file or topic."""

    def __init__(self, options: ReadOptions, file: str | None = None) -> None:
        self.fields = post_fields(options.columns)
        self._has_chosen_columns = bool(options.columns)
        self._times = TimeReader(options.timezone, options.date_order, file)

    def records(self, values: Sequence[Any], origins: Sequence[int]) -> Decoded:
        """Each value is JSON as bytes, or None."""
        table, others = table_of_alike(values, origins, self.fields)
        parts = [decode_flat(table, self.fields, self._times)] if table else []
        if others:
            parts.append(self.one_by_one([values[at] for at in others], [origins[at] for at in others]))
        return Decoded.merge(parts)

    def one_by_one(self, values: Sequence[Any], origins: Sequence[int]) -> Decoded:
        """The general way, for any mixture of formats."""
        tweets, objects, rows = Tweets(), [], []
        for origin, value in zip(origins, values, strict=True):
            if not value or value.isspace():
                tweets.dropped.append(Dropped(origin, "empty"))
            elif not (self._may_be_tweet(value) and tweets.add_bytes(origin, value)):
                try:
                    objects.append(parse(value))
                    rows.append(origin)
                except Fault as fault:
                    tweets.dropped.append(Dropped(origin, fault.reason, fault.detail))
        return self.objects(objects, rows, tweets)

    def _may_be_tweet(self, value: bytes) -> bool:
        if self._has_chosen_columns or len(value) > MAX_RECORD_BYTES:
            return False
        return len(value) >= _LONG_RECORD or value.find(_FLAT) < 0

    def objects(self, values: Sequence[Any], origins: Sequence[int], tweets: Tweets | None = None) -> Decoded:
        """Each value is as a JSON parser gives it."""
        tweets = tweets or Tweets()
        tables = tables_of(values, origins) if set(map(type, values)) == {dict} else None
        if tables is None or any(not _WRAPPER_KEYS.isdisjoint(table.names) for table in tables):
            values, origins = _unpack(values, origins, tweets.dropped)
            tables = tables_of(list(map(self._with_position_lifted, values)), origins)
        parts = [part for table in tables for part in self._decode_shape(table, tweets)]
        return Decoded.merge(parts + tweets.finish(self._times), tweets.dropped)

    def table(self, table: Table) -> Decoded:
        """The table has the fields that posts need."""
        if has_position(self.fields.find(table.names)):
            return Decoded.merge([decode_flat(table, self.fields, self._times)])
        tweets = Tweets()
        for origin, tweet in zip(table.rows, nested_rows(table, self.fields), strict=True):
            tweets.add_object(origin, tweet)
        return Decoded.merge(tweets.finish(self._times), tweets.dropped)

    def _with_position_lifted(self, value: dict[str, Any]) -> dict[str, Any]:
        """Other networks and search engines write `"location": {"lat": 1, "lon": 2}`."""
        for key in _POSITION_KEYS:
            if isinstance(inner := value.get(key), dict):
                found, cells = self.fields.find(tuple(inner)), list(inner.values())
                if "lat" in found and "lon" in found and not has_position(self.fields.find(tuple(value))):
                    return value | {"lat": cells[found["lat"]], "lon": cells[found["lon"]]}
        return value

    def _decode_shape(self, table: Table, tweets: Tweets) -> list[Decoded]:
        """Decode objects that have the same keys, which tell their format."""
        found = self.fields.find(table.names)
        if "text" in found and has_position(found):
            return [decode_flat(table, self.fields, self._times)]
        if "tweet_geo" in found and "." in table.names[found["tweet_geo"]]:
            return [self.table(table)]
        if not has_position(found) and not TWEET_KEYS.isdisjoint(table.names):
            for origin, cells in zip(table.rows, zip(*table.columns, strict=True), strict=True):
                tweets.add_object(origin, dict(zip(table.names, cells, strict=True)))
        elif not has_position(found) and "id" not in found and not NOTICE_KEYS.isdisjoint(table.names):
            tweets.dropped += [Dropped(origin, "notice") for origin in table.rows]
        elif "text" in found:
            return [decode_flat(table, self.fields, self._times)]
        else:
            detail = self.fields.describe_missing(self.fields.missing(table.names), table.names)
            tweets.dropped += [Dropped(origin, "not_a_post", detail) for origin in table.rows]
        return []


def _unpack(values: Sequence[Any], origins: Sequence[int], dropped: list[Dropped]) -> tuple[list[Any], list[int]]:
    """Objects alone, with lists of posts opened and GeoJSON features made flat."""
    objects, rows = [], []
    for origin, value in zip(origins, values, strict=True):
        items = value if isinstance(value, list) and all(isinstance(item, dict) for item in value) else [value]
        if isinstance(value, dict) and "text" not in value:
            items = next((value[key] for key in _LIST_KEYS if isinstance(value.get(key), list)), items)
        for item in items or [None]:
            if isinstance(item, dict):
                objects.append(flatten_feature(item) if item.get("type") == "Feature" else item)
                rows.append(origin)
            elif item is None:
                dropped.append(Dropped(origin, "empty"))
            else:
                dropped.append(Dropped(origin, "not_a_post", f"{shown(item)} is not a JSON object"))
    return objects, rows


_TOPIC_DECODER = Decoder(ReadOptions())


def decode_records(values: Sequence[bytes | None], fallback_time_ms: Array | None = None) -> Decoded:
    """Kafka values in any JSON format. Origins index `values`, as does the time for posts that have none."""
    decoded = _TOPIC_DECODER.records(values, range(len(values)))
    posts = decoded.posts
    if fallback_time_ms is not None and (timeless := posts.time_ms == NO_TIME).any():
        posts.time_ms[timeless] = np.asarray(fallback_time_ms)[posts.origins[timeless]]
    return decoded


def decode_objects(objects: Sequence[Any], options: ReadOptions | None = None) -> Decoded:
    """Python dicts in the shape of any JSON format. They may also hold datetimes and numpy's numbers."""
    values, rows, dropped = [], [], []
    for row, value in enumerate(objects):
        try:
            values.append(as_json(value))
            rows.append(row)
        except Fault as fault:
            dropped.append(Dropped(row, fault.reason, fault.detail))
    return Decoded.merge([(Decoder(options) if options else _TOPIC_DECODER).records(values, rows)], dropped)


def decode_table(arrow_table: Any, options: ReadOptions | None = None) -> Decoded:
    """An Arrow table, whose rows are the origins. Raises only if it lacks a column that posts need."""
    from stream.files.arrow import table_of

    decoder = Decoder(options or ReadOptions(), "the table")
    decoder.fields.require(tuple(arrow_table.schema.names), "the table")
    table = table_of(arrow_table, first=0)
    return Decoded.merge([decoder.table(table)], table.broken)
