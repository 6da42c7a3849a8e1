"""How well an estimate matches the tags that a cell really used (Niu et al., section IV-B)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

from stream.arrays import Array

DEPTHS = (1, 2, 5, 10, 20, 50, 100)  # the n of precision and recall at n
PERCENTS = (10, 20, 50, 100)
AT_10 = DEPTHS.index(10)


@dataclass(frozen=True, slots=True)
class Scores:
    precision: Array  # at each of DEPTHS
    recall: Array
    divergence: Array  # at each of PERCENTS
    mass: float  # the share of the real uses that the ten likeliest tags cover
    promised: float  # the share that the estimate said they would cover

    @property
    def f1(self) -> Array:
        return 2 * self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-300)

    @classmethod
    def mean(cls, cells: list["Scores"]) -> "Scores":
        return cls(*(np.mean([getattr(cell, name) for cell in cells], axis=0) for name in cls.__slots__))


def score_cell(estimate: Array, tags: Array, uses: Array) -> Scores:
    """`estimate` has a probability for every tag. `tags` (ascending) and `uses` are what the cell really used."""
    ranked = _likeliest(estimate, max(len(tags), DEPTHS[-1]))
    p, used = estimate[ranked], np.isin(ranked, tags)
    hits = np.array([p[:depth] @ used[:depth] for depth in DEPTHS])
    precision = hits / np.maximum([p[:depth].sum() for depth in DEPTHS], 1e-300)
    recall = hits / max(estimate[tags].sum(), 1e-300)
    commonest = np.argsort(-uses, kind="stable")
    sizes = [-(-len(tags) * percent // 100) for percent in PERCENTS]
    divergence = [jensen_shannon(ranked[:n], p[:n], tags[commonest[:n]], uses[commonest[:n]]) for n in sizes]
    mass = uses[np.isin(tags, ranked[:10])].sum() / uses.sum()
    return Scores(precision, recall, np.array(divergence), float(mass), float(p[:10].sum()))


def jensen_shannon(tags_a: Array, weights_a: Array, tags_b: Array, weights_b: Array) -> float:
    """In nats, between two lists of tags, each renormalised. The worst, ln 2, if they share none."""
    _, in_a, in_b = np.intersect1d(tags_a, tags_b, assume_unique=True, return_indices=True)
    a, b = weights_a[in_a] / max(weights_a.sum(), 1e-300), weights_b[in_b] / weights_b.sum()
    middle = (a + b) / 2
    return float((rel_entr(a, middle).sum() + rel_entr(b, middle).sum() + (2 - a.sum() - b.sum()) * np.log(2)) / 2)


def _likeliest(estimate: Array, size: int) -> Array:
    tags = np.flatnonzero(estimate)
    if len(tags) > size:
        tags = tags[estimate[tags] >= np.partition(estimate[tags], -size)[-size]]
    return tags[np.argsort(-estimate[tags], kind="stable")[:size]]
