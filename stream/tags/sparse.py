"""Small operations on compressed-row matrices."""

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from stream.arrays import Array


def parts(matrix: csr_array) -> tuple[Array, Array, Array]:
    """Starts, columns and values, always of the same types, so that a kernel is compiled once."""
    starts, columns = (array.astype(np.int32, copy=False) for array in (matrix.indptr, matrix.indices))
    return starts, columns, matrix.data.astype(np.float64, copy=False)


def with_values(matrix: csr_array, values: Array) -> csr_array:
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def scale_rows(matrix: csr_array, factors: Array) -> csr_array:
    return with_values(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def reciprocal(values: Array) -> Array:
    """1 / values, and 0 where there is nothing to divide by."""
    return np.divide(1, values, out=np.zeros(np.shape(values)), where=values > 0)


def shares(matrix: csr_array) -> csr_array:
    """Each row that has anything, scaled to sum to 1."""
    return scale_rows(matrix, reciprocal(matrix.sum(axis=1)))


def diagonal(values: Array) -> csr_array:
    size = len(values)
    return csr_array((values.astype(np.float64), np.arange(size, dtype=np.int32), np.arange(size + 1, dtype=np.int32)))


def group_sums(matrix: csr_array, groups: Array, size: int) -> csr_array:
    """[size, columns]: the sum of each group's rows."""
    rows = np.arange(len(groups), dtype=np.int32)
    return csr_array((np.ones(len(groups)), (groups.astype(np.int32), rows)), (size, len(groups))) @ matrix


def values_at(matrix: csr_array, rows: Array, columns: Array) -> Array:
    """The entries at these positions, of a matrix with sorted columns. A negative column gives 0."""
    rows, columns = np.broadcast_arrays(rows, columns)
    found = _values_at(*parts(matrix), rows.astype(np.int32).ravel(), columns.astype(np.int32).ravel())
    return found.reshape(rows.shape)


@njit(cache=True, nogil=True)
def _values_at(starts: Array, columns: Array, values: Array, rows: Array, wanted: Array) -> Array:
    found = np.zeros(len(rows))
    for index in range(len(rows)):
        low, high = starts[rows[index]], starts[rows[index] + 1]
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if columns[middle] <= wanted[index] else (low, middle)
        if low < high and columns[low] == wanted[index]:
            found[index] = values[low]
    return found
