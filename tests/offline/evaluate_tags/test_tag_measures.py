import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

from offline.evaluate_tags.comparison import compare
from offline.evaluate_tags.measures import DEPTHS, score_cell
from offline.evaluate_tags.split import Split
from stream.errors import GeochirpError
from stream.tags.files import read_whole
from stream.tags.settings import TagSettings
from stream.tally import Tally
from tests.support.tags import RESOLUTION, Post, batch_of, cell_at, districts


def split_of(posts, **filters):
    return Split.of(read_whole([batch_of(posts)], RESOLUTION, Tally()), **filters)


def test_the_measures_of_a_worked_example():
    scores = score_cell(np.array([0.1, 0.4, 0.3, 0.05, 0.0]), np.array([0, 1, 4]), np.array([1, 6, 3]))
    at_2 = DEPTHS.index(2)
    assert (scores.precision[at_2], scores.recall[at_2]) == pytest.approx((0.4 / 0.7, 0.4 / 0.5))
    assert scores.f1[at_2] == pytest.approx(2 / 3)
    assert (scores.mass, scores.promised) == pytest.approx((0.7, 0.85))
    half, whole = jensenshannon([4, 3, 0], [6, 0, 3]) ** 2, jensenshannon([1, 4, 3, 0], [1, 6, 0, 3]) ** 2
    assert scores.divergence == pytest.approx([0, 0, half, whole])


@pytest.mark.parametrize("estimate", [[0.0, 0.0], [1.0, 0.0]])
def test_a_useless_estimate_scores_worst(estimate):
    scores = score_cell(np.array(estimate), np.array([1]), np.array([5]))
    assert scores.mass == scores.f1.max() == 0
    assert scores.divergence == pytest.approx(np.log(2))


def test_no_answer_leaks_when_every_cell_has_only_its_own_tag():
    posts = [post._replace(text=f"#c{cell_at(post.spot)}") for post in districts(400, count=1)]
    comparison = compare(split_of(posts, min_uses=5), TagSettings())
    assert comparison.ahead["default"].mass == 1
    unseen = [*comparison.hidden.values(), *comparison.by_distance.values(), *comparison.by_estimator.values()]
    assert [scores.mass for scores in unseen] == [0] * len(unseen)


@pytest.mark.parametrize(
    ("posts", "cause"), [([Post("#a")] * 50, "nothing to test on"), (districts(50), "no cell has")]
)
def test_too_little_to_score_is_explained(posts, cause):
    with pytest.raises(GeochirpError, match=cause):
        split_of(posts)
