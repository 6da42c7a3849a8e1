"""Score the methods side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from offline.baselines.task import Guess, Settings
from offline.evaluate_links.experiment import Experiment
from offline.evaluate_links.measures import Answers, Estimate, Scores, Truth, resampled_measures
from offline.evaluate_links.methods import Methods
from offline.evaluate_links.names import BASELINES
from offline.evaluate_links.splits import authors, folds_of
from offline.evaluate_links.tuning import tune
from offline.sbm.settings import SbmSettings
from stream.arrays import Array


class Result(NamedTuple):
    answers: Answers
    samples: dict[str, Array]  # each measure, then its bootstrap resamples
    settings: Sequence[Settings] = ()  # as tuned in each fold

    @property
    def scores(self) -> Scores:
        return {measure: Estimate.of(samples) for measure, samples in self.samples.items()}


@dataclass
class Comparison:
    experiment: Experiment
    results: dict[str, Result] = field(default_factory=dict)
    sweeps: dict[str, dict[int, Scores]] = field(default_factory=dict)  # the sBM's, by setting and value
    confidence: Array | None = None  # of the default's links

    def __post_init__(self) -> None:
        self.folds = folds_of(self.experiment.labelled, self.experiment.split, self.experiment.seed)
        self.scored = np.any([fold.scored for fold in self.folds], axis=0)
        self.authors = authors(self.experiment.labelled)
        self.methods = Methods(self.experiment)
        self.truth = Truth(self.experiment.place_ids, self.methods.catalogue)

    def run(self, method: str) -> None:
        if method == "default":
            answers, self.confidence = self.methods.default(self.folds)
            self.results[method] = self._measure(answers)
            return
        guesses = self.methods.guesses(method)
        self.results[method] = self._tune(guesses)
        if method == "sBM":
            self._sweep(guesses, "regions", {"dummies": SbmSettings.max_dummies})
            self._sweep(guesses, "dummies", {"regions": SbmSettings.regions})

    def gain(self, method: str) -> tuple[str, Estimate] | None:
        """The baseline with the best F1, and a method's relative gain over it, if both were run."""
        f1 = {name: result.samples["F1"] for name, result in self.results.items()}
        rival = max((name for name in BASELINES if name in f1), key=lambda name: f1[name][0], default=None)
        if method not in f1 or rival is None or not f1[rival].all():
            return None
        return rival, Estimate.of(f1[method] / f1[rival] - 1)

    def _measure(self, answers: Answers) -> Result:
        return Result(answers, resampled_measures(answers, self.truth, self.scored, self.authors, self.experiment.seed))

    def _tune(self, guesses: list[Guess]) -> Result:
        answers, settings = tune(guesses, self.truth, self.methods.marked, self.folds)
        return self._measure(answers)._replace(settings=settings)

    def _sweep(self, guesses: list[Guess], setting: str, held: Settings) -> None:
        line = [guess for guess in guesses if held.items() <= guess.settings.items()]
        values = sorted({guess.settings[setting] for guess in line})
        if len(values) > 1:
            self.sweeps[setting] = {v: self._tune([g for g in line if g.settings[setting] == v]).scores for v in values}
