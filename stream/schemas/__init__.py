"""The published JSON Schemas of the records."""

from importlib.resources import files
from typing import Any

import orjson


def load_schema(name: str) -> dict[str, Any]:
    """`post`, `annotation` or `estimate`."""
    return orjson.loads(files(__name__).joinpath(f"{name}.json").read_bytes())
