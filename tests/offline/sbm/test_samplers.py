"""The two samplers against the paper's equations, and together against a posterior small enough to enumerate."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln
from scipy.stats import norm

from offline.sbm.corpus import read_library
from offline.sbm.fit import Chain
from offline.sbm.gaussians import densities
from offline.sbm.regions import RegionSampler
from offline.sbm.settings import SbmSettings
from offline.sbm.sites import fit_sites
from offline.sbm.switches import MIN_BACKGROUND_USES, SwitchSampler, WordCounts
from stream.places.catalogue import Catalogue, Place
from stream.sbm.regions import region_lift, user_affinity
from stream.sbm.response import Response
from tests.support.sbm import corpus_of

SETTINGS = SbmSettings(regions=2, place_word_prior=3, switch_prior=(1.5, 0.7), interest_prior=0.6, name_weight=1)
RESPONSE = Response(np.array([-0.4, 0.9, -0.2]), np.array([0.3, -0.2]), np.array([0.8]))
POPULARITY = np.array([0.9, 0.4, 0.3])


class Tiny:
    """Three posts of five words, by two users, at a place and a dummy place 250 m apart."""

    def __init__(self):
        catalogue = Catalogue.of([Place("a", "tea", 10, 10), Place("b", "jam", 10.001, 10)])
        lat = [10.0001, 10.0002, 10.0023]
        corpus = corpus_of(["tea cup", "cup", "cup jam"], ["ann", "bob", "ann"], lat, [10] * 3, [0, 0, -1])
        self.sites, self.place, distance = fit_sites(catalogue, corpus, SETTINGS)
        library = read_library(catalogue, corpus, None)
        self.texts = library.posts._replace(place=self.place)
        self.counts, rng = WordCounts(library._replace(posts=self.texts), 3, SETTINGS), np.random.default_rng(0)
        self.switches = SwitchSampler(self.counts, self.texts, self.counts.post_pairs, rng)
        self.regions = RegionSampler(self.sites, POPULARITY, corpus.users, SETTINGS, rng)
        self.chain = Chain(self.switches, self.regions, corpus.place >= 0, distance)
        self.chain.response = RESPONSE

        self.post = np.array([0, 0, 1, 2, 2])
        self.names = np.zeros((3, 3))
        self.names[library.names.place, library.names.words] = 1
        frequency = (np.bincount(self.texts.words) + self.names.sum(axis=0)) / 7
        self.beta = SETTINGS.place_word_prior * frequency + self.names
        self.beta_0 = SETTINGS.background_prior + self.names.sum(axis=0)
        self.density = np.empty((3, 2))
        for place in range(3):
            densities(self.regions.gaussians, self.sites.position[place], self.density[place])

    def state(self):
        return tuple(self.switches.switches.tolist()), tuple(self.regions.region.tolist())

    def tables(self, x, r):
        """Counts plus priors for κ, η, η_0, θ and φ."""
        x, r, words = np.array(x), np.array(r), self.texts.words
        kappa, eta, eta_0 = np.tile(SETTINGS.switch_prior, (3, 1)), self.beta.copy(), self.beta_0.copy()
        theta, phi = np.full((2, 2), SETTINGS.interest_prior), np.tile(POPULARITY, (2, 1))
        np.add.at(kappa, (self.post, x), 1)
        np.add.at(eta, (self.place[self.post], words), x)
        np.add.at(eta_0, words, 1 - x)
        np.add.at(theta, (self.regions.users, r), 1)
        np.add.at(phi, (r, self.place), 1)
        return kappa, eta, eta_0, theta, phi

    def joint(self, x, r):
        """Eq. 2 with every Dirichlet integrated out, up to a constant."""
        dirichlets = sum(gammaln(table).sum() - gammaln(table.sum(axis=-1)).sum() for table in self.tables(x, r))
        share = np.bincount(self.post, x) / np.bincount(self.post)
        y = RESPONSE.weights @ [np.ones(3), share, self.chain.distances] + RESPONSE.by_region[list(r)]
        label = norm.pdf([1, 1, -1], y, np.sqrt(RESPONSE.variance))
        return np.exp(dirichlets) * label.prod() * self.density[self.place, list(r)].prod()


@pytest.fixture
def tiny():
    return Tiny()


def test_a_sweep_draws_each_variable_from_its_conditional(tiny):
    """Eq. 4 and 5 are the joint with all else held, so the same random numbers must give the same draws."""
    twin = np.random.default_rng(5)
    tiny.switches.rng = tiny.regions.rng = np.random.default_rng(5)
    x, r = map(list, tiny.state())
    for _ in range(40):
        chances = []
        for token, uniform in enumerate(twin.random(5, np.float32)):
            off, on = (tiny.joint([*x[:token], switch, *x[token + 1 :]], r) for switch in (0, 1))
            chances.append(on / (on + off))
            x[token] = int(uniform < chances[-1])
        for post, uniform in enumerate(twin.random(3)):
            first, second = (tiny.joint(x, [*r[:post], region, *r[post + 1 :]]) for region in (0, 1))
            r[post] = int(uniform >= first / (first + second))
        tiny.chain.sample()
        assert tiny.state() == (tuple(x), tuple(r))
        np.testing.assert_allclose(tiny.switches.chances, chances, rtol=1e-5)


def test_the_chain_visits_states_as_often_as_the_exact_posterior_says(tiny):
    states = list(product(product((0, 1), repeat=5), product((0, 1), repeat=3)))
    exact = np.array([tiny.joint(*state) for state in states])
    visits, sweeps = Counter(), 40_000
    for _ in range(sweeps):
        tiny.chain.sample()
        visits[tiny.state()] += 1
    seen = np.array([visits[state] for state in states]) / sweeps
    assert np.abs(seen - exact / exact.sum()).sum() / 2 < 0.035


def test_frozen_regions_give_the_prior_of_equation_6(tiny):
    *_, theta, phi = tiny.tables(*tiny.state())
    average = (np.bincount(tiny.regions.region, minlength=2) + 1) / 5
    theta = theta - SETTINGS.interest_prior + 2 * SETTINGS.interest_prior * average
    regions, _ = tiny.regions.freeze()
    affinity = np.empty(256, np.float32)
    for user, interest in zip((0, 1, -1), (*theta, average), strict=True):
        user_affinity(regions, user, affinity)
        frozen = [np.exp(regions.log_prior[place]) * region_lift(regions, affinity, place) for place in range(3)]
        expected = interest / interest.sum() @ (phi / phi.sum(axis=1, keepdims=True) * tiny.density.T)
        np.testing.assert_allclose(frozen, expected, rtol=1e-5)


def test_frozen_words_are_the_counts_smoothed_towards_the_background(tiny):
    x = [1, 1, 0, 1, 0]
    _, eta, eta_0, *_ = tiny.tables(x, [0, 0, 0])
    eta_0 /= MIN_BACKGROUND_USES
    totals = eta.sum(axis=1, keepdims=True)
    eta += tiny.names - tiny.beta + SETTINGS.place_word_prior * eta_0
    tiny.counts.add(tiny.texts, tiny.counts.post_pairs, np.array(x, float))
    words = tiny.counts.freeze()
    ratios = np.tile(words.miss_ratio[:, None], 3)
    ratios[words.places, np.repeat(range(3), np.diff(words.starts))] += words.extra_ratio
    np.testing.assert_allclose(ratios * np.exp(words.log_background), eta / totals, rtol=1e-5)
