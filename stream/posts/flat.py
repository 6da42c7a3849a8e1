"""Flat posts, from a table or from JSON: reading them, and writing them back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from stream.arrays import Array
from stream.files.fields import POSITION, POSITION_ALIASES, Fields, Table
from stream.files.json_files import parse
from stream.files.positions import positions_of
from stream.files.values import Fault, Faults, each, is_blank, plain, to_degrees_column, to_ids, unescape
from stream.posts.batch import NO_TIME, PostBatch
from stream.posts.draft import Decoded, Draft, box_extent_m
from stream.posts.times import TimeReader

POST_ALIASES = POSITION_ALIASES | {
    "id": "idstr tweetid statusid postid messageid id featureid",
    "user_id": "useridstr userid authorid ownerid uid user author username userscreenname screenname authorusername",
    "created_at": "createdat timestamp timestampms datetime created createdtime createdutc postedat postedtime "
    "publishedat tweetcreatedat tweettime utctime date time ts epoch",
    "time_of_day": "time",
    "text": "fulltext text tweettext tweet rawcontent content message body caption comment post status description",
    "source": "source sourcelabel client app",
    "place_name": "placename venuename",
    "extent_m": "extentm",
    "poi_id": "poiid",
    "repost": "isretweet isrepost retweetedstatus",
    "extra": "extra",
    "tweet_geo": "geocoordinatescoordinates geogeobbox coordinatescoordinates placeboundingboxcoordinates "
    "geo coordinates",
}
_OWN_OUTPUT = {"location", "extra"}  # a record with both was written by geochirp, and its text is unescaped already
_DAY_ALONE = re.compile(r"\s*\w+[-/., ]+\w+[-/., ]+\w+\s*")
_CLOCK = re.compile(r"\s*\d\d?:\d\d")
_UTC_TIMES = orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z
_FRACTIONS = [f".{milliseconds:03}Z" for milliseconds in range(1000)]
_SCALARS = {str, int, float, bool, type(None)}


def post_fields(chosen: Mapping[str, str] | None = None) -> Fields:
    return Fields("posts", POST_ALIASES, [(*POSITION, ("tweet_geo",)), [("text",)]], chosen)


def has_position(found: Mapping[str, Any]) -> bool:
    return any(all(name in found for name in choice) for choice in POSITION)


def decode_flat(table: Table, fields: Fields, times: TimeReader) -> Decoded:
    columns = fields.pick(table)
    size = len(table.rows)
    faults: Faults = {row: ("repost", "") for row, cell in enumerate(columns.get("repost", ())) if _is_set(cell)}
    lat, lon, shapes = positions_of(columns, size, faults)
    extent_m = np.zeros(size)
    if "extent_m" in columns:
        extent_m = np.nan_to_num(to_degrees_column(columns["extent_m"], faults)).clip(0, 2e7)
    for row, shape in shapes.items():
        extent_m[row] = box_extent_m(*shape.bounds)
    users = columns.get("user_id")
    if users and dict in set(map(type, users)):
        users = [user.get("id_str", user.get("id")) if isinstance(user, dict) else user for user in users]
    created = columns.get("created_at")
    if created and "time_of_day" in columns:
        created, unused = zip(*map(_with_time_of_day, created, columns["time_of_day"]), strict=True)
        at = fields.find(table.names)["time_of_day"]
        table = replace(table, columns=[*table.columns[:at], unused, *table.columns[at + 1 :]])
    own = _OWN_OUTPUT.issubset(table.names)
    extras = _extras(table, fields.find(table.names), own, faults)
    draft = Draft(
        table.rows, lat, lon, extent_m, columns["text"], columns.get("id"), users, created,
        columns.get("source"), columns.get("place_name"), extras, escaped=not own,
    )  # fmt: skip
    return draft.finish(times, faults)


def _is_set(cell: Any) -> bool:
    return bool(cell) and not is_blank(cell) and str(cell).strip().lower() not in ("0", "0.0", "false", "f", "no", "n")


def _with_time_of_day(day: Any, time: Any) -> tuple[Any, Any]:
    """The whole time, and `time` again if it was no part of it."""
    if not isinstance(day, str) or is_blank(day) or is_blank(time) or not _DAY_ALONE.fullmatch(day):
        return day, time
    return (f"{day} {time}" if _CLOCK.match(str(time)) else time), None


def _extras(table: Table, found: Mapping[str, int], own: bool, faults: Faults) -> list[dict[str, Any]] | None:
    """Each row's further fields. Empty ones are left out, as a table cannot tell them from absent ones."""
    taken = {at for name, at in found.items() if name not in ("extra", "tweet_geo", "time_of_day")}
    further: dict[str, Sequence[Any]] = {}
    for at, (name, cells) in enumerate(zip(table.names, table.columns, strict=True)):
        if name and at not in taken and not (own and name in ("location", "hashtags")):
            further[name] = cells if set(map(type, cells)) <= _SCALARS else each(plain, cells, faults, None)
    if "poi_id" in found:
        further["poi_id"] = to_ids(table.columns[found["poi_id"]], faults)
    if not further:
        return None
    extras: list[dict[str, Any]] = [{} for _ in table.rows]
    for name, cells in sorted(further.items()):  # the order of keys must not depend on the rest of the batch
        for extra, cell in zip(extras, cells, strict=True):
            if cell is not None and cell != "":
                extra[name] = cell
    if "extra" in further:
        extras = each(_with_own_extra, extras, faults, {})
    return extras


def _with_own_extra(fields: dict[str, Any]) -> dict[str, Any]:
    """Our own output keeps further fields under `extra`; in a table, as JSON."""
    inner = fields.get("extra")
    if isinstance(inner, str) and inner.startswith("{"):
        try:
            inner = plain(parse(inner.encode()))
        except Fault:
            return fields
    if not isinstance(inner, dict):
        return fields
    del fields["extra"]
    if "poi_id" in inner and (poi_id := to_ids([inner.pop("poi_id")], {})[0]):
        inner["poi_id"] = poi_id
    return inner | fields


def iso_times(time_ms: Array) -> list[str | None]:
    """In UTC, with milliseconds only where there are some."""
    seconds = time_ms.astype("datetime64[ms]").astype("datetime64[s]")
    times = orjson.loads(orjson.dumps(seconds.tolist(), option=_UTC_TIMES))
    rows = np.flatnonzero((time_ms % 1000 > 0) & (time_ms != NO_TIME))
    for row, fraction in zip(rows.tolist(), (time_ms[rows] % 1000).tolist(), strict=True):
        times[row] = times[row][:-1] + _FRACTIONS[fraction]
    return times


def flat_records(batch: PostBatch) -> list[dict[str, Any]]:
    """Posts as flat records that decode to the same batch. Optional fields appear only where they are set."""
    rows = zip(
        batch.ids,
        batch.user_ids,
        iso_times(batch.time_ms),
        batch.lat.tolist(),
        batch.lon.tolist(),
        batch.texts,
        strict=True,
    )
    records = [
        {"id": post_id, "user_id": user, "created_at": time, "lat": lat, "lon": lon, "text": text}
        for post_id, user, time, lat, lon, text in rows
    ]
    optional: dict[str, Sequence[Any]] = {
        "source": batch.sources,
        "place_name": batch.place_names,
        "extent_m": batch.extent_m.tolist(),
        "extra": batch.extras,
    }
    for name, cells in optional.items():
        for record, cell in zip(records, cells, strict=True):
            if cell:
                record[name] = cell
    for record, text in zip(records, batch.texts, strict=True):
        if "&" in text and unescape(text) != text:
            record |= {"location": "place" if "extent_m" in record else "point", "extra": record.get("extra", {})}
    return records
