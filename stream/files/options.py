"""What a user can say about their files, and the limits on what is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

MAX_RECORD_BYTES = 32 * 2**20  # a page of 500 tweets with every expansion is about 3 MB
MAX_TEXT_CHARACTERS = 100_000  # X allows 25,000
MAX_NAME_CHARACTERS = 1_000  # ids, users, sources and the names of places
MAX_COLUMNS = 2_000
MAX_NESTING = 64


@dataclass(frozen=True)
class ReadOptions:
    since_ms: int | None = None
    until_ms: int | None = None  # exclusive
    timezone: tzinfo = UTC  # of times that have no offset
    date_order: str | None = None  # "dmy" or "mdy"
    columns: Mapping[str, str] = field(default_factory=dict)  # field to column; an empty name ignores the field
    encoding: str | None = None
