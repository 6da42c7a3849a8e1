"""The form that every estimator takes: a weighted sum of other cells, a community and the whole area."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from stream.arrays import Array
from stream.tags.best import offer, top_of_rows
from stream.tags.sparse import parts

_HEAD = 50  # a tag that no nearby cell used is tried only if it is this near the top of the community or the area
_DUST = 1e-12  # what is left when a cell is subtracted from its community


@dataclass(frozen=True, slots=True)
class Mixture:
    """p[c] = weights[c] @ sources + community_weight[c] · pooled[community[c]] + overall_weight[c] · overall"""

    weights: csr_array  # [cells, sources]
    sources: csr_array  # [sources, tags]
    community: Array  # [cells]
    community_weight: Array  # [cells]
    pooled: csr_array  # [communities, tags]
    overall_weight: Array  # [cells]
    overall: Array  # [tags]

    def distribution(self, cell: int) -> Array:
        """[tags]: one cell's whole estimate."""
        near = (self.weights[[cell]] @ self.sources).toarray()[0]
        pooled = self.pooled[[self.community[cell]]].toarray()[0]
        p = near + self.community_weight[cell] * pooled + self.overall_weight[cell] * self.overall
        return np.where(p > _DUST, p, 0)

    def top(self, cells: Array, size: int, wanted: Array) -> tuple[Array, Array, Array]:
        """Each cell's likeliest tags (padded with -1) and their p; and the p of its `wanted` tags. [cells, …] each."""
        heads, _ = top_of_rows(self.pooled, size + _HEAD)
        overall_head, _ = top_of_rows(csr_array(self.overall[None]), size + _HEAD)
        heads = np.hstack([heads, np.repeat(overall_head, len(heads), axis=0)])
        return _top(
            cells, np.argsort(self.community[cells], kind="stable"), *parts(self.weights), *parts(self.sources),
            self.community, self.community_weight, *parts(self.pooled), self.overall_weight, self.overall,
            heads, size, wanted,
        )  # fmt: skip


@dataclass(frozen=True, slots=True)
class Estimator:
    """A mixture for the cells that have posts, and one for those that have none. They may be the same."""

    has_posts: Array  # [cells]
    occupied: Mixture
    empty: Mixture

    @property
    def community(self) -> Array:
        return self.occupied.community

    def distribution(self, cell: int) -> Array:
        return (self.occupied if self.has_posts[cell] else self.empty).distribution(cell)

    def top(self, cells: Array, size: int, wanted: Array) -> tuple[Array, Array, Array]:
        """As `Mixture.top`."""
        tags, p, wanted_p = np.empty((len(cells), size), np.int32), np.empty((len(cells), size)), np.empty(wanted.shape)
        for mixture, rows in ((self.occupied, self.has_posts[cells]), (self.empty, ~self.has_posts[cells])):
            tags[rows], p[rows], wanted_p[rows] = mixture.top(cells[rows], size, wanted[rows])
        return tags, p, wanted_p


@njit(cache=True, nogil=True)
def _top(
    cells: Array, order: Array,
    weight_starts: Array, weight_sources: Array, weights: Array, starts: Array, tags: Array, values: Array,
    community: Array, community_weight: Array, pooled_starts: Array, pooled_tags: Array, pooled_values: Array,
    overall_weight: Array, overall: Array, heads: Array, size: int, wanted: Array,
) -> tuple[Array, Array, Array]:  # fmt: skip
    """Cells are taken a community at a time, so that its profile is spread out only once."""
    best_tags = np.full((len(cells), size), -1, np.int32)
    best = np.full((len(cells), size), _DUST)
    wanted_p = np.zeros(wanted.shape)
    near, pooled = np.zeros(len(overall)), np.zeros(len(overall))
    seen_by = np.full(len(overall), -1, np.int32)
    touched = np.empty(len(overall) + 1, np.int32)
    spread = -1
    for row in order:
        cell = cells[row]
        if community[cell] != spread:
            spread = community[cell]
            pooled[:] = 0
            for entry in range(pooled_starts[spread], pooled_starts[spread + 1]):
                pooled[pooled_tags[entry]] = pooled_values[entry]
        count = 0
        for tag in heads[spread]:
            if tag >= 0 and seen_by[tag] != row:
                seen_by[tag], touched[count], count = row, tag, count + 1
        for link in range(weight_starts[cell], weight_starts[cell + 1]):
            for entry in range(starts[weight_sources[link]], starts[weight_sources[link] + 1]):
                tag = tags[entry]
                near[tag] += weights[link] * values[entry]
                touched[count] = tag
                count += seen_by[tag] != row
                seen_by[tag] = row
        for column in range(wanted.shape[1]):
            tag = wanted[row, column]
            if tag >= 0:
                p = near[tag] + community_weight[cell] * pooled[tag] + overall_weight[cell] * overall[tag]
                wanted_p[row, column] = max(p, 0.0)
        for tag in touched[:count]:
            p = near[tag] + community_weight[cell] * pooled[tag] + overall_weight[cell] * overall[tag]
            if p >= best[row, -1]:
                offer(best_tags[row], best[row], tag, p)
            near[tag] = 0
    return best_tags, best, wanted_p
