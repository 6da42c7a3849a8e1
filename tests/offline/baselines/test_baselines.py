from dataclasses import replace

import numpy as np
import pytest

from offline.baselines import classifiers, rankers, w4
from offline.baselines.language import LanguageModels
from offline.baselines.task import Task, rank
from offline.link.tiling import tile_catalogue
from stream.hashing import hash_strings
from stream.posts.batch import NO_TIME
from stream.posts.tokens import tokenize
from stream.sbm.sites import positions
from tests.support.sbm import MENUS, hamlet

HOUR_MS = 3_600_000


@pytest.fixture
def task():
    catalogue, corpus = hamlet()
    tiling = tile_catalogue(catalogue)
    assert tiling.new_row.tolist() == [0, 1, 2, 3]
    return Task(catalogue, tiling.tiles, None, corpus, np.full(len(corpus.place), NO_TIME))


def ask(task, texts, users=None, hours=None, lat=48.0, lon=11.0):
    size = len(texts)
    time_ms = np.full(size, NO_TIME) if hours is None else np.array(hours) * HOUR_MS
    return task.ask(
        tokenize(texts), hash_strings(users or [None] * size), time_ms, np.full(size, lat), np.full(size, lon)
    )


def firsts(rankings, **settings):
    return next(ranking for ranking in rankings if settings.items() <= ranking.settings.items()).places[:, 0].tolist()


def test_language_models_are_smoothed_counts(task):
    library, queries = task.library, ask(task, ["so latte latte pizza"])
    counts = np.zeros((5, len(library.hashes)))  # the last row is for no place
    for texts in library.names, library.posts:
        np.add.at(counts, (texts.token_places(), texts.words), 1)
    frequency = counts.sum(axis=0) / counts.sum()
    probability = (counts + 50 * frequency) / (counts.sum(axis=1, keepdims=True) + 50)

    models = LanguageModels(task, task.related)
    found = [*models.at_candidates(queries, 50), *models.at_no_place(queries, 50)]
    np.testing.assert_allclose(found, np.log(probability / frequency)[:, queries.words].sum(axis=1), rtol=1e-4)


def test_ranking_pads_and_skips_what_is_ruled_out(task):
    assert rank(ask(task, [""]), np.array([1, -np.inf, 3, 2])).places.tolist() == [[2, 3, 0, -1, -1]]
    assert rankers.nearest(ask(task, [""], lat=50))[0].places.tolist() == [[-1] * 5]
    assert rankers.nearest(ask(task, [""], lon=11.001))[0].places.tolist() == [[3, 2, 1, 0, -1]]


def test_rank_keeps_to_its_radius_and_prefers_no_place_for_chatter(task):
    guesses = list(rankers.within_radius(task, ask(task, ["pizza oven", "ugh homework"])))
    assert firsts(guesses, radius_m=50)[0] == 0
    assert firsts(guesses, radius_m=25)[0] in (1, 2)
    assert np.sign(guesses[1].relatedness).tolist() == [1, -1]


def test_every_ranker_reads_the_words(task):
    queries = ask(task, list(MENUS.values()))
    assert firsts(rankers.by_distance_and_words(task, queries), sigma_m=30) == [0, 1, 2, 3]
    assert firsts(rankers.by_learning(task, queries, 0)) == [0, 1, 2, 3]
    assert firsts(w4.by_topics(task, queries, 0), sigma_m=60) == [0, 1, 2, 3]


def test_the_learned_ranker_finds_habits_of_user_and_hour(task):
    corpus, days = replace(task.corpus, counted=~task.corpus.counted), 24 * np.arange(len(task.time_ms))
    regulars = replace(task, corpus=replace(corpus, users=hash_strings([f"fan{row}" for row in corpus.place])))
    assert firsts(rankers.by_learning(regulars, ask(regulars, ["", ""], users=["fan3", "fan0"]), 0)) == [3, 0]
    punctual = replace(task, corpus=corpus, time_ms=(days + 6 * corpus.place) * HOUR_MS)
    assert firsts(rankers.by_learning(punctual, ask(punctual, ["", ""], hours=[18, 23]), 0)) == [3, 0]


def test_personal_regions_part_each_users_two_haunts():
    lat = np.array([1, 1.001, 2, 2.001, 2.002, 5, 7, 7.001])
    region = w4.personal_regions(positions(lat, lat), np.repeat([0, 1], [5, 3]), 4)
    assert region.tolist() == [1, 1, 0, 0, 0, 3, 2, 2]


def test_classifiers_read_words_and_class_r_reads_regions_too(task):
    for _, margins in classifiers.by_words(task, ask(task, ["latte roast", "ugh traffic"]), 0):
        assert np.sign(margins).tolist() == [1, -1]
    here, away = (list(classifiers.by_words_and_regions(task, ask(task, [""], lat=lat), 0)) for lat in (48, 48.02))
    assert all(near[1] > far[1] for near, far in zip(here, away, strict=True))


@pytest.mark.parametrize(("column", "value"), [("users", 0), ("place", -1), ("counted", False)])
def test_every_part_answers_when_training_has_no_users_no_places_or_no_words(task, column, value):
    task = replace(task, corpus=replace(task.corpus, **{column: np.full_like(getattr(task.corpus, column), value)}))
    queries = ask(task, ["Luigi"], users=["u1"], lon=10.9996)
    for rankings in (
        rankers.within_radius(task, queries),
        rankers.by_distance_and_words(task, queries),
        rankers.by_learning(task, queries, 0),
        w4.by_topics(task, queries, 0),
    ):
        assert firsts(rankings) == [0]
    assert all(np.isfinite(margins) for _, margins in classifiers.by_words_and_regions(task, queries, 0))
