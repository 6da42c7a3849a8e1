"""Is a post about a place? CLASS's linear SVM on words, and CLASS-R's on words and k-means regions."""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.cluster.vq import vq
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from offline.baselines.language import count_pairs
from offline.baselines.task import Queries, Settings, Task
from offline.sbm.gaussians import kmeans_regions
from stream.arrays import Array
from stream.sbm.sites import positions

COSTS = (0.01, 0.1, 1.0)
REGION_COUNTS = (10, 30, 60)
MAX_POSTS_A_CLASS = 50_000


def fit_svm(features: Array | sparse.csr_array, labels: Array, cost: float, intercept: bool = True) -> LinearSVC:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # validation judges the result
        return LinearSVC(C=cost, fit_intercept=intercept, tol=0.01, random_state=0).fit(features, labels)


def by_words(task: Task, queries: Queries, seed: int) -> Iterator[tuple[Settings, Array]]:
    yield from _classify(task, queries, seed, np.empty((len(task.users), 0)), np.empty((len(queries.lat), 0)))


def by_words_and_regions(task: Task, queries: Queries, seed: int) -> Iterator[tuple[Settings, Array]]:
    for count in REGION_COUNTS:
        for settings, margins in _classify(task, queries, seed, *region_features(task, queries, count, seed)):
            yield {"regions": count} | settings, margins


def region_features(task: Task, queries: Queries, count: int, seed: int) -> tuple[sparse.csr_array, Array]:
    """p(related | r)·p(r | post), for the training posts and for the queries.

    A query's regions are its user's, as in the paper; that of an unknown user is the one it lies in.
    """
    points = positions(task.corpus.lat, task.corpus.lon)
    centres, region = kmeans_regions(points, count, np.random.default_rng(seed))
    size = len(centres)
    related = np.bincount(region, task.corpus.place >= 0, size) / np.bincount(region, minlength=size).clip(1)
    training = sparse.csr_array((related[region], region, np.arange(len(region) + 1)), (len(region), size))

    interest, known = np.eye(size)[vq(positions(queries.lat, queries.lon), centres)[0]], queries.users >= 0
    interest[known] = count_pairs(task.users, region, (len(task.user_hashes), size))[queries.users[known]].toarray()
    return training, related * interest / interest.sum(axis=1, keepdims=True)


def _classify(
    task: Task, queries: Queries, seed: int, training_extra: Array | sparse.csr_array, query_extra: Array
) -> Iterator[tuple[Settings, Array]]:
    related, rng = task.corpus.place >= 0, np.random.default_rng(seed)
    if related.all() or not related.any():
        yield {}, np.zeros(len(queries.lat))
        return
    rows = np.concatenate([rng.permutation(np.flatnonzero(side))[:MAX_POSTS_A_CLASS] for side in (related, ~related)])
    texts, size = task.library.posts.take(rows), len(task.library.hashes)
    training = _features(texts.starts, texts.words, size, training_extra[rows])
    asked = _features(queries.word_starts, queries.words, size, query_extra)
    for cost in COSTS:
        yield {"cost": cost}, fit_svm(training, related[rows], cost).decision_function(asked)


def _features(starts: Array, words: Array, size: int, extra: Array | sparse.csr_array) -> sparse.csr_array:
    posts = len(starts) - 1
    bags = count_pairs(np.repeat(np.arange(posts), np.diff(starts)), words, (posts, max(size, 1)))
    joined = sparse.hstack((normalize(bags), sparse.csr_array(extra)), format="csr")
    joined.indices, joined.indptr = joined.indices.astype(np.int32), joined.indptr.astype(np.int32)  # for liblinear
    return joined
