import numpy as np
import pytest

from offline.baselines.task import Guess
from offline.evaluate_links.experiment import set_up
from offline.evaluate_links.measures import Answers, Estimate, Truth, resampled_measures
from offline.evaluate_links.splits import Fold, folds_of
from offline.evaluate_links.tuning import best_threshold, tune
from stream.errors import GeochirpError
from stream.places.catalogue import Catalogue, Place
from stream.posts.batch import PostBatch

CATALOGUE = Catalogue.of(Place(name, name, 0, 0) for name in "abc")


def truth_of(labels):
    return Truth([frozenset(label) for label in labels], CATALOGUE)


def measure(link, ranked, labels, groups):
    answers, everything = Answers(np.array(link), np.array(ranked)), np.ones(len(link), bool)
    samples = resampled_measures(answers, truth_of(labels), everything, np.array(groups), 0)
    return {name: Estimate.of(values) for name, values in samples.items()}


def test_measures_on_a_worked_example():
    # right, right by the second label, the wrong place, missed, a place not in the catalogue, a false link, none
    labels, link = ["a", "ab", "c", "a", "z", "", ""], [0, 1, 0, -1, -1, 2, -1]
    ranked = [[0, 1], [1, 0], [0, 2], [0, -1], [-1, -1], [2, 0], [1, 2]]
    found = [estimate.value for estimate in measure(link, ranked, labels, range(7)).values()]
    assert found == pytest.approx([2 / 4, 2 / 5, 4 / 9, 3 / 4, 3 / 5, 6 / 9, 3 / 5, 4 / 5])


def test_intervals_are_binomial_for_strangers_and_wider_for_a_few_users():
    link = np.repeat([0, 1], 200)
    strangers, few = (measure(link, link[:, None], "a" * 400, np.arange(400) // size)["F1"] for size in (1, 25))
    assert (strangers.low, strangers.high) == pytest.approx((0.451, 0.549), abs=0.01)
    assert few.high - few.low > 0.4


@pytest.mark.parametrize("seed", range(5))
def test_the_threshold_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    scores = rng.integers(8, size=60).astype(float)
    right = rng.random(60) < scores / 8

    def f1_at(threshold):
        return 2 * right[scores >= threshold].sum() / ((scores >= threshold).sum() + 35)

    f1, threshold = best_threshold(scores, right, 35)
    assert f1 == f1_at(threshold) == max(map(f1_at, scores))


def test_a_posts_own_label_never_picks_its_settings():
    guesses = [Guess({"row": row}, np.full((4, 5), row), np.zeros(4)) for row in (0, 1)]
    first = np.array([True, True, False, False])
    answers, chosen = tune(guesses, truth_of("aabb"), np.zeros(4, bool), [Fold(first, ~first), Fold(~first, first)])
    assert answers.link.tolist() == [1, 1, 0, 0]
    assert [settings["row"] for settings in chosen] == [0, 1]


def test_markers_are_trusted_where_that_helps():
    guess, everything = Guess({}, np.zeros((3, 5), int), np.array([2.0, 0.0, 1.0])), np.ones(3, bool)
    answers, _ = tune([guess], truth_of(["a", "a", ""]), np.array([False, True, False]), [Fold(everything, everything)])
    assert answers.link.tolist() == [0, 0, -1]


def posts(size=100, **columns):
    usual = {
        "user_ids": [f"u{row % 10}" for row in range(size)],
        "time_ms": np.arange(size),
        "extras": [{"poi_id": "a"}] * size,
    }
    return PostBatch.of(["text"] * size, np.zeros(size), np.zeros(size), **(usual | columns))


@pytest.mark.parametrize(("split", "column"), [("user", "user_ids"), ("time", "time_ms")])
def test_training_tuning_and_scoring_share_nothing_in_any_row_order(split, column):
    data, shuffled = (
        set_up(CATALOGUE, None, p, None, None, split, 0) for p in (posts(), posts().take(np.arange(100)[::-1]))
    )
    assert data.labelled.ids == shuffled.labelled.ids
    for fold in folds_of(data.labelled, split, 0):
        parts = [set(getattr(part, column)) for part in (data.training, *map(data.labelled.where, fold))]
        assert sum(map(len, parts)) == len(set.union(*parts)) == len(set(getattr(posts(), column)))
        assert split == "user" or (max(parts[0]) < min(parts[1]) and max(parts[1]) < min(parts[2]))


def test_validation_posts_are_taken_out_of_training():
    assert set_up(CATALOGUE, None, posts(100), posts(98), None, "user", 0).training.ids == ["98", "99"]


@pytest.mark.parametrize(
    ("given", "validation", "split", "message"),
    [
        (posts(), posts(), "user", "also in --validation"),
        (posts(extras=[{}] * 100), None, "user", "poi_id column"),
        (posts(user_ids=["one"] * 100), None, "user", "too few users"),
        (PostBatch.of(["a", "b"], [0, 0], [0, 0]), None, "time", "has no time"),
    ],
)
def test_data_that_cannot_be_split_is_refused(given, validation, split, message):
    with pytest.raises(GeochirpError, match=message):
        set_up(CATALOGUE, None, given, validation, None, split, 0)
