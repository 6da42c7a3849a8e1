"""The paper's two representations of a cell, its three distances, and the signed influence between cells."""

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from stream.arrays import Array
from stream.tags.counts import Counts
from stream.tags.grid import Grid, arc_km
from stream.tags.settings import TagSettings
from stream.tags.sparse import group_sums, parts, scale_rows, shares

FLOOR = 1e-3  # of a similarity, and of a temporal distance as a share of the window
_PAPER_ALPHA, _PAPER_CELL_KM = 1.01, 50
_PRODUCT, _MINIMUM, _GAP, _SIGNED_GAP = range(4)


def profiles_of(counts: Counts, distance: str) -> csr_array:
    """[cells, tags]: first-adoption times for the temporal distance, and scaled frequencies for the others."""
    if distance == "temporal":
        return counts.matrix(1 + counts.first_use)  # from 1, since a sparse matrix drops zeros
    return _scaled(counts.matrix(counts.uses), distance)


def centroids_of(profiles: csr_array, groups: Array, size: int, distance: str) -> csr_array:
    """[size, tags]: each group's mean profile. A tag's adoption time is the mean over the cells that used it."""
    sums = group_sums(profiles, groups, size).sorted_indices()
    if distance != "temporal":
        return _scaled(sums, distance)
    sums.data /= group_sums(profiles.sign(), groups, size).sorted_indices().data
    return sums


def log_distances(profiles: csr_array, centroids: csr_array, distance: str) -> Array:
    """[profiles, centroids]: the logarithm of the paper's D, shifted so that the nearest possible is 0."""
    if distance == "temporal":
        gaps, shared = _compare(profiles, centroids, _GAP)
        return np.log(np.maximum(np.where(shared > 0, gaps / np.maximum(shared, 1), 1), FLOOR) / FLOOR)
    overlap, _ = _compare(profiles, centroids, _PRODUCT if distance == "cosine" else _MINIMUM)
    similarity = overlap if distance == "cosine" else overlap / (2 - overlap)  # both sum to 1, so Σmax = 2 − Σmin
    return -np.log(np.clip(similarity, FLOOR, 1))


def log_alpha(grid: Grid, settings: TagSettings) -> float:
    """What a kilometre adds to a log distance. By default a cell's width adds what 50 km did in the paper."""
    if not settings.geography:
        return 0.0
    return float(np.log(settings.alpha) if settings.alpha else np.log(_PAPER_ALPHA) * _PAPER_CELL_KM / grid.width_km)


def kilometres(points: Array, centres: Array) -> Array:
    """[points, centres], between unit vectors."""
    return arc_km(np.sqrt(sum((points[:, axis, None] - centres[:, axis]) ** 2 for axis in range(3))))


def influence(counts: Counts, rows: Array, others: Array) -> tuple[Array, Array]:
    """[rows, others] twice: the paper's T_a as a share of the window, and the number of shared tags behind it.

    It is negative where the row's cell takes tags up first, and NaN where the two share none.
    """
    profiles = profiles_of(counts, "temporal")
    gaps, shared = _compare(profiles[rows], profiles[others], _SIGNED_GAP)
    return gaps / np.where(shared > 0, shared, np.nan), shared


def _scaled(frequencies: csr_array, distance: str) -> csr_array:
    if distance == "jaccard":
        return shares(frequencies)
    return scale_rows(frequencies, 1 / np.sqrt(np.maximum(frequencies.power(2).sum(axis=1), 1e-300)))


def _compare(profiles: csr_array, centroids: csr_array, operation: int) -> tuple[Array, Array]:
    by_tag = centroids.tocsc()
    return _sum_over_shared_tags(*parts(profiles), *parts(by_tag), centroids.shape[0], operation)


@njit(cache=True, nogil=True)
def _sum_over_shared_tags(
    starts: Array, tags: Array, values: Array, tag_starts: Array, holders: Array, held: Array, size: int, operation: int
) -> tuple[Array, Array]:
    sums = np.zeros((len(starts) - 1, size))
    shared = np.zeros((len(starts) - 1, size if operation >= _GAP else 0), np.int32)
    for row in range(len(starts) - 1):
        for pair in range(starts[row], starts[row + 1]):
            value = values[pair]
            for entry in range(tag_starts[tags[pair]], tag_starts[tags[pair] + 1]):
                if operation == _PRODUCT:
                    sums[row, holders[entry]] += value * held[entry]
                elif operation == _MINIMUM:
                    sums[row, holders[entry]] += min(value, held[entry])
                else:
                    gap = value - held[entry]
                    sums[row, holders[entry]] += abs(gap) if operation == _GAP else gap
                    shared[row, holders[entry]] += 1
    return sums, shared
