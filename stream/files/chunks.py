"""Any supported file, recognised by its content and read a chunk at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from typing import Any

from stream.files.delimited import read_delimited
from stream.files.fields import Fields, Table
from stream.files.json_files import Records, looks_like_json, parse, read_json
from stream.files.source import PARQUET_MAGIC, open_source
from stream.files.values import Fault, shown
from stream.tally import Dropped


def read_chunks(
    path: str | Path, fields: Fields, encoding: str | None, all_columns: bool = False
) -> Iterator[Table | Records]:
    with open_source(path, encoding) as source:
        if source.head.startswith(PARQUET_MAGIC):
            from stream.files.arrow import read_parquet

            yield from read_parquet(source, fields, all_columns)
        elif looks_like_json(source.head):
            yield from read_json(source)
        else:
            yield from read_delimited(source, fields)


def objects_of(records: Records) -> tuple[list[dict[str, Any]], list[int], list[Dropped]]:
    """The records that are JSON objects, their rows, and the others."""
    objects, rows, broken = [], [], list(records.broken)
    for row, record in zip(records.rows, records.values, strict=True):
        try:
            value = parse(record)
            if not isinstance(value, dict):
                raise Fault("bad_row", f"{shown(value)} is not a JSON object")
        except Fault as fault:
            broken.append(Dropped(row, fault.reason, fault.detail))
        else:
            objects.append(value)
            rows.append(row)
    return objects, rows, broken


def tables_of(objects: Sequence[dict[str, Any]], rows: Sequence[int]) -> list[Table]:
    """One table for each set of keys among the objects."""
    if len(set(map(len, objects))) == 1:
        with suppress(KeyError):
            return [Table(tuple(objects[0]), [list(map(itemgetter(key), objects)) for key in objects[0]], rows)]
    members = defaultdict(list)
    for at, shape in enumerate(map(tuple, objects)):
        members[shape].append(at)
    return [
        Table(shape, list(zip(*[objects[at].values() for at in group], strict=True)), [rows[at] for at in group])
        for shape, group in members.items()
    ]


def flatten_feature(feature: dict[str, Any]) -> dict[str, Any]:
    """A GeoJSON feature as a row: its properties, its id and a `geometry`."""
    properties = feature.get("properties")
    row = dict(properties) if isinstance(properties, dict) else {}
    if feature.get("id") is not None and row.get("id") is None:
        row.pop("id", None)
        row["feature_id"] = feature["id"]
    return row | {"geometry": feature.get("geometry")}


def read_tables(path: str | Path, fields: Fields, encoding: str | None) -> Iterator[Table]:
    """A file of flat rows, in any format, as tables that have the fields needed."""
    for chunk in read_chunks(path, fields, encoding):
        if isinstance(chunk, Table):
            yield chunk
            continue
        objects, rows, broken = objects_of(chunk)
        for table in tables_of(objects, rows):
            if missing := fields.missing(table.names):
                detail = fields.describe_missing(missing, table.names)
                broken += [Dropped(row, "bad_row", detail) for row in table.rows]
            else:
                yield table
        yield Table((), [], [], broken)
