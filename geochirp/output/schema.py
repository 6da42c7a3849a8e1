"""The shape of records, which formats with columns need to know before the first one."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson

# A field is `str`, `int`, `float` or `bool`; `dict` for free-form JSON; `[field]` for a list; or a schema of its own.
Schema = Mapping[str, Any]

POST_SCHEMA: Schema = {
    "id": str,
    "user_id": str,
    "created_at": str,
    "lat": float,
    "lon": float,
    "text": str,
    "source": str,
    "location": str,
    "extra": dict,
    "hashtags": [str],
}


def json_text(value: Any) -> str | None:
    return None if value is None else orjson.dumps(value).decode()


def to_arrow(records: Sequence[Mapping[str, Any]], schema: Schema) -> Any:
    """An Arrow table with lists and structs as in the records. Free-form fields become JSON text."""
    import pyarrow as pa

    def arrow_type(kind: Any) -> Any:
        if isinstance(kind, list):
            return pa.list_(arrow_type(kind[0]))
        if isinstance(kind, Mapping):
            return pa.struct({name: arrow_type(inner) for name, inner in kind.items()})
        return {str: pa.string(), dict: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}[kind]

    columns = {}
    for name, kind in schema.items():
        cells = [record.get(name) for record in records]
        columns[name] = pa.array(list(map(json_text, cells)) if kind is dict else cells, arrow_type(kind))
    return pa.table(columns)
