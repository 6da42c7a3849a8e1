"""JSON for many records at once, with no Python object for each. Libraries encode the values, and this joins them.

A column is JSON Lines: one value for each record.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np
import orjson
from numba import njit

from stream.arrays import Array, Strings
from stream.kernels import kernel

_NEWLINE, _COMMA, _QUOTE, _BACKSLASH, _SPACE = b'\n,"\\ '

encoded = msgspec.json.Encoder().encode_lines


class Records(NamedTuple):
    utf8: Array
    starts: Array  # int64[records + 1]

    def tolist(self) -> list[bytes]:
        utf8 = self.utf8.tobytes()
        return [utf8[start:end] for start, end in pairwise(self.starts.tolist())]


class Objects:
    """Makes objects with these keys."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._texts = b"{%b:\n}\n" % b":\n,".join(map(orjson.dumps, keys))

    def of(self, *columns: bytes) -> Records:
        lines = np.frombuffer(b"".join([b"\n", *columns, self._texts]), np.uint8)
        return Records(*_fill(lines, (lines == _NEWLINE).nonzero()[0], len(columns)))


def numbers(values: Array) -> bytes:
    """Or booleans."""
    listed = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    return listed[1:-1].replace(b",", b"\n") + b"\n" if len(values) else b""


def strings(column: Strings, rows: Array) -> bytes:
    """Some rows of the column, which are copied as they are unless one needs escaping."""
    lines, is_plain = _quoted(column.utf8, column.starts, rows)
    return lines.tobytes() if is_plain else encoded(column.take(rows))


def lists(items: Records, lengths: Array) -> bytes:
    """A column of lists, each of as many of the items."""
    return _lists(*items, lengths).tobytes()


@kernel
def _copy(source: Array, start: int, end: int, out: Array, at: int) -> int:
    """Returns where the copy ends in `out`."""
    for step in range(np.uint64(end - start)):
        out[np.uint64(at) + step] = source[np.uint64(start) + step]
    return at + end - start


@njit(cache=True, nogil=True)
def _fill(lines: Array, newlines: Array, columns: int) -> tuple[Array, Array]:
    """`lines` is a blank line, the columns one after another, and the texts that go around their values."""
    texts = len(newlines) - columns - 2
    records, text_bytes = texts // columns, newlines[-1] - newlines[texts] - columns - 1
    out = np.empty(newlines[texts] - texts + records * text_bytes, np.uint8)
    starts, at = np.zeros(records + 1, np.int64), 0
    for record in range(records):
        for part in range(2 * columns + 1):
            line = np.uint64(part // 2 * records + record if part % 2 else texts + part // 2)
            at = _copy(lines, newlines[line] + 1, newlines[line + np.uint64(1)], out, at)
        starts[record + 1] = at
    return out, starts


@njit(cache=True, nogil=True)
def _quoted(utf8: Array, starts: Array, rows: Array) -> tuple[Array, bool]:
    size = 0
    for row in rows:
        size += starts[row + 1] - starts[row] + 3
    out, at, is_plain = np.empty(size, np.uint8), 0, True
    for row in rows:
        out[at] = _QUOTE
        for letter in utf8[starts[row] : starts[row + 1]]:
            at += 1
            out[at] = letter
            is_plain &= (letter >= _SPACE) & (letter != _QUOTE) & (letter != _BACKSLASH)
        out[at + 1], out[at + 2] = _QUOTE, _NEWLINE
        at += 3
    return out, is_plain


@njit(cache=True, nogil=True)
def _lists(utf8: Array, starts: Array, lengths: Array) -> Array:
    out, at, item = np.empty(len(utf8) + len(starts) + 3 * len(lengths), np.uint8), 0, 0
    for length in lengths:
        out[at] = ord("[")
        for _ in range(length):
            at = _copy(utf8, starts[item], starts[item + 1], out, at + 1)
            out[at] = _COMMA
            item += 1
        at += length == 0
        out[at], out[at + 1] = ord("]"), _NEWLINE
        at += 2
    return out[:at]
