from dataclasses import replace

import numpy as np
import pytest

from offline.sbm.fit import fit_sbm
from offline.sbm.settings import SbmSettings
from stream.errors import GeochirpError
from stream.places.catalogue import Catalogue, Place
from stream.posts.tokens import tokenize
from tests.support.sbm import MENUS, ask, corpus_of, hamlet


@pytest.mark.parametrize(("lat", "lon"), [(48.0, 11.0), (-48.0, 180.0)])
def test_words_pick_the_place_and_chatter_gets_none(lat, lon):
    sbm = fit_sbm(*hamlet(lat, lon))
    for row, menu in enumerate(MENUS.values()):
        found = ask(sbm, f"so {menu}", lat, lon)
        assert (found.related, found.candidates[0]) == (True, row)
    assert not ask(sbm, "ugh homework so tired", lat + 0.003, lon).related
    assert all(np.isfinite(array).all() for array in sbm.to_arrays().values())


def test_the_seed_alone_decides_the_model():
    first, again, other = (fit_sbm(*hamlet(), settings=SbmSettings(seed=seed)).to_arrays() for seed in (1, 1, 2))
    np.testing.assert_equal(first, again)
    assert first["words.extra_ratio"].tolist() != other["words.extra_ratio"].tolist()


def test_fitting_stops_at_convergence_or_at_the_limit_and_reports_progress():
    reports = []
    settled = fit_sbm(*hamlet(), progress=lambda *report: reports.append(report))
    assert settled.converged
    assert settled.sweeps < SbmSettings().max_sweeps
    assert reports == sorted(set(reports))
    assert reports[-1][0] == reports[-1][1]
    cut_short = fit_sbm(*hamlet(), settings=SbmSettings(max_sweeps=2))
    assert (cut_short.sweeps, cut_short.converged) == (2, False)


def test_a_catalogue_alone_links_by_name():
    sbm = fit_sbm(hamlet()[0])
    assert ask(sbm, "at the Beanery").candidates[0] == 1
    assert ask(sbm, "", lon=11.0004).candidates[0] == 3
    assert not ask(sbm, "hello", lat=48.002).related


def test_a_catalogue_with_no_words_ranks_by_popularity_in_any_unit():
    def confidence(unit):
        places = [Place(str(row), "", 48, 11, popularity=row * unit) for row in range(3)]
        found = ask(fit_sbm(Catalogue.of(places)), "anything", top=3)
        assert found.candidates.tolist() == [2, 1, 0]
        return found.confidence

    np.testing.assert_allclose(confidence(0.01), confidence(1e6), rtol=1e-4)


def test_tips_teach_words_that_no_post_used():
    catalogue, corpus = hamlet()
    tips = np.repeat([1, 2], 10).astype(np.int32), ["the tiramisu today"] * 10 + ["the balcony today"] * 10
    sbm = fit_sbm(catalogue, corpus, tips)
    assert [ask(sbm, word).candidates[0] for word in ("tiramisu", "balcony")] == [1, 2]


@pytest.mark.parametrize("related", [True, False])
def test_posts_of_one_kind_give_a_model_that_expects_that_kind(related):
    sbm = fit_sbm(*hamlet(related=400 * related, unrelated=400 * (not related)))
    assert ask(sbm, "so today").related == related


def test_markers_teach_nothing():
    catalogue, corpus = hamlet()
    marker = tokenize(["today"]).hashes
    sbm = fit_sbm(catalogue, replace(corpus, counted=corpus.tokens.hashes != marker))
    assert sbm.word_ids(marker).tolist() == [-1]
    assert ask(sbm, "latte").candidates[0] == 1


def test_a_users_regions_decide_between_places_equally_far():
    catalogue = Catalogue.of([Place("north", "", 48.01, 11), Place("south", "", 47.99, 11)])
    place = np.repeat([0, 1], 50)
    corpus = corpus_of([""] * 100, np.array(["ann", "bob"])[place].tolist(), catalogue.lat[place], [11] * 100, place)
    sbm = fit_sbm(catalogue, corpus)
    assert [ask(sbm, "", user=user).candidates[0] for user in ("ann", "bob")] == [0, 1]


def test_places_far_from_every_post_are_ranked_by_their_own_evidence():
    catalogue, corpus = hamlet()
    home = [Place(name, name, 48, lon) for name, lon in zip(MENUS, catalogue.lon, strict=True)]
    abroad = [Place("near", "Opera", -33.8, 151.2), Place("far", "Ferry", -33.8002, 151.2)]
    sbm = fit_sbm(Catalogue.of(home + abroad), corpus)
    assert ask(sbm, "", -33.8001, 151.2, "u1", [4, 5]).confidence[:2].std() < 1e-3
    assert ask(sbm, "ferry", -33.8, 151.2, "u1", [4, 5]).candidates[0] == 5


@pytest.mark.parametrize("wrong", [{"regions": 0}, {"regions": 257}, {"max_dummies": 0}])
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(GeochirpError, match="must be"):
        SbmSettings(**wrong)
