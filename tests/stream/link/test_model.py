"""What `Model.link` promises, on a simulated city."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.special import expit

from offline.link.validation import Validation, score
from offline.train import train
from stream.errors import GeochirpError
from stream.link import features as f
from stream.link.links import METHODS, MIN_CONFIDENCE_TAGGED, MIN_CONFIDENCE_UNTAGGED, LinkOptions, Links
from stream.link.markers import NO_MARKER, read_markers
from stream.link.model import NEAREST_REACH_M, load_model
from stream.link.store import publish
from stream.posts.batch import PostBatch
from tests.support.linking import LINK, link_one, linked_id, model_of, place, place_ids_of


def assert_same(links, others):
    np.testing.assert_equal(asdict(links), asdict(others))


@pytest.mark.parametrize("method", METHODS)
def test_links_do_not_depend_on_batches_or_threads(model, later, method):
    options = LinkOptions(method, top=5, explain=method == "default")
    parts = [later.take(rows) for rows in np.split(np.arange(len(later)), [*range(1, 40), 47, 300, 700, 1900])]
    with ThreadPoolExecutor(4) as pool:
        pieces = list(pool.map(lambda part: model.link(part, options), parts))
    assert_same(Links.concat(pieces), model.link(later, options))


@pytest.mark.parametrize("method", METHODS)
def test_a_label_in_the_record_is_never_read(model, later, method):
    labelled = replace(later, extras=[{"poi_id": model.catalogue.ids[0]}] * len(later))
    assert_same(model.link(labelled, LinkOptions(method)), model.link(later, LinkOptions(method)))


def test_a_stored_model_links_as_it_did_in_memory(trained, model, later, tmp_path):
    publish(tmp_path, trained.arrays, trained.details)
    assert_same(load_model(tmp_path).link(later), model.link(later))


@pytest.mark.parametrize("part", ["catalogue.", "area.", "sbm.", "linker."])
def test_a_version_that_lacks_an_array_is_refused(trained, tmp_path, part):
    lost = max(name for name in trained.arrays if name.startswith(part))
    publish(tmp_path, {name: array for name, array in trained.arrays.items() if name != lost}, {})
    with pytest.raises(GeochirpError, match="lacks arrays"):
        load_model(tmp_path)


def test_an_explanation_sums_to_the_log_odds_of_the_confidence(model, later):
    links = model.link(later, LinkOptions(explain=True))
    listed = links.candidates[:, 0] >= 0
    log_odds = np.array([sum(explanation["log_odds"].values()) for explanation in links.explanations])
    confidence = links.candidate_confidence[listed, 0]
    np.testing.assert_allclose(log_odds[listed], np.log(confidence / (1 - confidence)), atol=0.01)
    assert [one["place"] for one in links.explanations if one["place"]] == model.catalogue.ids.take(
        links.candidates[listed, 0]
    )
    assert_same(replace(links, explanations=None), model.link(later))


def test_an_explanation_says_what_won_and_what_lost():
    model = model_of([place("far", "Blue Door", 60), place("near", "Red Gate")])
    links = link_one(model, f"Lunch @ Blue Door {LINK}", explain=True)
    (explanation,) = links.explanations
    assert (explanation["situation"], explanation["place"], explanation["runner_up"]) == ("tagged", "far", "near")
    assert explanation["lead"]["tag"] > 0 > explanation["lead"]["distance"]
    assert expit(sum(explanation["log_odds"].values())) == pytest.approx(links.confidence[0], abs=1e-3)


def test_by_default_a_tagged_post_needs_more_confidence(model, later):
    links, tagged = model.link(later), read_markers(later.texts, later.place_names).style != NO_MARKER
    least = np.where(tagged, MIN_CONFIDENCE_TAGGED, MIN_CONFIDENCE_UNTAGGED)
    assert ((links.place >= 0) == (links.candidate_confidence[:, 0] >= least)).all()
    assert (np.diff(links.candidate_confidence) <= 0).all()
    assert links.candidate_confidence.sum(axis=1).max() <= 1 + 1e-9


def test_min_confidence_trades_recall_for_precision(city, model, later, later_rows):
    right_ids, counts, precisions = place_ids_of(city, later_rows), [], []
    for least in (0.02, 0.5, 0.95):
        links = model.link(later, LinkOptions(min_confidence=least))
        linked = np.flatnonzero(links.place >= 0)
        assert linked.tolist() == np.flatnonzero(links.candidate_confidence[:, 0] >= least).tolist()
        right = [model.catalogue.ids[links.place[post]] in right_ids[post] for post in linked]
        counts.append(sum(right))
        precisions.append(np.mean(right))
    assert counts[0] > counts[1] > counts[2]
    assert precisions[0] < precisions[1] < precisions[2]


def test_the_default_ranks_better_than_the_sbm_and_that_better_than_distance(city, model, later, later_rows):
    def right_first(method):
        best = model.link(later, LinkOptions(method)).candidates[:, 0]
        pairs = zip(best, place_ids_of(city, later_rows), strict=True)
        return sum(row >= 0 and model.catalogue.ids[row] in right for row, right in pairs)

    assert right_first("default") > right_first("sbm") > right_first("nearest")


def test_nearest_goes_by_distance_alone():
    model = model_of([place("named", "Blue Door", 100), place("near", "Red Gate")])
    assert linked_id(model, "@ Blue Door", NEAREST_REACH_M - 1, method="nearest") == "near"
    assert linked_id(model, "@ Blue Door", NEAREST_REACH_M + 1, method="nearest") is None


def test_a_catalogue_alone_is_useful_and_unlabelled_posts_improve_it(city, history, later, later_rows):
    assert not any(history.extras)
    validation = Validation(later, place_ids_of(city, later_rows))
    cold, warm = (
        score(train(city.catalogue, posts).arrays, validation).f1 for posts in (PostBatch.concat([]), history)
    )
    assert 0.6 < cold < warm - 0.01


@pytest.mark.parametrize(
    "options",
    [{"method": "magic"}, {"top": f.SHORTLIST + 1}, {"min_confidence": 1.5}, {"method": "sbm", "explain": True}],
)
def test_impossible_options_are_refused(options):
    with pytest.raises(GeochirpError):
        LinkOptions(**options)
