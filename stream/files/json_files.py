"""JSON files: one record a line, or documents whose long lists are read an item at a time."""

import codecs
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import orjson

from stream.errors import GeochirpError
from stream.files.options import MAX_RECORD_BYTES
from stream.files.source import TOO_LARGE, Source
from stream.files.values import TOO_DEEP, Fault, as_json, plain
from stream.tally import Dropped

_RECORDS_A_CHUNK = 4096
_MANY_BRACKETS = 450  # with fewer, a record cannot be deep enough to exhaust the stack
_ENVELOPE_CHARACTERS = 4096  # how far into a document its list may start

_WHOLE_LINE = re.compile(rb"(?m)^\x1e?\{ ?\"[^\"].*\}[ \t\r]*$")
_LIST_START = re.compile(r'"(?:features|elements|statuses|posts|tweets|places|records|results|items)"\s*:\s*\[')
_BETWEEN_VALUES = re.compile(r"[\s,\x1e]*")
_DECODER = json.JSONDecoder(strict=False)


@dataclass
class Records:
    """Some of a file's records, each as JSON."""

    values: Sequence[bytes]
    rows: Sequence[int]
    broken: list[Dropped] = field(default_factory=list)


def parse(record: bytes) -> Any:
    """One JSON record, or a `Fault`."""
    if len(record) > MAX_RECORD_BYTES:
        raise Fault("too_large", TOO_LARGE)
    try:
        value = orjson.loads(record)
        return plain(value) if record.count(b"[") + record.count(b"{") > _MANY_BRACKETS else value
    except orjson.JSONDecodeError:
        pass
    try:  # Collectors written in Python leave NaN, and Twitter cut texts in the middle of an emoji.
        return plain(_DECODER.decode(record.decode("utf-8-sig").lstrip("\x1e")))
    except UnicodeDecodeError:
        raise Fault("bad_json", "it is not UTF-8 text; for a file, name its encoding with --encoding") from None
    except RecursionError:
        raise Fault("too_deep", TOO_DEEP) from None
    except Fault:
        raise
    except ValueError as error:
        raise Fault("bad_json", f"it is not JSON, or is cut off ({error})") from None


def looks_like_json(head: bytes) -> bool:
    return bool(re.match(rb"[\s\x1e]*(\{|\[\s*[\[{\]])", head) or _is_lines(head[: 2**18]))


def _is_lines(head: bytes) -> bool:
    return len(list(islice(_WHOLE_LINE.finditer(head), 2))) == 2


def read_json(source: Source) -> Iterator[Records]:
    if not _is_lines(source.head) and _is_document(source.head.decode(errors="replace").strip()):
        return _Documents(source).chunks()
    return _read_lines(source)


def _is_document(head: str) -> bool:
    if re.match(r"\[|\{\s*[\r\n]", head) or _list_start(head, 0):
        return True
    try:
        end = _DECODER.raw_decode(head)[1]
    except (ValueError, RecursionError):
        return False
    return "\n" in head[:end] or bool(re.match(r"[ ,]*\{", head[end:]))


def _list_start(text: str, at: int) -> int:
    """Where the items start, if the value at `at` is a list or an envelope around one; else 0."""
    if text.startswith("[", at):
        return at + 1
    found = _LIST_START.search(text, at, at + _ENVELOPE_CHARACTERS)
    if not found:
        return 0
    try:
        envelope = orjson.loads(text[at : found.end()] + "]}")
    except orjson.JSONDecodeError:
        return 0
    return 0 if envelope.keys() & {"text", "lat", "geometry"} else found.end()


def _read_lines(source: Source) -> Iterator[Records]:
    first = 1
    for block in source.blocks():
        if block is None:
            yield Records([], [], [Dropped(first, "too_large", TOO_LARGE)])
            first += 1
            continue
        lines = block.splitlines() if b"\r" in block else block.removesuffix(b"\n").split(b"\n") if block else []
        if all(lines) and not any(map(bytes.isspace, lines)):
            yield Records(lines, range(first, first + len(lines)))
        else:
            rows = [row for row, line in enumerate(lines, first) if line.strip()]
            yield Records([lines[row - first] for row in rows], rows)
        first += len(lines)


class _Documents:
    """Hands the standard library's decoder one value at a time, from a window that slides over the file."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._pieces = codecs.iterdecode(source.chunks, "utf-8")
        self._text, self._at, self._row = "", 0, 0

    def chunks(self) -> Iterator[Records]:
        values: list[bytes] = []
        rows: list[int] = []
        broken = []
        for value in self._values():
            self._row += 1
            try:
                values.append(as_json(value))
                rows.append(self._row)
            except Fault as fault:
                broken.append(Dropped(self._row, fault.reason, fault.detail))
            if self._row % _RECORDS_A_CHUNK == 0:
                yield Records(values, rows, broken)
                values, rows, broken = [], [], []
        yield Records(values, rows, broken)

    def _values(self) -> Iterator[Any]:
        while opening := self._peek():
            if len(self._text) - self._at < _ENVELOPE_CHARACTERS:
                self._read_more()
            start = _list_start(self._text, self._at)
            if not start:
                yield self._decode()
                continue
            self._at = start
            while self._peek() != "]":
                yield self._decode()
            self._at += 1
            if opening == "{":
                self._text, self._at = '{"":0' + self._text[self._at :], 0
                remark = self._decode().get("remark")
                if isinstance(remark, str) and "error" in remark:
                    cure = "run it again with a longer timeout or a smaller area"
                    raise GeochirpError(f"{self._source.name}: the Overpass query failed ({remark[:200]!r}); {cure}")

    def _peek(self) -> str:
        while True:
            between = _BETWEEN_VALUES.match(self._text, self._at)
            self._at = between.end() if between else self._at
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _read_more(self) -> bool:
        try:
            piece = next(self._pieces, "")
        except UnicodeDecodeError as error:
            raise self._source.not_text() from error
        if piece:
            self._text, self._at = self._text[self._at :] + piece, 0
        return bool(piece)

    def _decode(self) -> Any:
        while True:
            try:
                value, self._at = _DECODER.raw_decode(self._text, self._at)
                return value
            except RecursionError:
                cause = TOO_DEEP
            except ValueError as error:
                cause = f"it is not JSON, or is cut off ({getattr(error, 'msg', error)})"
                waiting = len(self._text) - self._at
                if waiting > MAX_RECORD_BYTES:
                    cause += f", or {TOO_LARGE}"
                elif sum(self._read_more() for _ in range(1 + waiting // 2**20)):  # doubling keeps this linear
                    continue
            raise GeochirpError(f"{self._source.name} record {self._row + 1}: {cause}")
