from itertools import product

import numpy as np
import pytest
from scipy.special import betaln

from stream.arrays import starts_of
from stream.sbm.words import Words, expected_place_words, word_ratios

RHO = np.array([1.5, 0.5])
SHARE = RHO[1] / RHO.sum()


def random_model(rng, places=5000):
    """Dense ratios[words, places], from a word that no place uses to one that all do, and the same as postings."""
    miss = rng.uniform(0.01, 1, places)
    used = rng.random((6, places)) < np.array([[0], [0.001], [0.02], [0.2], [0.7], [1]])
    ratios = miss + used * rng.exponential(30, used.shape)
    lift, miss_lift = np.log(1 - SHARE + SHARE * ratios), np.log(1 - SHARE + SHARE * miss)
    values = (ratios - miss)[used], (lift - miss_lift)[used], miss, miss_lift, np.zeros(6)
    arrays = starts_of(used.sum(axis=1)), used.nonzero()[1].astype(np.int32), *(v.astype(np.float32) for v in values)
    words = Words(*arrays, RHO.copy())
    for array in words:
        array.setflags(write=False)
    return ratios, words


@pytest.mark.parametrize("size", [0, 1, 7, 100, 2500, 5000])
def test_postings_give_what_a_dense_table_would(size):
    rng = np.random.default_rng(size)
    ratios, words = random_model(rng)
    candidates = np.sort(rng.choice(5000, size, replace=False)).astype(np.int32)
    post = np.array([5, -1, 0, 3, 3, 1, 2, -1, 4], np.int32)
    known = post[post >= 0]
    expected = ratios[np.ix_(known, candidates)]

    np.testing.assert_allclose(word_ratios(words, known, candidates), expected, rtol=1e-5)


def expectation(ratios):
    return expected_place_words(np.array(ratios, np.float32).reshape(-1, 1), RHO)[0]


@pytest.mark.parametrize("length", range(8))
def test_the_expectation_sums_over_every_setting_of_the_switches(length):
    ratios = np.random.default_rng(length).lognormal(0, 2, length)
    settings = np.array(list(product((0, 1), repeat=length)))
    on = settings.sum(axis=1)
    weights = np.exp(betaln(on + RHO[1], length - on + RHO[0])) * (ratios**settings).prod(axis=1)
    assert expectation(ratios) == pytest.approx(np.average(on, weights=weights), rel=1e-5)


def test_the_expectation_is_where_the_sampler_of_equation_11_settles():
    rng, chains = np.random.default_rng(0), 20_000
    background, place = np.array([0.05, 0.001, 0.02, 0.0001, 0.01]), np.array([0.01, 0.03, 0.02, 0.002, 0.0005])
    switches = np.zeros((5, chains), int)
    for _, word in product(range(30), range(5)):
        others_on = switches.sum(axis=0) - switches[word]
        off, on = (4 - others_on + RHO[0]) * background[word], (others_on + RHO[1]) * place[word]
        switches[word] = rng.random(chains) < on / (on + off)
    assert expectation(place / background) == pytest.approx(switches.sum(axis=0).mean(), abs=0.03)


def test_a_long_post_of_telling_words_does_not_overflow():
    assert expectation([1e9] * 64) == pytest.approx(64)
    assert expectation([1e-9] * 64) == pytest.approx(0, abs=1e-6)
