from collections import Counter

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from stream.tags.blend import OWN, Blend, Weights
from stream.tags.communities import Clustering
from stream.tags.fitting import _CELL_CAP_USES, HeldOutLoss
from stream.tags.methods import fit_estimator
from stream.tags.settings import TagSettings
from tests.support.tags import HOME, Post, batch_of, cell_at, districts, estimates_of, log_of, record_of, tags_at


@pytest.fixture(scope="module")
def held_out():
    log = log_of(districts(600))
    early_rows, late_rows = log.split(log.all_rows, 0.5)
    early = log.count(early_rows)
    blend = Blend(log, early_rows, early, Clustering(early, log.grid, TagSettings()).communities(3))
    return blend, log.count(late_rows), np.random.default_rng(1).normal(0, 0.3, Weights.SIZE)


@pytest.mark.parametrize("use_own", [True, False])
def test_the_gradient_matches_finite_differences(held_out, use_own):
    blend, late, flat = held_out
    loss = HeldOutLoss(blend, late)
    assert loss(flat, use_own)[1] == pytest.approx(approx_fprime(flat, lambda at: loss(at, use_own)[0]), abs=1e-5)


@pytest.mark.parametrize("use_own", [True, False])
def test_the_loss_is_the_log_probability_under_the_published_mixture(held_out, use_own):
    blend, late, flat = held_out
    weights = Weights.of(flat.copy())
    weights.gate[0, OWN] -= 100 * (not use_own)
    mixture, slow, total = blend.mixture(weights), 0, 0
    for cell, tag, uses in zip(late.rows, late.tags, late.uses, strict=True):
        p, mass = mixture.distribution(cell), uses / (late.cell_uses[cell] + _CELL_CAP_USES)
        slow, total = slow - mass * np.log(p[tag] or 1 - p.sum()), total + mass
    loss = HeldOutLoss(blend, late)
    assert loss(flat, use_own)[0] - loss._ridge * flat @ flat / 2 == pytest.approx(slow / total)


def test_the_listed_tags_are_the_top_of_the_whole_distribution():
    log = log_of(districts())
    estimator = fit_estimator(log, log.all_rows, log.count(log.all_rows), TagSettings())
    cells = np.arange(len(log.grid))
    wanted = np.tile(np.array([0, 50, -1], np.int32), (len(cells), 1))
    tags, p, wanted_p = estimator.top(cells, 10, wanted)
    for cell in cells:
        whole = estimator.distribution(cell)
        assert whole.sum() < 1
        assert p[cell] == pytest.approx(np.sort(whole)[::-1][:10])
        assert [*p[cell], *wanted_p[cell]] == pytest.approx([*whole[tags[cell]], whole[0], whole[50], 0])


def promised_and_covered(estimates, later):
    used = Counter(
        (cell_at(post.spot), tag) for post, tags in zip(later, batch_of(later).hashtags, strict=True) for tag in tags
    )
    totals = Counter(cell for cell, _ in used.elements())
    listed = [(cell, item) for cell in totals for item in record_of(estimates, cell)["tags"]]
    covered = sum(used[cell, item["tag"]] / totals[cell] for cell, item in listed)
    return sum(item["p"] for _, item in listed) / len(totals), covered / len(totals)


def test_the_default_beats_the_other_methods_and_keeps_its_promise():
    past, later = (
        districts(700),
        [post._replace(text=post.text.replace("once", "new")) for post in districts(4000, seed=1)],
    )
    promised, covered = promised_and_covered(estimates_of(past), later)
    assert promised == pytest.approx(covered, rel=0.1)  # a little low: the fit sees fewer of the tags
    for method in ("hybrid", "own", "overall"):
        assert covered > promised_and_covered(estimates_of(past, method=method), later)[1] + 0.02


def test_the_weights_follow_the_feed():
    """The same cell, with the same posts, trusts itself only in a feed where cells keep to their own tags."""
    fickle, spot = districts(3000, count=1), (HOME[0] + 0.05, HOME[1])
    fickle = [post._replace(text=f"#all #c{cell_at(post.spot)}h{int(post.hour * 4)}") for post in fickle]
    faithful = [post._replace(text=f"#c{cell_at(post.spot)}") for post in fickle]
    own = [Post("#mine", 23, user, spot) for user in "ab"]
    trust = [
        next(
            item["p"]
            for item in record_of(estimates_of(feed + own, top=30), cell_at(spot))["tags"]
            if item["tag"] == "mine"
        )
        for feed in (fickle, faithful)
    ]
    assert trust[1] > 5 * trust[0]


def test_a_window_too_small_to_learn_from_goes_by_its_counts():
    posts = [Post("#often", 0, user) for user in "abc"] + [Post("#seldom", 0, "d")]
    assert tags_at(estimates_of(posts), HOME) == ["often", "seldom"]
