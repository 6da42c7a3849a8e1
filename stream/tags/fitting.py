"""Fitting the blend: the weights under which a window's early uses best predict its late ones."""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from stream.arrays import Array
from stream.tags.blend import AREA, CLOSE, COMMUNITY, NEW, OWN, WIDE, Blend, Weights
from stream.tags.counts import Counts
from stream.tags.features import pair_features
from stream.tags.sparse import values_at
from stream.tags.uses import scramble

_SAMPLE_PAIRS = 60_000  # early and late together
_PATCH_CELLS = 256
_CELL_CAP_USES = 50  # a cell's say in the fit levels off here, so that the busiest do not decide for all
_RIDGE, _RIDGE_USES = 2e-3, 3.0
_ITERATIONS = 30
_BOUND = 5.0
_SCOPE = {OWN: 0, CLOSE: 1, WIDE: 1}  # which row of the weights a part takes


def fit_weights(blend: Blend, late: Counts) -> list[Array]:
    """Flat weights for cells that have posts, and for cells that have none.

    Beside a cell's own tags, the other parts need only fill the gaps; for an empty cell they must say everything.
    So the second fit takes each cell's own tags away.
    """
    start = np.zeros(Weights.SIZE)
    if not len(late.tags):
        return [start, start]
    loss, bounds = HeldOutLoss(blend, late), [(-_BOUND, _BOUND)] * len(start)
    options = {"maxiter": _ITERATIONS}
    return [minimize(loss, start, (use_own,), jac=True, bounds=bounds, options=options).x for use_own in (True, False)]


class HeldOutLoss:
    """The mean negative log-probability of the late uses, plus a ridge; and its gradient.

    A target is a late (cell, tag) pair whose tag was seen early. A source is an early pair near a sampled cell.
    """

    def __init__(self, blend: Blend, late: Counts) -> None:
        early = blend.counts
        self._blend, self._cells = blend, _sample_cells(early, late)
        self._links = {part: links[self._cells] for part, links in blend.links.items()}

        pairs = np.flatnonzero(np.isin(late.rows, self._cells))
        mass = late.uses[pairs] * _CELL_CAP_USES / (late.cell_uses[late.rows[pairs]] + _CELL_CAP_USES)
        self._ridge = _RIDGE + _RIDGE_USES / mass.sum()
        mass /= mass.sum()
        self._cell_mass = self._by_cell(np.searchsorted(self._cells, late.rows[pairs]), mass)
        known = blend.overall[late.tags[pairs]] > 0
        rows, self._tags, self._mass = late.rows[pairs[known]], late.tags[pairs[known]], mass[known]
        self._target_cells = np.searchsorted(self._cells, rows)

        sources = np.flatnonzero(np.isin(early.rows, np.concatenate([self._cells, self._links[WIDE].indices])))
        self._source_cells, self._source_tags = early.rows[sources], early.tags[sources]
        self._source_voices, self._source_features = early.voices[sources], pair_features(early, sources)
        numbers = np.zeros(len(early.tags))
        numbers[sources] = 1 + np.arange(len(sources))
        self._feeds = {part: self._feed(early.matrix(numbers), links) for part, links in self._links.items()}

        own = values_at(blend.broad, rows, self._tags)
        in_community = values_at(blend.pooled, blend.communities[rows], self._tags) - own
        in_area = blend.overall[self._tags] - own
        self._broad_shares = {
            COMMUNITY: np.maximum(in_community, 0) * blend.community_scale[rows],
            AREA: np.maximum(in_area, 0) * blend.area_scale[rows],
        }
        self._seen_elsewhere = in_area > 0
        self._broad = blend.broad[self._cells]

    def __call__(self, flat: Array, use_own: bool) -> tuple[float, Array]:
        blend, cells, weights = self._blend, self._cells, Weights.of(flat)
        gates = blend.gates(weights, cells)
        gates[:, OWN] *= use_own
        mass = self._mass if use_own else self._mass * self._seen_elsewhere
        new_mass = self._cell_mass - self._by_cell(self._target_cells, mass)
        factors = np.exp(weights.tag @ blend.tag_features.T)
        evidence = self._source_voices * np.exp(weights.pair @ self._source_features.T) * factors[:2, self._source_tags]

        # Each part's share for each target, and summed over all tags for each cell.
        shares, totals = np.empty((len(mass), NEW)), np.ones(gates.shape)
        sizes = [np.bincount(self._source_cells, scope, len(blend.communities)) for scope in evidence]
        for part, scope in _SCOPE.items():
            shares[:, part], totals[:, part] = self._feeds[part] @ evidence[scope], self._links[part] @ sizes[scope]
        for part, broad_shares in self._broad_shares.items():
            shares[:, part] = broad_shares * factors[2, self._tags]
        own_total, communities = self._broad @ factors[2], blend.communities[cells]
        totals[:, COMMUNITY] = ((blend.pooled @ factors[2])[communities] - own_total) * blend.community_scale[cells]
        totals[:, AREA] = (blend.overall @ factors[2] - own_total) * blend.area_scale[cells]

        target_gates = gates[self._target_cells, :NEW]
        rate, total = (target_gates * shares).sum(axis=1) + 1e-100, (gates * totals).sum(axis=1)
        loss = self._cell_mass @ np.log(total) - mass @ np.log(rate) - new_mass @ np.log(gates[:, NEW])

        # The chain rule, from the two sums back to the exponents in which all the weights sit.
        by_share, by_total = target_gates * (-mass / rate)[:, None], gates * (self._cell_mass / total)[:, None]
        explained = by_share * shares
        by_gate = by_total * totals
        by_gate += np.column_stack([*(self._by_cell(self._target_cells, part) for part in explained.T), -new_mass])
        by_source = np.zeros(evidence.shape)
        for part, scope in _SCOPE.items():
            by_source[scope] += self._feeds[part].T @ by_share[:, part]
            by_source[scope] += (self._links[part].T @ by_total[:, part])[self._source_cells]
        by_source *= evidence
        by_tag = [np.bincount(self._source_tags, scope, factors.shape[1]) for scope in by_source]
        by_tag.append(factors[2] * self._by_broad_factor(by_total))
        by_tag[2] += np.bincount(self._tags, explained[:, COMMUNITY] + explained[:, AREA], factors.shape[1])
        gradient = Weights(
            by_source @ self._source_features,
            np.array(by_tag) @ blend.tag_features,
            blend.gate_features[cells].T @ by_gate,
            np.array([blend.own_gate_feature[cells] @ by_gate[:, OWN]]),
        )
        return float(loss + self._ridge * flat @ flat / 2), gradient.flat() + self._ridge * flat

    def _feed(self, numbers: csr_array, links: csr_array) -> csr_array:
        """[targets, sources]: the link from a target's cell to each cell that used its tag."""
        links = links[self._target_cells]
        targets = np.repeat(np.arange(len(self._tags)), np.diff(links.indptr))
        sources = values_at(numbers, links.indices, self._tags[targets]).astype(np.int64) - 1
        used = sources >= 0
        return csr_array((links.data[used], (targets[used], sources[used])), (len(self._tags), len(self._source_tags)))

    def _by_broad_factor(self, by_total: Array) -> Array:
        blend, cells = self._blend, self._cells
        community = by_total[:, COMMUNITY] * blend.community_scale[cells]
        area = by_total[:, AREA] * blend.area_scale[cells]
        pooled = blend.pooled.T @ np.bincount(blend.communities[cells], community, blend.pooled.shape[0])
        return pooled + blend.overall * area.sum() - self._broad.T @ (community + area)

    def _by_cell(self, cells: Array, values: Array) -> Array:
        return np.bincount(cells, values, len(self._cells))


def _sample_cells(early: Counts, late: Counts) -> Array:
    """The cells with late uses or, where they hold too many pairs, random patches of them.

    Cells that are close in H3's order are close on the map, so a patch shares most of its sources.
    """
    patches = np.arange(len(late.occupied), dtype=np.uint64) // _PATCH_CELLS
    cells = late.occupied[np.argsort(scramble(patches), kind="stable")]
    sizes = (np.diff(early.starts) + np.diff(late.starts))[cells]
    return np.sort(cells[np.cumsum(sizes) - sizes < _SAMPLE_PAIRS])
