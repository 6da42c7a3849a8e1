"""From counts to the estimator that the settings name."""

from stream.arrays import Array
from stream.tags.blend import Blend, Weights
from stream.tags.communities import Clustering, choose_k
from stream.tags.counts import Counts, UseLog
from stream.tags.fitting import FIT_SHARE, fit_weights
from stream.tags.mixture import Estimator
from stream.tags.paper import paper_mixture
from stream.tags.settings import TagSettings


def fit_estimator(log: UseLog, rows: Array, counts: Counts, settings: TagSettings) -> Estimator:
    """Cluster and estimate from the uses that the mask `rows` picks, whose counts are `counts`."""
    k, weights = _tune(log, rows, settings)
    communities = Clustering(counts, log.grid, settings).communities(k)
    if weights is None:
        occupied = empty = paper_mixture(counts, log.grid, communities, settings)
    else:
        occupied, empty = map(Blend(log, rows, counts, communities).mixture, weights)
    return Estimator(counts.cell_posts > 0, occupied, empty)


def _tune(log: UseLog, rows: Array, settings: TagSettings) -> tuple[int, tuple[Weights, Weights] | None]:
    """The number of communities and, for the default method, the blend's weights, chosen on held-out time."""
    early_rows, late_rows = log.split(rows, FIT_SHARE)
    early, late = log.count(early_rows), log.count(late_rows)
    k, communities = choose_k(early, late, log.grid, settings)
    return k, fit_weights(Blend(log, early_rows, early, communities), late) if settings.method == "default" else None
