"""Array types, and the few array helpers that every package uses."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]

_FEW_ROWS = 16


def starts_of(lengths: Array) -> Array:
    """Row `i` of a ragged array with these row lengths spans `starts[i]:starts[i + 1]`."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=starts[1:])
    return starts


def with_prefix(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under_prefix(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


@dataclass(frozen=True, slots=True)
class Strings:
    """A column of strings as two plain arrays, so that it can be memory-mapped and read from numba."""

    utf8: Array
    starts: Array

    @classmethod
    def of(cls, values: Iterable[str]) -> "Strings":
        encoded = [value.encode() for value in values]
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        return cls(np.frombuffer(b"".join(encoded), np.uint8), starts_of(lengths))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> str:
        return self.utf8[self.starts[row] : self.starts[row + 1]].tobytes().decode()

    def take(self, rows: Array) -> list[str]:
        """Gathered into one buffer and split there, at a byte that UTF-8 never uses, which keeps the loop in C."""
        if len(rows) < _FEW_ROWS or not len(self.utf8):
            return [self[row] for row in rows.tolist()]
        first = self.starts[rows]
        ends = np.cumsum(self.starts[rows + 1] - first + 1)
        lengths = np.diff(ends, prepend=0)
        gathered = self.utf8.take(np.repeat(first + lengths - ends, lengths) + np.arange(lengths.sum()), mode="clip")
        gathered[ends - 1] = 0xFF
        return list(map(bytes.decode, gathered.tobytes().split(b"\xff")[:-1]))

    def tolist(self) -> list[str]:
        utf8 = self.utf8.tobytes()
        return [utf8[start:end].decode() for start, end in pairwise(self.starts.tolist())]
