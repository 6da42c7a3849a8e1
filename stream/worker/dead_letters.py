"""A record that cannot be used, as it goes to the dead-letter topic."""

from typing import NamedTuple

from stream.worker.fetch import Headers, Record
from stream.worker.sender import Rows, batches_of

_MAX_DETAIL = 300  # characters


class Refusal(NamedTuple):
    reason: str
    detail: str


class Letter(NamedTuple):
    timestamp: int | None
    key: bytes | None
    value: bytes | None
    headers: Headers


def dead_letter(record: Record, topic: str, partition: int, refusal: Refusal, max_bytes: int) -> Letter:
    """The record unchanged, plus headers that say why and where. If that is too large, the start of it."""
    facts = {
        "reason": refusal.reason,
        "detail": refusal.detail[:_MAX_DETAIL],
        "topic": topic,
        "partition": partition,
        "offset": record.offset,
    }
    letter = Letter(record.timestamp, record.key, record.value, [*record.headers, *_headers(facts)])
    ((_, batch),) = batches_of(rows_of([letter]), max_bytes)
    if batch.size() <= max_bytes:
        return letter
    key, value = record.key and record.key[: max_bytes // 8], record.value and record.value[: max_bytes // 4]
    return Letter(record.timestamp, key, value, _headers(facts | {"truncated": len(record.value or b"")}))


def rows_of(letters: list[Letter]) -> Rows:
    return Rows(*zip(*letters, strict=True))


def _headers(facts: dict[str, object]) -> Headers:
    return [(f"geochirp.{name}", str(fact).encode(errors="replace")) for name, fact in facts.items()]
