"""Every estimator and distance, scored in two ways.

Ahead: estimate from the first half, and score on the second. This is what a live map does.
As in the paper: find communities on the first half, then estimate a cell's second half from other cells' second half.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from offline.evaluate_tags.measures import Scores
from offline.evaluate_tags.split import Split
from stream.arrays import Array
from stream.tags.communities import Clustering, held_out_likelihood, k_choices
from stream.tags.methods import fit_estimator
from stream.tags.paper import paper_mixture
from stream.tags.settings import BASELINES, DISTANCES, PAPER_METHODS, TagSettings

NO_COMMUNITIES = "default, one community"


@dataclass(frozen=True, slots=True)
class Trial:
    """Community-based estimation with one number of communities."""

    k: int
    scores: Scores
    likelihood: float


@dataclass(frozen=True, slots=True)
class Comparison:
    split: Split
    settings: TagSettings
    k: int
    ahead: dict[str, Scores]
    hidden: dict[str, Scores]  # ahead, with the cell's own posts taken away
    by_distance: dict[str, Scores]  # the paper's Table III
    by_estimator: dict[str, Scores]  # the paper's Table IV
    by_k: list[Trial]  # the paper's Figure 6


def compare(split: Split, settings: TagSettings) -> Comparison:
    communities, ahead = _ahead(split, split.scored, split.first_rows, settings)
    hidden: defaultdict[str, list[Scores]] = defaultdict(list)
    for cells, rows in split.hidden_folds():
        for name, scores in _ahead(split, cells, rows, settings)[1].items():
            hidden[name] += scores

    k, grid = int(communities.max()) + 1, split.log.grid
    by_distance = {}
    for geography, distance in product((True, False), DISTANCES):
        clustering = Clustering(split.first, grid, replace(settings, distance=distance, geography=geography))
        name = f"{distance} + geography" if geography else distance
        by_distance[name] = _as_in_paper(split, clustering.communities(k), settings)
    by_estimator = {
        method: _as_in_paper(split, communities, settings, method) for method in (*PAPER_METHODS, "overall")
    }

    clustering, by_k = Clustering(split.first, grid, settings), []
    for size in sorted({1, k, *k_choices(split.first)}):
        found = clustering.communities(size)
        likelihood = held_out_likelihood(split.first, split.second, found)
        by_k.append(Trial(size, _as_in_paper(split, found, settings), likelihood))
    return Comparison(split, settings, k, _means(ahead), _means(hidden), by_distance, by_estimator, by_k)


def _ahead(split: Split, cells: Array, rows: Array, settings: TagSettings) -> tuple[Array, dict[str, list[Scores]]]:
    """The communities found in `rows`, and every method's scores on `cells`."""
    log, counts, learned = split.log, split.log.count(rows), replace(settings, method="default")
    default = fit_estimator(log, rows, counts, learned)
    scores = {
        "default": split.score(default, cells),
        NO_COMMUNITIES: split.score(fit_estimator(log, rows, counts, replace(learned, communities=1)), cells),
    }
    for method in (*PAPER_METHODS, *BASELINES):
        mixture = paper_mixture(counts, log.grid, default.community, replace(settings, method=method))
        scores[method] = split.score(mixture, cells)
    return default.community, scores


def _as_in_paper(split: Split, communities: Array, settings: TagSettings, method: str = "community") -> Scores:
    distinct_tags = np.diff(split.first.starts)  # β must not see the half that is scored
    settings = replace(settings, method=method)
    mixture = paper_mixture(split.second, split.log.grid, communities, settings, True, distinct_tags)
    return Scores.mean(split.score(mixture))


def _means(scores: dict[str, list[Scores]]) -> dict[str, Scores]:
    return {name: Scores.mean(cells) for name, cells in scores.items()}
