"""Weak labels, reproducibility, and what validation posts do."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from offline.link.calibration import calibrate
from offline.link.examples import examples_of
from offline.link.validation import Score, Validation, score
from offline.train import TrainSettings, train
from offline.weak_labels import label_posts
from stream.link.model import Model
from stream.link.store import publish
from stream.places.catalogue import Catalogue
from tests.support.linking import LINK, bystanders, model_of, place, place_ids_of, posts_of

PLACES = [*bystanders(), place("door", "Blue Door", 30), place("gate", "Red Gate")]


def test_weak_labels():
    rows = [  # text, poi_id, then its label and whether the sBM learns from it
        (f"soup (@ Blue Door) {LINK}", None, "door", True),
        (f"bread @ Blue Door {LINK}", None, "door", True),
        (f"noodles @ Wok Republic {LINK}", None, None, False),
        ("passing Blue Door", None, None, True),
        (f"cake @ Blue Door {LINK}", "gate", "gate", True),
        ("pie", "closed-down", None, False),
    ]
    texts, given, expected, usable = zip(*rows, strict=True)
    model = model_of(PLACES)
    posts = posts_of([(text, 0, 0) for text in texts], extras=[{"poi_id": one} if one else {} for one in given])
    labelled = label_posts(model.linker, model.catalogue, posts)
    assert tuple(model.catalogue.ids[row] if row >= 0 else None for row in labelled.place) == expected
    assert tuple(labelled.usable) == usable
    assert words_of_each_post(labelled.corpus()) == ["soup", "bread", "passing blue door", "cake"]
    assert words_of_each_post(labelled.withholding([0]).corpus()) == ["bread", "passing blue door", "cake"]


def words_of_each_post(corpus):
    spans = (np.arange(start, end) for start, end in pairwise(corpus.tokens.starts))
    return [" ".join(corpus.tokens.words(span[corpus.counted[span]])) for span in spans]


def test_weak_labels_are_mostly_right_in_a_simulated_city(city):
    model = Model(train(city.catalogue, city.posts.take(np.arange(0))).arrays)
    rows = label_posts(model.linker, model.catalogue, city.posts).place
    found = np.flatnonzero(rows >= 0)
    pairs = zip(model.catalogue.ids.take(rows[found]), place_ids_of(city, found), strict=True)
    assert np.mean([link in right for link, right in pairs]) > 0.9
    assert len(found) > 0.8 * (city.tagged & (city.true_place >= 0)).sum()


def test_the_version_depends_on_the_seed_and_not_on_the_order_of_posts(city, tmp_path):
    def version(rows, seed):
        checked = rows[rows >= 5000]
        validation = Validation(city.posts.take(checked), place_ids_of(city, checked))
        trained = train(city.catalogue, city.posts.take(rows[rows < 5000]), city.tips, validation, TrainSettings(seed))
        assert trained.examples is not None
        return publish(tmp_path, trained.arrays, trained.details)

    rows = np.arange(5500)
    assert version(rows, 1) == version(np.random.default_rng(0).permutation(rows), 1) != version(rows, 2)


def test_the_version_does_not_depend_on_the_order_of_places_or_tips(tmp_path):
    def version(order):
        places = order(PLACES)
        row_of = {one.id: row for row, one in enumerate(places)}
        tips = order([("door", "good soup"), ("door", "good bread and soup"), ("gate", "bread"), ("other-1", "soup")])
        tips = np.array([row_of[place_id] for place_id, _ in tips], np.int32), [text for _, text in tips]
        trained = train(Catalogue.of(places), posts_of([(f"soup @ Blue Door {LINK}", 0, 0)] * 5), tips)
        return publish(tmp_path, trained.arrays, trained.details)

    assert version(list) == version(lambda rows: rows[::-1])


def test_the_version_does_not_depend_on_the_order_of_posts_that_share_an_id(tmp_path):
    """Two files with no id column may number their rows alike."""
    texts = [f"{food} @ {name} {LINK}" for food in ("soup", "tea", "pie") for name in ("Blue Door", "Red Gate")]
    models = [
        train(Catalogue.of(PLACES), posts_of([(text, 0, 0) for text in order], ids=["1"] * len(texts)))
        for order in (texts, texts[::-1])
    ]
    assert len({publish(tmp_path, trained.arrays, trained.details) for trained in models}) == 1


def test_validation_labels_calibrate_the_confidence():
    """Here people name Blue Door in passing, and only one such post in ten is about it."""
    posts = posts_of([("the Blue Door", 25, row / 10) for row in range(300)])
    model = model_of(PLACES)
    linker, door = model.linker, model.catalogue.row_of["door"]
    weights = calibrate(linker, examples_of(linker, posts, [[door] * (row % 10 == 0) for row in range(300)]))
    case = linker.examine(posts, slice(0, 300))
    assert linker.decide(case).confidence[:, 0].mean() > 0.4
    assert replace(linker, weights=weights).decide(case).confidence[:, 0].mean() == pytest.approx(0.1, abs=0.03)


def test_a_model_is_scored_on_its_validation_posts_as_it_was_before_it_learnt_them():
    """Each user keeps to a place that nothing else gives away, so only a leak could get it right."""
    places = [place("0", "Blue Door", -20), place("1", "Red Gate", 20)]
    posts = posts_of([("here", 0, 0)] * 200, user_ids=[str(row % 2) for row in range(200)])
    validation = Validation(posts, [frozenset([user]) for user in posts.user_ids])
    arrays = train(Catalogue.of(places), posts.take(np.arange(0)), None, validation).arrays
    again = replace(validation, posts=replace(posts, ids=[f"new-{post_id}" for post_id in posts.ids]))
    assert score(arrays, validation).f1 == 0.5
    assert score(arrays, again).f1 == 1


@pytest.mark.parametrize(("f1", "lost", "worse"), [(0.7, 30, True), (0.79, 30, False), (0.7, 3, False)])
def test_clearly_worse_takes_both_a_margin_and_enough_posts(f1, lost, worse):
    assert Score(f1, np.arange(100) >= lost).is_clearly_worse_than(Score(0.8, np.ones(100, bool))) == worse
