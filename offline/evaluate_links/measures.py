"""The paper's six measures (§5.1), top-1 and top-5, with bootstrap intervals.

A post counts as related if some link is right for it, so one about a place that the catalogue lacks does not.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream.arrays import Array
from stream.places.catalogue import Catalogue

MEASURES = ("Precision", "Recall", "F1", "R-Precision", "R-Recall", "R-F1", "Top-1", "Top-5")
RESAMPLES = 1000


class Truth:
    """The right places of each labelled post."""

    def __init__(self, place_ids: Sequence[frozenset[str]], catalogue: Catalogue) -> None:
        self.related = np.array([bool(ids) for ids in place_ids])
        row_of = catalogue.row_of
        pairs = [post << 32 | row_of[known] for post, ids in enumerate(place_ids) for known in ids if known in row_of]
        self._pairs = np.array(pairs, np.int64)

    def holds(self, places: Array) -> Array:
        """Which of these rows, [posts] or [posts, k], are right. Row -1 never is."""
        return np.isin(np.arange(len(places)) << 32 | places.T, self._pairs).T


class Answers(NamedTuple):
    """One method's, for every labelled post."""

    link: Array  # a row, or -1
    ranked: Array  # [posts, 5]

    @classmethod
    def none(cls, posts: int, top: int) -> "Answers":
        return cls(np.full(posts, -1), np.full((posts, top), -1))


class Estimate(NamedTuple):
    value: float
    low: float  # 95% interval
    high: float

    @classmethod
    def of(cls, samples: Array) -> "Estimate":
        """From the measured value followed by its resampled ones."""
        return cls(float(samples[0]), *np.quantile(samples[1:], [0.025, 0.975]).tolist())


Scores = dict[str, Estimate]  # by measure


def resampled_measures(answers: Answers, truth: Truth, scored: Array, groups: Array, seed: int) -> dict[str, Array]:
    """Each measure over the `scored` posts, then over resamples of their groups.

    One user's posts are alike, so users are resampled whole. One seed draws the same users for every method, which
    makes differences between methods paired.
    """
    linked, in_top = answers.link >= 0, truth.holds(answers.ranked)
    ranks = in_top[:, 0], in_top.any(axis=1)
    events = np.array([truth.holds(answers.link), linked & truth.related, linked, truth.related, *ranks])
    group = np.unique(groups[scored], return_inverse=True)[1]
    counts, rng = np.array([np.bincount(group, event[scored]) for event in events]), np.random.default_rng(seed)
    size = counts.shape[1]
    samples = [counts @ np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES)]
    hits, related_links, links, related, first, in_five = np.array([counts.sum(axis=1), *samples]).T

    def share(part: Array, whole: Array) -> Array:
        return part / np.maximum(whole, 1)

    def three(found: Array) -> tuple[Array, ...]:
        return share(found, links), share(found, related), share(2 * found, links + related)

    values = *three(hits), *three(related_links), share(first, related), share(in_five, related)
    return dict(zip(MEASURES, values, strict=True))
