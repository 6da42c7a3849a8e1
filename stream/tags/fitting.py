"""Fitting the blend: the weights under which a window's early uses best predict its late ones."""

import numpy as np
from scipy.optimize import minimize

from stream.arrays import Array
from stream.tags.blend import NEW, OWN, Blend, Weights
from stream.tags.counts import Counts
from stream.tags.features import pair_features
from stream.tags.sparse import values_at, with_values
from stream.tags.uses import scramble

FIT_SHARE = 2 / 3  # of a window's uses, the earliest; the rest are held out

_SAMPLE_PAIRS = 120_000  # early and late together
_CELL_CAP_USES = 50  # a cell's say in the fit levels off here, so that the busiest do not decide for all
_RIDGE, _RIDGE_USES = 2e-3, 3.0
_ITERATIONS = 40
_BOUND = 5.0


def fit_weights(blend: Blend, late: Counts) -> Weights:
    start = np.zeros(Weights.SIZE)
    if not len(late.tags):
        return Weights.of(start)
    bounds = [(-_BOUND, _BOUND)] * len(start)
    found = minimize(HeldOutLoss(blend, late), start, jac=True, bounds=bounds, options={"maxiter": _ITERATIONS})
    return Weights.of(found.x)


class HeldOutLoss:
    """The mean negative log-probability of the late uses, plus a ridge; and its gradient.

    A target is a late (cell, tag) pair whose tag was seen early. Cells are numbered within the sample.
    """

    def __init__(self, blend: Blend, late: Counts) -> None:
        early = blend.counts
        self._blend, self._cells = blend, _sample_cells(early, late)
        number = np.full(early.shape[0], -1)
        number[self._cells] = np.arange(len(self._cells))

        pairs = np.flatnonzero(number[late.rows] >= 0)
        cells, tags = number[late.rows[pairs]], late.tags[pairs]
        mass = late.uses[pairs] * _CELL_CAP_USES / (late.cell_uses[late.rows[pairs]] + _CELL_CAP_USES)
        self._ridge = _RIDGE + _RIDGE_USES / mass.sum()
        mass /= mass.sum()
        known = blend.overall[tags] > 0
        self._cell_mass, self._new_mass = self._by_cell(cells, mass), self._by_cell(cells, mass * ~known)
        self._target_cells, self._target_tags, self._mass = cells[known], tags[known], mass[known]

        own = np.flatnonzero(number[early.rows] >= 0)
        self._own_cells, self._own_tags = number[early.rows[own]], early.tags[own]
        self._own_features = pair_features(early, own)
        self._own_shares = early.voices[own] * blend.own_scale[early.rows[own]]
        _, self._own_pairs, self._own_targets = np.intersect1d(
            self._own_cells << 32 | self._own_tags, self._target_cells << 32 | self._target_tags, True, True
        )

        self._borrowed = blend.borrowed_parts(self._cells)
        self._shares = np.zeros((len(self._mass), NEW))
        for sources, parts in self._borrowed:
            for part, links in parts.items():
                links = links[self._target_cells]
                found = values_at(sources, links.indices, np.repeat(self._target_tags, np.diff(links.indptr)))
                self._shares[:, part] = np.maximum(with_values(links, links.data * found).sum(axis=1), 0)

    def __call__(self, flat: Array) -> tuple[float, Array]:
        blend, weights = self._blend, Weights.of(flat)
        gates = blend.gates(weights, self._cells)
        factors = np.exp(weights.tag.T @ blend.tag_features.T)
        own = self._own_shares * np.exp(self._own_features @ weights.own_pair) * factors[0, self._own_tags]

        # Each part's rate for each target, and summed over all tags for each cell.
        rates, totals = self._shares.copy(), np.ones(gates.shape)
        rates[self._own_targets, OWN], totals[:, OWN] = own[self._own_pairs], self._by_cell(self._own_cells, own)
        for factor, (sources, parts) in zip(factors[1:], self._borrowed, strict=True):
            source_totals = sources @ factor
            for part, links in parts.items():
                rates[:, part] *= factor[self._target_tags]
                totals[:, part] = links @ source_totals
        rates *= gates[self._target_cells, :NEW]
        totals *= gates
        rate, total = rates.sum(axis=1) + 1e-300, totals.sum(axis=1)
        loss = self._cell_mass @ np.log(total) - self._mass @ np.log(rate) - self._new_mass @ np.log(gates[:, NEW])

        # Every weight sits in an exponent, so its gradient is the mass expected less the mass explained.
        explained = rates * (self._mass / rate)[:, None]
        per_rate = gates * (self._cell_mass / total)[:, None]
        by_gate = totals * (self._cell_mass / total)[:, None]
        by_gate -= np.column_stack([*(self._by_cell(self._target_cells, part) for part in explained.T), self._new_mass])
        by_own = own * per_rate[self._own_cells, OWN]
        by_own[self._own_pairs] -= explained[self._own_targets, OWN]
        by_tag = [np.bincount(self._own_tags, by_own, factors.shape[1])]
        for factor, (sources, parts) in zip(factors[1:], self._borrowed, strict=True):
            expected = factor * (sources.T @ sum(links.T @ per_rate[:, part] for part, links in parts.items()))
            by_tag.append(expected - np.bincount(self._target_tags, explained[:, list(parts)].sum(axis=1), len(factor)))
        gradient = Weights(
            by_own @ self._own_features,
            (np.array(by_tag) @ blend.tag_features).T,
            blend.gate_features[self._cells].T @ by_gate,
            np.array([blend.own_gate_feature(self._cells) @ by_gate[:, OWN]]),
        )
        return float(loss + self._ridge * flat @ flat / 2), gradient.flat() + self._ridge * flat

    def _by_cell(self, cells: Array, values: Array) -> Array:
        return np.bincount(cells, values, len(self._cells))


def _sample_cells(early: Counts, late: Counts) -> Array:
    """The cells with late uses or, where they hold too many pairs, some of them at random."""
    cells = late.occupied[np.argsort(scramble(np.arange(len(late.occupied), dtype=np.uint64)))]
    sizes = (np.diff(early.starts) + np.diff(late.starts))[cells]
    return np.sort(cells[np.cumsum(sizes) - sizes < _SAMPLE_PAIRS])
