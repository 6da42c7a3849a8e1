"""Conceptual communities: k-means++ over cells, with k given or chosen on held-out time."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from stream.arrays import Array
from stream.tags.counts import Counts
from stream.tags.distances import centroids_of, kilometres, log_alpha, log_distances, profiles_of
from stream.tags.grid import Grid
from stream.tags.settings import TagSettings
from stream.tags.sparse import group_sums, reciprocal, values_at
from stream.tags.uses import scramble

_SAMPLE_CELLS = 2000  # the centroids are found on at most this many, then every cell joins its nearest
_ROUNDS = 8
_SETTLED = 0.01  # the share of cells that may still be moving
_BLOCK_CELLS = 4096
_K_CHOICES = (2, 4, 8, 16, 32, 64, 128)
_SCORED_PAIRS = 100_000
_MIXES = np.array([0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 0.95])
_CELLS_PER_COMMUNITY = 3  # at least, on average, when k is chosen


@dataclass(frozen=True, slots=True)
class _Cells:
    profiles: csr_array
    points: Array

    def __getitem__(self, rows: Array | slice) -> "_Cells":
        return _Cells(self.profiles[rows], self.points[rows])


class Clustering:
    """k-means++ over the occupied cells of `counts`, for any k.

    Its random numbers are hashes of the cells, so a small change in the window seldom changes a seed.
    """

    def __init__(self, counts: Counts, grid: Grid, settings: TagSettings) -> None:
        self._counts, self._grid = counts, grid
        self._distance, self._log_alpha = settings.distance, log_alpha(grid, settings)
        self._all = _Cells(profiles_of(counts, settings.distance), grid.points)
        lots = scramble(grid.cells[counts.occupied])
        sampled = np.sort(np.argsort(lots)[:_SAMPLE_CELLS])
        self._sample, self._lots = self._all[counts.occupied[sampled]], lots[sampled]
        self._seeds: list[int] = []
        self._to_seeds = np.ones(len(sampled))

    def communities(self, k: int) -> Array:
        """Each cell's community, numbered from 0. An empty cell joins that of the nearest occupied one."""
        centroids = self._settle(self._sample[self._first_seeds(k)])
        occupied = self._counts.occupied
        blocks = np.split(occupied, range(_BLOCK_CELLS, len(occupied), _BLOCK_CELLS))
        nearest = np.concatenate([self._between(self._all[block], centroids).argmin(axis=1) for block in blocks])
        communities = np.zeros(len(self._grid), np.int32)
        communities[occupied] = np.unique(nearest, return_inverse=True)[1]
        empty = np.flatnonzero(self._counts.cell_posts == 0)
        communities[empty] = communities[self._grid.nearest(occupied, 1, empty).indices]
        return communities

    def _between(self, cells: _Cells, centroids: _Cells) -> Array:
        distances = log_distances(cells.profiles, centroids.profiles, self._distance)
        if self._log_alpha:
            distances += self._log_alpha * kilometres(cells.points, centroids.points)
        return distances

    def _first_seeds(self, k: int) -> Array:
        """Each seed is drawn in proportion to its squared log distance from the seeds before it."""
        while len(self._seeds) < k and self._to_seeds.max() > 1e-9:
            uniform = (scramble(self._lots + np.uint64(len(self._seeds))) + 1.0) / 2.0**65 * 1.999
            seed = int(np.argmax(self._to_seeds**2 / -np.log(uniform)))
            distances = self._between(self._sample, self._sample[seed : seed + 1])[:, 0]
            self._to_seeds = np.minimum(self._to_seeds, distances) if self._seeds else distances
            self._seeds.append(seed)
        return np.array(self._seeds[:k])

    def _settle(self, centroids: _Cells) -> _Cells:
        """Lloyd's rounds. A centroid is a mean profile and a mean position."""
        sample = self._sample
        previous = np.full(len(sample.points), -1)
        for _ in range(_ROUNDS):
            kept, groups = np.unique(self._between(sample, centroids).argmin(axis=1), return_inverse=True)
            profiles = centroids_of(sample.profiles, groups, len(kept), self._distance)
            centroids = _Cells(profiles, mean_points(sample.points, groups, len(kept)))
            if np.mean(groups != previous) <= _SETTLED:
                break
            previous = groups
        return centroids


def mean_points(points: Array, groups: Array, size: int) -> Array:
    sums = np.column_stack([np.bincount(groups, points[:, axis], size) for axis in range(3)])
    return sums * reciprocal(np.linalg.norm(sums, axis=1))[:, None]


def k_choices(counts: Counts) -> list[int]:
    return [k for k in _K_CHOICES if k * _CELLS_PER_COMMUNITY <= len(counts.occupied)] or [1]


def choose_k(early: Counts, late: Counts, grid: Grid, settings: TagSettings) -> tuple[int, Array]:
    """The k whose communities, found on the early uses, best predict the late ones; and those communities."""
    clustering = Clustering(early, grid, settings)
    choices = [settings.communities] if settings.communities else k_choices(early)
    tried = [(k, clustering.communities(k)) for k in choices]
    return max(tried, key=lambda trial: held_out_likelihood(early, late, trial[1]))


def held_out_likelihood(early: Counts, late: Counts, communities: Array) -> float:
    """The mean log-probability of a late (voice, tag) pair under the early uses of other cells, where they have it.

    A community's shares are mixed with the whole area's, so that no tag is impossible. Small communities need more
    of the area than large ones, so each clustering is scored at its own best mix.
    """
    pairs = np.arange(0, len(late.tags), 1 + len(late.tags) // _SCORED_PAIRS)
    rows, tags, voices = late.rows[pairs], late.tags[pairs], early.matrix(early.voices)
    own, pooled = values_at(voices, rows, tags), group_sums(voices, communities, communities.max() + 1).sorted_indices()
    in_community = values_at(pooled, communities[rows], tags) - own
    in_community *= reciprocal(pooled.sum(axis=1)[communities] - early.cell_mentions)[rows]
    in_area = (early.by_tag(early.voices)[tags] - own) * reciprocal(early.voices.sum() - early.cell_mentions)[rows]
    known = in_area > 0
    if not known.any():
        return 0.0
    mixed = np.outer(_MIXES, in_community[known]) + np.outer(1 - _MIXES, in_area[known])
    return float(np.average(np.log(mixed), axis=1, weights=late.voices[pairs[known]]).max())
