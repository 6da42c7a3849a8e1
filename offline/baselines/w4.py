"""A ranker after W4 (Yuan et al., KDD 2013): who, where, when and what together generate a post.

A user has two personal regions, each a Gaussian with its own hours, and a taste for topics. A post's one topic
draws its words and its place. A place's score is Σ_z p(z | user, words)·p(place | z) times its density under the
user's regions at that hour. No word is tied to a place except through a topic.
"""

from collections.abc import Iterator

import numpy as np
from numba import njit

from offline.baselines.rankers import with_distance
from offline.baselines.task import HOURS, Queries, Ranking, Task, hours_of
from offline.sbm.corpus import Texts
from offline.sbm.gaussians import densities, fit_gaussians
from stream.arrays import Array
from stream.sbm.sites import positions

TOPICS = 100
SWEEPS = 15
USER_PRIOR, WORD_PRIOR, PLACE_PRIOR = 0.5, 0.05, 0.02
REGION_WEIGHTS = (0.1, 0.9)  # the rest is spread evenly, for places away from a user's haunts
EVEN_DENSITY = 1e-8  # per m²: a city 10 km across


def by_topics(task: Task, queries: Queries, seed: int) -> Iterator[Ranking]:
    rng = np.random.default_rng(seed)
    topical, regional = topic_scores(task, queries, rng), region_densities(task, queries)
    for weight in REGION_WEIGHTS:
        scores = np.log(topical * (weight * regional + (1 - weight) * EVEN_DENSITY))
        yield from with_distance(queries, scores, region_weight=weight)


def topic_scores(task: Task, queries: Queries, rng: np.random.Generator) -> Array:
    """Σ_z p(z | user, words)·p(place | z) for each candidate, after collapsed Gibbs sampling."""
    texts = task.library.posts.take(task.related)
    # Only what occurs gets a row. One more, the last, serves all else, as well as posts with no user.
    word_rows, place_rows = _rows(texts.words, len(task.library.hashes)), _rows(texts.place, len(task.catalogue))
    texts = Texts(texts.starts, word_rows[texts.words], place_rows[texts.place])
    sizes = len(task.user_hashes), word_rows.max() + 1, place_rows.max() + 1
    priors = USER_PRIOR, WORD_PRIOR, PLACE_PRIOR
    by_user, by_word, by_place = (np.full((n + 1, TOPICS), p, np.float32) for n, p in zip(sizes, priors, strict=True))
    topic, users = np.full(len(texts.place), -1), task.users[task.related]
    for _ in range(SWEEPS):
        totals = by_word.sum(axis=0, dtype=float), by_place.sum(axis=0, dtype=float)
        _sweep(texts, users, topic, by_user, by_word, by_place, *totals, rng.random(len(topic)))
    asked = queries.word_starts, word_rows[queries.words], queries.users, queries.starts, place_rows[queries.candidates]
    return _score(*asked, by_user, by_word, by_word.sum(axis=0, dtype=float), by_place / by_place.sum(axis=0))


def _rows(values: Array, size: int) -> Array:
    """A row for each value that occurs, and -1 for the others and for -1 itself."""
    rows, distinct = np.full(size + 1, -1, np.int32), np.unique(values)
    rows[distinct] = np.arange(len(distinct))
    return rows


@njit(cache=True, nogil=True, error_model="numpy")
def _weigh_by_words(weights: Array, words: Array, by_word: Array, word_totals: Array) -> None:
    for position, word in enumerate(words):
        if word >= 0:
            for topic in range(len(weights)):
                weights[topic] *= by_word[word, topic] / word_totals[topic]
        if position % 16 == 15:  # before the product can underflow
            scale = 1 / weights.sum()
            for topic in range(len(weights)):
                weights[topic] *= scale


@njit(cache=True, nogil=True, error_model="numpy")
def _sweep(
    texts: Texts,
    users: Array,
    topic: Array,
    by_user: Array,
    by_word: Array,
    by_place: Array,
    word_totals: Array,
    place_totals: Array,
    uniforms: Array,
) -> None:
    """Resample each post's topic, which is -1 at first."""
    weights = np.empty(by_word.shape[1])
    for post, place in enumerate(texts.place):
        words, user = texts.words[texts.starts[post] : texts.starts[post + 1]], users[post]
        if topic[post] >= 0:
            _count(user, words, place, topic[post], -1.0, by_user, by_word, by_place, word_totals, place_totals)
        for option in range(len(weights)):
            weights[option] = by_user[user, option] * by_place[place, option] / place_totals[option]
        _weigh_by_words(weights, words, by_word, word_totals)
        chosen, left = 0, uniforms[post] * weights.sum() - weights[0]
        while left >= 0 and chosen < len(weights) - 1:
            chosen += 1
            left -= weights[chosen]
        topic[post] = chosen
        _count(user, words, place, topic[post], 1.0, by_user, by_word, by_place, word_totals, place_totals)


@njit(cache=True, nogil=True)
def _count(user: int, words: Array, place: int, topic: int, change: float, *tables: Array) -> None:
    by_user, by_word, by_place, word_totals, place_totals = tables
    by_user[user, topic] += change
    by_place[place, topic] += change
    place_totals[topic] += change
    word_totals[topic] += change * len(words)
    for word in words:
        by_word[word, topic] += change


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})
def _score(
    word_starts: Array,
    words: Array,
    users: Array,
    starts: Array,
    places: Array,
    by_user: Array,
    by_word: Array,
    word_totals: Array,
    place_given_topic: Array,
) -> Array:
    scores, weights = np.zeros(len(places)), np.empty(by_word.shape[1])
    for post, user in enumerate(users):
        for topic in range(len(weights)):
            weights[topic] = by_user[user, topic]
        _weigh_by_words(weights, words[word_starts[post] : word_starts[post + 1]], by_word, word_totals)
        total = weights.sum()
        for slot in range(starts[post], starts[post + 1]):
            score, row = 0.0, place_given_topic[places[slot]]
            for topic in range(len(weights)):
                score += weights[topic] * row[topic]
            scores[slot] = score / total
    return scores


def region_densities(task: Task, queries: Queries) -> Array:
    """Σ_r p(r | user, hour)·N(place | r) for each candidate; 0 for an unknown user."""
    rows = task.related[task.users[task.related] >= 0]
    users, count, hours = task.users[rows], 2 * len(task.user_hashes), hours_of(task.time_ms[rows])
    place_positions = positions(task.catalogue.lat, task.catalogue.lon)
    points = place_positions[task.corpus.place[rows]]
    region = personal_regions(points, users, count)

    posts = np.zeros((count, HOURS + 1))  # the last column is for posts with no time
    np.add.at(posts, (region, hours), 1)
    sizes = posts.sum(axis=1, keepdims=True)
    near_hour = sum(np.roll(posts[:, :HOURS], shift, axis=1) for shift in (-1, 0, 1)) + sizes / HOURS
    asked = queries.users, queries.hours, queries.starts, queries.candidates
    return _mix(*asked, place_positions, fit_gaussians(points, region, count), np.hstack((near_hour, sizes)))


def personal_regions(points: Array, users: Array, count: int) -> Array:
    """Two-means for all users at once, started from each one's farthest point. User u has regions 2u and 2u + 1."""

    def squared_distances(region: Array, to: Array) -> Array:
        sums = np.column_stack([np.bincount(region, axis, count) for axis in points.T])
        return ((points - (sums / np.bincount(region, minlength=count).clip(1)[:, None])[to]) ** 2).sum(axis=1)

    first = 2 * users
    apart, farthest = squared_distances(first, first), np.zeros(count)
    np.maximum.at(farthest, first, apart)
    region = first + (apart == farthest[first])
    for _ in range(5):
        region = first + (squared_distances(region, first + 1) < squared_distances(region, first))
    return region.astype(np.int32)


@njit(cache=True, nogil=True)
def _mix(
    users: Array, hours: Array, starts: Array, places: Array, place_positions: Array, gaussians: Array, weights: Array
) -> Array:
    mixed, density = np.zeros(len(places)), np.empty(2)
    for post, user in enumerate(users):
        if user < 0:
            continue
        own, first, second = (
            gaussians[2 * user : 2 * user + 2],
            weights[2 * user, hours[post]],
            weights[2 * user + 1, hours[post]],
        )
        for slot in range(starts[post], starts[post + 1]):
            densities(own, place_positions[places[slot]], density)
            mixed[slot] = (first * density[0] + second * density[1]) / max(first + second, 1e-9)
    return mixed
