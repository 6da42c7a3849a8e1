"""Run each compared method on an experiment."""

from collections.abc import Iterator

import numpy as np

from offline.baselines import classifiers, rankers, supervised, w4
from offline.baselines.task import TOP, Guess, Ranking, Settings, Task, compose
from offline.evaluate_links.experiment import Experiment
from offline.evaluate_links.measures import Answers
from offline.evaluate_links.splits import Fold
from offline.link.validation import Validation
from offline.train import TrainSettings, train
from offline.weak_labels import label_posts
from stream.arrays import Array
from stream.errors import GeochirpError
from stream.hashing import hash_strings
from stream.link.annotator import linkable
from stream.link.links import LinkOptions
from stream.link.markers import NO_MARKER, read_markers
from stream.link.model import Model
from stream.posts.batch import PostBatch
from stream.sbm.frozen import FrozenSbm


class Methods:
    """All of the paper's methods learn from the same weak labels and rank the same candidates."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.seed = experiment, experiment.seed
        bare = Model(train(experiment.catalogue, PostBatch.concat([])).arrays)
        self.catalogue = bare.catalogue  # every row from here on is one of these
        tips = experiment.tips
        if tips is not None:
            tips = self._rows_of(experiment.catalogue.ids.take(tips[0])), tips[1]
        training = experiment.training.where(linkable(bare.area, experiment.training)[0])
        if len(training) == 0:
            raise GeochirpError("no training post lies in the area that the catalogue covers")
        weak = label_posts(bare.linker, self.catalogue, training)
        self.task = Task(self.catalogue, bare.linker.tables.tiles, tips, weak.corpus(), training.time_ms[weak.usable])

        posts = experiment.labelled
        marked = read_markers(posts.texts, posts.place_names)
        self.marked = marked.style != NO_MARKER
        self.queries = self.task.ask(marked.tokens, hash_strings(posts.user_ids), posts.time_ms, posts.lat, posts.lon)
        self.sbm: FrozenSbm | None = None  # with the default settings, once "sBM" has run
        self._classified: dict[bool, list[tuple[Settings, Array]]] = {}
        self._ranked: dict[str, list[Ranking]] = {}

    def guesses(self, method: str) -> list[Guess]:
        """One for each of the settings of any method but the default."""
        if method == "nearest":
            return rankers.nearest(self.queries)
        if method == "RANK":
            return list(rankers.within_radius(self.task, self.queries))
        if method in ("sBM", "sBM-T"):
            return list(self._by_sbm(with_tips=method == "sBM"))
        parts = method.split("-")
        return compose(self._classify("R" in parts), self._rank(parts[-1] if parts[-1] in ("LR", "W4") else ""))

    def default(self, folds: list[Fold]) -> tuple[Answers, Array]:
        """What `train` and `annotate` give, with each fold's tuning posts as validation, and each link's confidence."""
        data = self.experiment
        answers, confidence = Answers.none(len(data.labelled), TOP), np.zeros(len(data.labelled))
        for tuning, scored in folds:
            validation = Validation(
                data.labelled.where(tuning), [data.place_ids[row] for row in np.flatnonzero(tuning)]
            )
            trained = train(data.catalogue, data.training, data.tips, validation, TrainSettings(seed=self.seed))
            model = Model(trained.arrays)
            asked = scored & linkable(model.area, data.labelled)[0]  # `annotate` filters out the rest
            links = model.link(data.labelled.where(asked), LinkOptions(top=TOP))
            rows = np.append(self._rows_of(model.catalogue.ids.tolist()), -1)
            answers.link[asked], answers.ranked[asked] = rows[links.place], rows[links.candidates]
            confidence[asked] = links.confidence
        return answers, confidence

    def _rows_of(self, place_ids: list[str]) -> Array:
        return np.array([self.catalogue.row_of[place] for place in place_ids], np.int32)

    def _by_sbm(self, with_tips: bool) -> Iterator[Guess]:
        for settings, sbm in supervised.sweep(self.task, self.task.tips if with_tips else None, self.seed):
            if with_tips and self.sbm is None:
                self.sbm = sbm
            yield from supervised.by_sbm(self.task, self.queries, settings, sbm)

    def _classify(self, with_regions: bool) -> list[tuple[Settings, Array]]:
        if with_regions not in self._classified:
            classify = classifiers.by_words_and_regions if with_regions else classifiers.by_words
            self._classified[with_regions] = list(classify(self.task, self.queries, self.seed))
        return self._classified[with_regions]

    def _rank(self, ranker: str) -> list[Ranking]:
        if ranker not in self._ranked:
            rankings = {
                "": rankers.by_distance_and_words(self.task, self.queries),
                "LR": rankers.by_learning(self.task, self.queries, self.seed),
                "W4": w4.by_topics(self.task, self.queries, self.seed),
            }
            self._ranked[ranker] = list(rankings[ranker])  # generators: only this one does any work
        return self._ranked[ranker]
