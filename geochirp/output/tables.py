"""Records as Arrow tables. Arrow parses them, so no Python object is made for most of their fields."""

import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from geochirp.output.schema import Schema

_TYPES = {str: pa.string(), dict: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_FORMULA = r"^(?:[\t\r]|[\s\v\x1c-\x1f\x85\p{Z}]*[-=+@＝＋－＠])"
_NULL = msgspec.Raw(b"null")


def to_arrow(lines: Sequence[bytes], schema: Schema, as_text: Collection[str] = ()) -> pa.Table:
    """Lists and structs are as in the records. Free-form fields, and those in `as_text`, become JSON text."""
    verbatim = [name for name, kind in schema.items() if kind is dict or name in as_text]
    parsed = pa.schema({name: _arrow_type(kind) for name, kind in schema.items() if name not in verbatim})
    table, text = parsed.empty_table(), b"\n".join(lines)
    if lines:
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1)
        parsing = pyarrow.json.ParseOptions(parsed, unexpected_field_behavior="ignore")
        table = pyarrow.json.read_json(io.BytesIO(text), reading, parsing)
    records = _decoder_of(*verbatim).decode_lines(text)
    for name in verbatim:
        column = pa.array([bytes(getattr(record, name)) for record in records], pa.string())
        table = table.append_column(name, pc.if_else(pc.equal(column, "null"), None, column))
    return table.select(list(schema))


def to_spreadsheet(lines: Sequence[bytes], schema: Schema) -> pa.Table:
    """A nested field gets its own column, such as `poi_name`. Hashtags are joined by spaces; other lists are JSON."""
    as_text = [name for name, kind in schema.items() if isinstance(kind, list) and kind != [str]]
    return pa.table(dict(_flat_columns(to_arrow(lines, schema, as_text), schema)))


@cache
def _decoder_of(*names: str) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(msgspec.defstruct("Texts", [(name, msgspec.Raw, _NULL) for name in names], gc=False))


def _flat_columns(records: Any, schema: Schema, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, kind in schema.items():
        cells = pc.struct_field(records, name) if prefix else records[name]
        if isinstance(kind, Mapping):
            yield from _flat_columns(cells, kind, f"{prefix}{name}_")
            continue
        if kind == [str]:
            cells = pc.binary_join(cells, " ")
        if kind is str or kind == [str]:  # a spreadsheet shows what follows an apostrophe as text
            cells = pc.replace_substring_regex(cells, _FORMULA, r"'\0")
        yield prefix + name, cells


def _arrow_type(kind: Any) -> pa.DataType:
    if isinstance(kind, list):
        return pa.list_(_arrow_type(kind[0]))
    if isinstance(kind, Mapping):
        return pa.struct({name: _arrow_type(inner) for name, inner in kind.items()})
    return _TYPES[kind]
