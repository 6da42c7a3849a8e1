"""A Kafka record as one line of JSON."""

from typing import Any

import orjson
from confluent_kafka import Message

_DEAD_LETTER = "geochirp.reason"


def json_line(message: Message, envelope: bool = False) -> bytes:
    """A JSON object as it is; anything else in an envelope, so that every line parses and none drives a terminal."""
    headers = dict(message.headers() or ())
    value = message.value()
    is_object = value is not None and _is_json_object(value)
    shown: Any = orjson.Fragment(_on_one_line(value)) if value and is_object else _text(value)
    if envelope or not is_object or _DEAD_LETTER in headers:
        shown = {
            "key": _text(message.key()),
            "partition": message.partition(),
            "offset": message.offset(),
            "timestamp_ms": message.timestamp()[1],
            "headers": {name: _text(content) for name, content in headers.items()},
            "value": shown,
        }
    return orjson.dumps(shown, option=orjson.OPT_APPEND_NEWLINE)


def _is_json_object(value: bytes) -> bool:
    try:
        return isinstance(orjson.loads(value), dict)
    except orjson.JSONDecodeError:
        return False


def _on_one_line(json: bytes) -> bytes:
    """In valid JSON, a raw line break can only be white space."""
    return json.translate(None, b"\r\n")


def _text(content: bytes | str | None) -> str | None:
    return content.decode(errors="backslashreplace") if isinstance(content, bytes) else content
