"""The estimators of Niu et al. (section III-B), and the two baselines."""

import numpy as np
from scipy.sparse import csr_array

from stream.arrays import Array
from stream.tags.counts import Counts
from stream.tags.grid import Grid
from stream.tags.mixture import Mixture
from stream.tags.settings import TagSettings
from stream.tags.sparse import diagonal, group_sums, reciprocal, scale_rows, with_values

_RADIUS_CELLS = 6  # the paper's 200 miles, on 50 km cells
_MAX_CELLS_IN_RADIUS = 200


def paper_mixture(
    counts: Counts,
    grid: Grid,
    communities: Array,
    settings: TagSettings,
    leave_out: bool = False,
    distinct_tags: Array | None = None,
) -> Mixture:
    """The estimate that `settings.method` names.

    A source with nothing in it hands its weight on: neighbours and community to each other, and both to the area.
    For scoring, `leave_out` takes each cell out of its community and the area, and β can go by other `distinct_tags`.
    """
    uses, totals = counts.matrix(counts.uses), counts.cell_uses
    left_out = totals * leave_out
    near = _near_cells(counts, grid, settings)
    near_totals = near @ totals
    pooled = group_sums(uses, communities, communities.max() + 1)
    pooled_totals = pooled.sum(axis=1)[communities] - left_out

    distinct_tags = np.diff(counts.starts) if distinct_tags is None else distinct_tags
    beta = np.where(near_totals > 0, _community_weight(distinct_tags, settings), 1)
    in_community = (pooled_totals > 0) & (settings.method != "overall")
    near_weight = np.where(in_community, 1 - beta, near_totals > 0)
    community_weight = np.where(in_community, beta, 0) * reciprocal(pooled_totals)
    overall_weight = (~in_community & (near_totals == 0)) * reciprocal(totals.sum() - left_out)
    if settings.method == "own":
        community_weight, overall_weight = np.zeros(len(grid)), (totals == 0) / totals.sum()
    weights = scale_rows(near, near_weight * reciprocal(near_totals))
    if leave_out:
        weights = weights - diagonal(community_weight + overall_weight)
    return Mixture(weights, uses, communities, community_weight, pooled, overall_weight, counts.by_tag(counts.uses))


def _near_cells(counts: Counts, grid: Grid, settings: TagSettings) -> csr_array:
    """[cells, cells]: 1 for each cell that is pooled into a cell's neighbourhood."""
    if settings.method in ("community", "overall"):
        return csr_array((len(grid), len(grid)))
    if settings.method == "own":
        return diagonal(np.ones(len(grid)))
    if settings.method == "radius":
        radius_km = _RADIUS_CELLS * grid.width_km if settings.radius_km is None else settings.radius_km
        near = grid.nearest(counts.occupied, _MAX_CELLS_IN_RADIUS, within_km=radius_km)
        return with_values(near, np.ones(near.nnz))
    return grid.borders


def _community_weight(distinct_tags: Array, settings: TagSettings) -> Array | float:
    """The paper's β."""
    if settings.method == "hybrid":
        return distinct_tags / distinct_tags.max()
    return settings.beta if settings.method == "hybrid-fixed" else 0.0
