"""Pick each method's settings and threshold by F1 on one part of the labels, and answer for the other."""

from collections.abc import Sequence

import numpy as np

from offline.baselines.task import TOP, Guess, Settings
from offline.evaluate_links.measures import Answers, Truth
from offline.evaluate_links.splits import Fold
from stream.arrays import Array


def best_threshold(relatedness: Array, right: Array, wanted: int) -> tuple[float, float]:
    """The highest F1, and its threshold, when posts at or above one are linked and `wanted` should be."""
    if len(right) == 0:
        return 0.0, np.inf
    order = np.argsort(-relatedness, kind="stable")
    falling = relatedness[order]
    f1 = 2 * np.cumsum(right[order]) / (np.arange(1, len(order) + 1) + wanted)
    f1[:-1][falling[:-1] == falling[1:]] = -1  # no threshold parts equal scores
    best = f1.argmax()
    return float(f1[best]), float(falling[best]) if best < len(order) - 1 else -np.inf


def tune(
    guesses: Sequence[Guess], truth: Truth, marked: Array, folds: Sequence[Fold]
) -> tuple[Answers, list[Settings]]:
    """The answers for each fold's scored posts, and each fold's settings.

    Training never sees markers, so every method is offered the rule that a post with one is related.
    """
    options = [
        (Guess(settings | {"markers": trusted}, places, np.where(marked & trusted, np.inf, relatedness)), right)
        for (settings, places, relatedness), right in ((guess, truth.holds(guess.places[:, 0])) for guess in guesses)
        for trusted in (False, True)
    ]
    answers, chosen = Answers.none(len(marked), TOP), []
    for tuning, scored in folds:
        wanted, tried = truth.related[tuning].sum(), []
        for guess, right in options:
            usable = tuning & (guess.places[:, 0] >= 0)
            tried.append((*best_threshold(guess.relatedness[usable], right[usable], wanted), guess))
        _, threshold, guess = max(tried, key=lambda result: result[0])
        answers.link[scored] = np.where(guess.relatedness >= threshold, guess.places[:, 0], -1)[scored]
        answers.ranked[scored] = guess.places[scored]
        chosen.append(guess.settings)
    return answers, chosen
