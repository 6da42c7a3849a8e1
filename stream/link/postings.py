"""Lists of places by key: by word, by user, by the start of a name, by pin."""

from typing import NamedTuple

from stream.arrays import Array
from stream.geo.nearby import kernel
from stream.hashing import lookup_all


class Postings(NamedTuple):
    table: Array  # int32: a hash table over `keys`
    keys: Array  # uint64[lists]
    starts: Array  # int64[lists + 1]
    rows: Array  # int32[entries], ascending within a list
    values: Array  # float32[entries, columns]

    def find(self, keys: Array) -> Array:
        """Each key's list, or -1."""
        return lookup_all(self.table, self.keys, keys)


@kernel
def seek(rows: Array, first: int, last: int, row: int) -> int:
    """The first index of `rows[first:last]` that holds `row` or more."""
    size = last - first
    while size > 1:  # no branch on the data, which the processor could not predict
        half = size >> 1
        first += half * (rows[first + half - 1] < row)
        size -= half
    return first + (size == 1 and rows[first] < row)
