"""From counts to the estimator that the settings name."""

from dataclasses import replace

import numpy as np

from stream.arrays import Array
from stream.tags.blend import Blend, Weights
from stream.tags.communities import Clustering, choose_k
from stream.tags.counts import Counts, UseLog
from stream.tags.fitting import fit_weights
from stream.tags.mixture import Estimator
from stream.tags.paper import paper_mixture
from stream.tags.settings import TagSettings

# The share of a window's uses that predicts the rest. A small window is cut twice, and the two fits are averaged.
_FIT_SHARES = (2 / 3, 1 / 2)
_NOISY_PAIRS = 100_000


def fit_estimator(log: UseLog, rows: Array, counts: Counts, settings: TagSettings) -> Estimator:
    """Cluster and estimate from the uses that the mask `rows` picks, whose counts are `counts`."""
    k, weights = _tune(log, rows, counts, settings)
    communities = Clustering(counts, log.grid, settings).communities(k)
    if weights is None:
        occupied = empty = paper_mixture(counts, log.grid, communities, settings)
    else:
        occupied, empty = map(Blend(log, rows, counts, communities).mixture, weights)
    return Estimator(counts.cell_posts > 0, occupied, empty)


def _tune(log: UseLog, rows: Array, counts: Counts, settings: TagSettings) -> tuple[int, list[Weights] | None]:
    """The number of communities and, for the default method, the blend's weights, chosen on held-out time."""
    fits = []
    for share in _FIT_SHARES if len(counts.tags) <= _NOISY_PAIRS else _FIT_SHARES[:1]:
        early_rows, late_rows = log.split(rows, share)
        early, late = log.count(early_rows), log.count(late_rows)
        k, communities = choose_k(early, late, log.grid, settings)
        if settings.method != "default":
            return k, None
        settings = replace(settings, communities=k)
        fits.append(fit_weights(Blend(log, early_rows, early, communities), late))
    return k, [Weights.of(flat) for flat in np.mean(fits, axis=0)]
