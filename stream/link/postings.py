"""Lists of places by key: by word, by user, by the start of a name, by pin."""

from typing import NamedTuple

import numpy as np

from stream.arrays import Array
from stream.hashing import lookup_all
from stream.kernels import kernel, prefetch
from stream.selection import seek


class Postings(NamedTuple):
    """A list of n entries divides all rows into n equal stretches, and a signpost gives each one's first entry."""

    table: Array  # int32: a hash table over `keys`
    keys: Array  # uint64[lists]
    starts: Array  # int64[lists + 1]
    rows: Array  # int32[entries], ascending within a list
    values: Array  # float32[entries, columns]
    signposts: Array  # int32[entries + 1]
    last_row: Array  # int64[2]: the highest of `rows`, and one row's share of them all in 2**32nds

    @classmethod
    def of(cls, table: Array, keys: Array, starts: Array, rows: Array, values: Array) -> "Postings":
        last = int(rows.max(initial=0))
        signposts, last_row = np.empty(len(rows) + 1, np.int32), np.array([last, 2**32 // (last + 1)])
        _put_up_signposts(np.array(starts), np.array(rows), last_row, signposts)  # copies have one type to compile for
        return cls(table, keys, starts, rows, values, signposts, last_row)

    def find(self, keys: Array) -> Array:
        """Each key's list, or -1."""
        return lookup_all(self.table, self.keys, keys)


@kernel
def _stretch(last_row: Array, row: int, entries: int) -> int:
    return min(row, last_row[0]) * last_row[1] * entries >> 32


@kernel
def _put_up_signposts(starts: Array, rows: Array, last_row: Array, signposts: Array) -> None:
    for key in range(len(starts) - 1):
        entry, entries = starts[key], starts[key + 1] - starts[key]
        for stretch in range(entries):
            while entry < starts[key + 1] and _stretch(last_row, rows[entry], entries) < stretch:
                entry += 1
            signposts[starts[key] + stretch] = entry
    signposts[len(rows)] = len(rows)


@kernel
def around(postings: Postings, key: int, first_row: int, last_row: int) -> tuple[int, int]:
    """A range of the list's entries that takes in all of those for these rows, and seldom many more."""
    start = postings.starts[np.uint64(key)]
    entries = postings.starts[np.uint64(key + 1)] - start
    first = start + _stretch(postings.last_row, first_row, entries)
    end = start + min(_stretch(postings.last_row, last_row, entries) + 1, entries)
    return postings.signposts[np.uint64(first)], postings.signposts[np.uint64(end)]


@kernel
def expect(postings: Postings, keys: Array, row: int) -> None:
    """Start loading the parts of these lists that are most likely around `row`."""
    for key in keys:
        start = postings.starts[max(key, 0)]
        entry = start + _stretch(postings.last_row, row, postings.starts[key + 1] - start)
        prefetch(postings.signposts, entry)
        prefetch(postings.rows, entry)
        prefetch(postings.values, entry * postings.values.shape[1])


@kernel
def entry_of(postings: Postings, key: int, row: int) -> int:
    """Where the list holds `row`, or -1."""
    first, end = around(postings, key, row, row)
    entry = seek(postings.rows, first, end, row)
    return entry if entry < end and postings.rows[entry] == row else -1
