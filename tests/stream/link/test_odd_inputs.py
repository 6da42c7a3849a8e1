"""The kernels check no bounds. After changing one, run this with NUMBA_BOUNDSCHECK=1 and a new NUMBA_CACHE_DIR."""

import numpy as np
import pytest

from stream.link.links import MAX_TOP, METHODS, LinkOptions
from stream.places.catalogue import Place
from stream.posts.batch import PostBatch
from tests.support.linking import LINK, bystanders, linked_id, model_of, place, posts_of

PIECES = [
    *"@#()…,—📍 \n\x00\ud83d\u0301ﷺ㍿東ก한é", "(@ ", " @ ", "(at ", "I'm at ", "At ", " in ", " w/ ", " [pic]",
    "場所: ", "://", "...", f" {LINK}", "Blue Door", "#bluedoor", "aaaa",
]  # fmt: skip
LONG = ["Blue Door " * 3000, "a" * 70_000, "東京" * 5000, f"@ {'Blue Door, ' * 400}{LINK}", f"(@ {'a' * 3000}… {LINK}"]
CATALOGUES = {
    "one place": [place("a", "Blue Door")],
    "no letters": [place("a", "???"), place("b", ""), place("c", "-", 5)],
    "some without letters": [
        place("a", ""),
        place("b", "Blue Door"),
        place("c", "7"),
        place("d", "🍕"),
        place("e", "!"),
    ],
    "long names": [place("a", "a" * 70_000), place("b", "Blue Door " * 500, aliases=("東京" * 900, "", "("))],
    "one point": [place(str(row), "Blue Door") for row in range(2000)],
    "only areas": [place("a", "Blue Door", category="City", radius_m=1e6, popularity=1e30)],
    "whole world": [place("a", "Blue Door"), Place("n", "North", 90, 0), Place("e", "East", 0, 180), *bystanders(60)],
}


@pytest.fixture(scope="module")
def odd_posts():
    rng = np.random.default_rng(0)
    jumbles = ["".join(PIECES[at] for at in rng.integers(len(PIECES), size=rng.integers(9))) for _ in range(600)]
    far = PostBatch.of(["@ Blue Door", "", "#north", "east"], [-10, -90, 90, 0], [-160, 0, 0, -180])
    return PostBatch.concat([posts_of([(text, 3, 4) for text in ["", *PIECES, *LONG, *jumbles, ""]]), far])


def assert_sound(model, posts):
    for method in METHODS:
        links = model.link(posts, LinkOptions(method, top=MAX_TOP, explain=method == "default"))
        assert links.candidates.shape == (len(posts), MAX_TOP)
        assert ((links.candidates >= -1) & (links.candidates < len(model.catalogue))).all()
        assert ((links.candidate_confidence >= 0) & (links.candidate_confidence <= 1)).all()
        assert not links.candidate_confidence[links.candidates < 0].any()
        assert ((links.place == links.candidates[:, 0]) | (links.place == -1)).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("learn_from_them", [False, True])
@pytest.mark.parametrize("catalogue", CATALOGUES)
def test_odd_catalogues_with_odd_posts(catalogue, learn_from_them, odd_posts):
    assert_sound(model_of(CATALOGUES[catalogue], odd_posts if learn_from_them else None), odd_posts)


def test_a_trained_model_with_odd_posts(model, later, odd_posts):
    rows = np.arange(len(odd_posts))
    assert_sound(model, PostBatch.of(odd_posts.texts, later.lat[rows], later.lon[rows]))
    assert_sound(model, odd_posts)
    assert_sound(model, PostBatch.concat([]))


def test_one_place_learnt_from_posts_with_no_users_or_times():
    model = model_of(CATALOGUES["one place"], posts_of([(f"tea (@ Blue Door) {LINK}", 0, 0)] * 800))
    assert linked_id(model, f"@ Blue Door {LINK}") == "a"
    assert linked_id(model, f"@ Red Gate {LINK}", 5) is None


@pytest.mark.parametrize("method", METHODS)
def test_a_post_far_from_any_place_gets_none(method):
    model = model_of(CATALOGUES["one place"])
    assert linked_id(model, f"@ Blue Door {LINK}", 5, method=method, min_confidence=0) == "a"
    assert linked_id(model, f"@ Blue Door {LINK}", 20_000, method=method, min_confidence=0) is None


def test_a_tag_after_a_very_long_text_still_counts():
    assert linked_id(model_of(CATALOGUES["whole world"]), f"{'word ' * 20_000}@ Blue Door {LINK}") == "a"
