"""Which place? By distance alone, RANK's radius, CLASS's Gaussian, and a learned ranker (Lian and Xie, 2011)."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from offline.baselines.classifiers import COSTS, fit_svm
from offline.baselines.language import LanguageModels, count_pairs, sum_rows
from offline.baselines.task import HOURS, Guess, Queries, Ranking, Task, hours_of, rank
from stream.arrays import Array

RADII_M = (25, 50, 100, 200, 500)
SIGMAS_M = (4, 8, 15, 30, 60, 90, 130)
SMOOTHINGS = (100, 1000, 10_000, 100_000)

RANKER_POSTS = 5000  # the newest, and at most a fifth; their features come from the older ones
RIVALS = 30  # wrong places drawn for each


def nearest(queries: Queries) -> list[Guess]:
    return [Guess(*rank(queries, -queries.distance_m))]


def within_radius(task: Task, queries: Queries) -> Iterator[Guess]:
    """RANK: the likeliest place within a radius, if it is likelier than no place."""
    models = LanguageModels(task, task.related)
    for smoothing in SMOOTHINGS:
        words, no_place = models.at_candidates(queries, smoothing), models.at_no_place(queries, smoothing)
        words = words - queries.distance_m * 1e-6  # ties go to the nearer
        for radius_m in RADII_M:
            scores = np.where(queries.distance_m <= radius_m, words, -np.inf)
            settings, places, best = rank(queries, scores, radius_m=radius_m, smoothing=smoothing)
            yield Guess(settings, places, best - no_place)


def with_distance(queries: Queries, scores: Array, **settings: float) -> Iterator[Ranking]:
    for sigma_m in SIGMAS_M:
        yield rank(queries, scores - (queries.distance_m / sigma_m) ** 2 / 2, sigma_m=sigma_m, **settings)


def by_distance_and_words(task: Task, queries: Queries) -> Iterator[Ranking]:
    models = LanguageModels(task, task.related)
    for smoothing in SMOOTHINGS:
        yield from with_distance(queries, models.at_candidates(queries, smoothing), smoothing=smoothing)


def by_learning(task: Task, queries: Queries, seed: int) -> Iterator[Ranking]:
    """A ranking SVM on pairs of the right place and a wrong one."""
    older, newer = np.split(task.related, [len(task.related) - min(RANKER_POSTS, len(task.related) // 5)])
    lessons = task.ask_again(newer)
    right, wrong = _pairs(lessons, task.corpus.place[newer], np.random.default_rng(seed))
    if len(right) == 0:
        yield rank(queries, -queries.distance_m)
        return
    taught, asked = _history_features(task, older, lessons), _history_features(task, task.related, queries)
    models = LanguageModels(task, older), LanguageModels(task, task.related)
    for smoothing in SMOOTHINGS:
        taught_words, words = models[0].at_candidates(lessons, smoothing), models[1].at_candidates(queries, smoothing)
        for (scale, measure), cost in product({"linear": np.abs, "log": np.log1p}.items(), COSTS[:2]):
            gaps = np.column_stack([f[right] - f[wrong] for f in (*taught, taught_words, measure(lessons.distance_m))])
            spread = np.sqrt((gaps**2).mean(axis=0)).clip(1e-6)
            labels = np.repeat([True, False], len(gaps))
            weights = fit_svm(np.vstack((gaps, -gaps)) / spread, labels, cost / RIVALS, intercept=False).coef_[0]
            features = *asked, words, measure(queries.distance_m)
            scores = sum(weight * f for weight, f in zip((weights / spread).tolist(), features, strict=True))
            yield rank(queries, np.asarray(scores), smoothing=smoothing, distance=scale, ranker_cost=cost)


def _pairs(lessons: Queries, truth: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Indices of right and wrong candidates of the same post."""
    right = np.flatnonzero(lessons.candidates == lessons.spread(truth)).repeat(RIVALS)
    post = np.searchsorted(lessons.starts, right, side="right") - 1
    wrong = rng.integers(lessons.starts[post], lessons.starts[post + 1])
    return right[right != wrong], wrong[right != wrong]


def _history_features(task: Task, rows: Array, queries: Queries) -> list[Array]:
    """From these training posts: a place's check-ins, their share near this hour, and this user's among them."""
    place, hours, size = task.corpus.place[rows], hours_of(task.time_ms[rows]), len(task.catalogue)
    one_each, visits = np.arange(len(queries.lat) + 1), np.bincount(place, minlength=size).astype(np.float32)
    by_user = count_pairs(task.users[rows], place, (len(task.user_hashes), size))
    nearby_hours = np.where(queries.hours[:, None] < 0, -1, (queries.hours[:, None] + [-1, 0, 1]) % HOURS).ravel()
    at_hour = sum_rows(count_pairs(hours, place, (HOURS, size)), 3 * one_each, nearby_hours, queries)
    return [
        np.log1p(visits + task.catalogue.popularity.clip(0))[queries.candidates],
        np.log((at_hour + 1) / (visits[queries.candidates] + HOURS / 3)) * queries.spread(queries.hours >= 0),
        np.log1p(sum_rows(by_user, one_each, queries.users, queries)),
    ]
