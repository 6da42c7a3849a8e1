"""One fetch from the input topic: the unit in which posts are scored, sent and counted."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

Headers = list[tuple[str, bytes | None]]


class Record(Protocol):
    offset: int
    timestamp: int | None
    key: bytes | None
    value: bytes | None
    headers: Headers


class Run(NamedTuple):
    """One partition's share. Offsets with no record (aborted, compacted away, or markers) are part of it."""

    partition: int
    start: int
    end: int  # the offset to commit once the run is dealt with
    size: int  # records


@dataclass(frozen=True, eq=False)
class Fetch:
    runs: list[Run]
    records: list[Record]  # the runs' records, one run after another
    rebalance: int = 0  # how many rebalances had begun when it was fetched
