"""Stable 64-bit hashes of strings, and a hash table made of plain arrays.

Models and changelogs store these hashes, so the function is part of both formats.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from stream.arrays import Array, starts_of

_FNV_OFFSET = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def code_points(texts: Sequence[str]) -> tuple[Array, Array]:
    """The characters of all the texts as one uint32 array, and where each text starts in it."""
    points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    return points, starts_of(np.fromiter(map(len, texts), np.int64, len(texts)))


def hash_strings(values: Sequence[str | None]) -> Array:
    """A uint64 for each string; 0 for a missing or empty one."""
    return _hash_rows(*code_points([value or "" for value in values]))


@njit(cache=True, nogil=True, inline="always")
def hash_span(points: Array, start: int, end: int) -> np.uint64:
    """FNV-1a over `points[start:end]`."""
    value = _FNV_OFFSET
    for index in range(start, end):
        value = (value ^ np.uint64(points[index])) * _FNV_PRIME
    return value


@njit(cache=True, nogil=True)
def _hash_rows(points: Array, starts: Array) -> Array:
    hashes = np.zeros(len(starts) - 1, np.uint64)
    for row in range(len(hashes)):
        if starts[row + 1] > starts[row]:
            hashes[row] = hash_span(points, starts[row], starts[row + 1])
    return hashes


@njit(cache=True, nogil=True, inline="always")
def _slot(table: Array, keys: Array, key: np.uint64) -> int:
    """The slot that holds `key`, or the empty one where it belongs."""
    mask = len(table) - 1
    slot = np.int64((key * _GOLDEN) >> np.uint64(32)) & mask
    while table[slot] >= 0 and keys[table[slot]] != key:
        slot = (slot + 1) & mask
    return int(slot)


@njit(cache=True, nogil=True)
def build_table(keys: Array) -> Array:
    """An int32 open-addressing table over distinct uint64 keys, at most half full."""
    size = 2
    while size < 2 * len(keys):
        size *= 2
    table = np.full(size, -1, np.int32)
    for row in range(len(keys)):
        table[_slot(table, keys, keys[row])] = row
    return table


@njit(cache=True, nogil=True, inline="always")
def lookup(table: Array, keys: Array, key: np.uint64) -> int:
    """The row of `key` in `keys`, or -1."""
    return table[_slot(table, keys, key)]


@njit(cache=True, nogil=True)
def lookup_all(table: Array, keys: Array, wanted: Array) -> Array:
    rows = np.empty(len(wanted), np.int32)
    for index in range(len(wanted)):
        rows[index] = lookup(table, keys, wanted[index])
    return rows
