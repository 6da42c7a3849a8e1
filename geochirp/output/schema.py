"""The shape of records, which formats with columns need to know before the first one."""

from collections.abc import Mapping
from typing import Any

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
