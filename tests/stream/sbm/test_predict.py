import numpy as np
import pytest
from scipy.stats import norm

from offline.sbm.fit import fit_sbm
from offline.sbm.settings import SbmSettings
from stream.hashing import hash_strings
from stream.posts.tokens import tokenize
from stream.sbm.frozen import FrozenSbm
from stream.sbm.regions import user_affinity
from stream.sbm.sites import positions
from stream.sbm.words import expected_place_words, word_ratios
from tests.support.sbm import ask, hamlet


@pytest.fixture(scope="module")
def sbm():
    return fit_sbm(*hamlet(), settings=SbmSettings(regions=3, max_dummies=6))


def two_steps(sbm, text, lat, lon, user):
    """§4.4 over every place and dummy place."""
    everywhere = np.arange(len(sbm.sites.posts), dtype=np.int32)
    words = sbm.word_ids(tokenize([text]).hashes)
    ratios = word_ratios(sbm.words, words[words >= 0], everywhere)
    background = np.exp(sbm.words.log_background[words[words >= 0]].astype(float))[:, None]
    rho = sbm.words.switch_prior
    kappa = (expected_place_words(ratios, rho) + rho[1]) / (len(ratios) + rho.sum())
    affinity = np.empty(256, np.float32)
    user_affinity(sbm.regions, sbm.user_rows(hash_strings([user]))[0], affinity)
    by_region = np.exp(sbm.regions.log_prior.astype(float))[:, None] * sbm.regions.place_shares
    by_region *= affinity[sbm.regions.place_regions]
    distance = np.linalg.norm(sbm.sites.position - positions([lat], [lon]), axis=1)

    posterior = norm.pdf(distance, 0, sbm.sites.sigma_m) * norm.pdf(0, 0, sbm.sites.sigma_m) * by_region.sum(axis=1)
    posterior *= (kappa * ratios * background + (1 - kappa) * background).prod(axis=0)
    y = sbm.response.weights @ [np.ones_like(kappa), kappa, np.log1p(distance / 10)]
    y += np.average(sbm.response.by_region[sbm.regions.place_regions], weights=by_region, axis=1)
    sigma = np.sqrt(sbm.response.variance[0])
    joint = (posterior * norm.pdf(1, np.minimum(y, 1), sigma))[: sbm.place_count]
    return y[posterior.argmax()], joint / joint.sum() * norm.sf(0, y[posterior.argmax()], sigma)


@pytest.mark.parametrize("text", ["", "latte so good", "ugh homework today", "pizza film oven bench", "unheard"])
@pytest.mark.parametrize(("lat", "user"), [(48.0, None), (48.0004, "u3"), (48.002, "u7")])
def test_the_kernel_follows_the_papers_two_steps(sbm, text, lat, user):
    response, confidence = two_steps(sbm, text, lat, 11.0001, user)
    found = ask(sbm, text, lat, 11.0001, user, candidates=[2, 0, 3, 1])
    assert found.response == pytest.approx(response, abs=1e-4)
    assert found.related == (response > 0)
    assert found.candidates.tolist() == np.argsort(-confidence).tolist()
    np.testing.assert_allclose(found.confidence, np.sort(confidence)[::-1], rtol=1e-3)


def test_a_short_list_is_the_head_of_a_long_one_and_a_long_one_is_padded(sbm):
    short, long = ask(sbm, "popcorn", top=2), ask(sbm, "popcorn", top=6)
    assert long.candidates.tolist()[:2] == short.candidates.tolist()
    assert long.candidates.tolist()[4:] == [-1, -1]
    assert long.confidence.tolist()[4:] == [0, 0]


def test_a_post_with_no_candidate_is_unrelated(sbm):
    found = ask(sbm, "pizza", candidates=[])
    assert not found.related
    assert (found.candidates == -1).all()


def test_a_very_long_or_very_distant_post_gets_a_finite_answer(sbm):
    assert ask(sbm, "latte " * 5000).candidates[0] == 1
    distant = ask(sbm, "latte", lat=-48, lon=-169)
    assert not distant.related
    assert np.isfinite(distant.confidence).all()


def test_a_model_is_the_same_after_mapping_its_arrays(sbm, tmp_path):
    for name, array in sbm.to_arrays().items():
        np.save(tmp_path / f"{name}.npy", array)
    mapped = FrozenSbm.from_arrays({path.stem: np.load(path, mmap_mode="r") for path in tmp_path.iterdir()})
    np.testing.assert_equal(ask(mapped, "squat", user="u1"), ask(sbm, "squat", user="u1"))
    assert (mapped.sweeps, mapped.converged) == (sbm.sweeps, True)


def test_top_words_are_a_places_own(sbm):
    assert {word for word, _ in sbm.top_words(1, 3)} == {"latte", "espresso", "roast"}
    assert 0.5 < sum(probability for _, probability in sbm.top_words(1, 3)) < 1
