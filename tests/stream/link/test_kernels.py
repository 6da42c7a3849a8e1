"""The default linker's kernels against slow, readable twins."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from offline.link.postings import summed_postings
from stream.geo.distance import haversine_m
from stream.link import features as f
from stream.link.evidence import LEAST_SIZE_M, TYPICAL_DENSITY, WORDS_RANGE
from stream.link.postings import seek
from stream.link.ranking import DUPLICATE_REACH_M, MOST_CERTAINTY, network_scores, rank_scores
from stream.link.tables import BYTE_SCALE, RINGS, RINGS_PER_E, UNIT_BYTE
from tests.support.linking import LINK, bystanders, model_of, place, posts_of

POSTS = 150


@pytest.fixture(scope="module")
def case(model, later):
    return model.linker.examine(later, slice(0, POSTS))


def distance_m(model, lat, lon, rows):
    places = model.catalogue
    return haversine_m(np.full(len(rows), lat), np.full(len(rows), lon), places.lat[rows], places.lon[rows])


def values_in(postings, key, rows):
    """[columns, rows]: what one list holds for each row, or zeros."""
    entries = slice(*postings.starts[key : key + 2]) if key >= 0 else slice(0)
    return postings.values[entries].T @ (postings.rows[entries, None] == rows)


def slow_network(weights, features):
    inputs = features[: f.NETWORK_INPUTS].astype(float)
    sums = weights.hidden[:, :-1] @ inputs + weights.hidden[:, -1:]
    return weights.direct @ inputs + weights.output @ (sums / (1 + np.abs(sums)))


def slow_evidence(model, reading, post, lat, lon, rows):
    _, _, places, words, users, clients = model.linker.tables
    client, hour, user = reading.client[post], reading.hour[post], reading.user[post]
    apart_m = distance_m(model, lat, lon, rows)
    density = clients.density[client, np.minimum(np.log1p(apart_m) * RINGS_PER_E, RINGS - 1).astype(int)]
    size_m = np.maximum(places.size_m[rows], max(reading.extent_m[post] / 2, LEAST_SIZE_M))
    cauchy = size_m / (2 * np.pi * (size_m**2 + apart_m**2) ** 1.5)

    body = reading.word[reading.marked.tokens.starts[post] : reading.marked.body_end[post]]
    known = body[body >= 0]
    lifts = np.array([np.zeros(len(rows)), *(values_in(words.places, word, rows)[0] for word in known)])
    topic_rows = [row for row in words.topic_row[known] if row]
    topic, topics = words.topics[topic_rows].sum(axis=0), places.topics[rows] / UNIT_BYTE
    log_visits, recency = values_in(users.places, user, rows)
    total = users.visits[user] * (user >= 0)
    return {
        "density": np.log(np.where(size_m > LEAST_SIZE_M, (density + cauchy) / 2, density) / TYPICAL_DENSITY),
        "closeness": 4 - np.log1p(apart_m),
        "pin_visits": values_in(clients.pins, reading.pin[post], rows)[0],
        "client_spread": np.log(clients.spread_m[client] / LEAST_SIZE_M),
        "size": np.log(size_m / LEAST_SIZE_M),
        "popularity": places.prior[rows],
        **dict(
            zip(
                ("listed_popularity", "visitors", "recent_visits", "area_entry"), places.traits[rows].T[:4], strict=True
            )
        ),
        "words": np.clip(lifts.sum(axis=0) + len(known) * places.word_miss[rows], *WORDS_RANGE),
        "best_word": lifts.max(axis=0),
        "body_length": np.log1p(len(body)),
        "category_words": words.categories[topic_rows].sum(axis=0)[places.category[rows]] / BYTE_SCALE,
        "topic": topics @ topic / np.sqrt(np.linalg.norm(topic) + 0.3),
        "category_time": places.category_hours[places.category[rows], hour] * (hour >= 0),
        "place_time": places.hours[places.hours_row[rows], hour] / BYTE_SCALE * (hour >= 0),
        "user_visits": log_visits,
        "user_share": np.expm1(log_visits) / (total + 2),
        "user_recency": recency,
        "user_taste": topics @ users.taste[user] * (user >= 0),
        "user_crowd": users.activity[user] * places.traits[rows, 4],
        "user_total": np.log1p(total),
    }


def test_evidence(model, later, case):
    names, varied = [feature.name for feature in f.PLACE_FEATURES], set()
    for post in range(POSTS):
        rows = case.shortlist[post][case.shortlist[post] >= 0]
        expected = slow_evidence(model, case.reading, post, later.lat[post], later.lon[post], rows)
        for name, values in expected.items():
            found = case.features[post, names.index(name), : len(rows)]
            np.testing.assert_allclose(found, values, atol=2e-3, err_msg=name)
            varied |= {name} if found.any() else set()
    assert varied >= set(expected) - {"area_entry"}


def test_network_and_ranking(model, case):
    weights, situation = model.linker.weights, case.reading.situation
    listed = case.shortlist >= 0
    assert weights.output.any()
    fit = np.array([slow_network(weights, features) for features in case.features])
    np.testing.assert_allclose(network_scores(weights, case.features, listed)[listed], fit[listed], atol=1e-3)
    scores = np.einsum("pf,pfr->pr", weights.ranking[situation], np.concatenate([case.features, fit[:, None]], axis=1))
    np.testing.assert_allclose(
        rank_scores(weights, situation, case.features, listed)[listed], scores[listed], atol=1e-3
    )


def test_decision(model, case):
    weights, places, reading = model.linker.weights, model.catalogue, case.reading
    decision, scores = (
        model.linker.decide(case),
        rank_scores(weights, reading.situation, case.features, case.shortlist >= 0),
    )
    for post in np.flatnonzero(case.shortlist[:, 0] >= 0):
        order = np.argsort(-scores[post][case.shortlist[post] >= 0], kind="stable")
        rows, shares = case.shortlist[post, order], softmax(scores[post, order].astype(float))
        names = model.linker.tables.places.name_hash[rows]
        same = (names == names[0]) & (
            distance_m(model, places.lat[rows[0]], places.lon[rows[0]], rows) < DUPLICATE_REACH_M
        )
        of_post = reading.features[post].copy()
        of_post[f.CERTAINTY] = -np.log(shares[~same].sum() / shares[same].sum() + np.exp(-MOST_CERTAINTY))
        chance = expit(weights.decision[reading.situation[post]] @ np.r_[case.features[post, :, order[0]], of_post])
        others = shares[1:] * min(chance / shares[0], (1 - chance) / (shares[1:].sum() + 1e-12))

        assert decision.order[post].tolist() == [*order, *[-1] * (f.SHORTLIST - len(order))]
        np.testing.assert_allclose(decision.confidence[post, : len(order)], [chance, *others], atol=1e-4)


def test_seek_is_a_binary_search():
    rows = np.sort(np.random.default_rng(0).integers(20, size=12)).astype(np.int32)
    for first, last in zip(*np.triu_indices(len(rows) + 1), strict=True):
        found = [seek(rows, first, last, row) for row in range(21)]
        assert found == (first + np.searchsorted(rows[first:last], range(21))).tolist()


def test_postings_sum_by_key_and_row():
    postings = summed_postings(np.array([9, 4, 9, 9], np.uint64), np.array([2, 1, 0, 2]), np.array([1.0, 2, 4, 8]))
    four, nine, absent = postings.find(np.array([4, 9, 5], np.uint64))
    assert [values_in(postings, key, np.arange(3))[0].tolist() for key in (four, nine, absent)] == [
        [0, 2, 0],
        [4, 0, 9],
        [0, 0, 0],
    ]


@pytest.mark.parametrize(("text", "size"), [("", 10), (f"unheard of… {LINK}", f.SHORTLIST)])
def test_with_nothing_but_distance_to_go_on_the_shortlist_is_the_nearest_places(text, size):
    model = model_of(bystanders(3000, 1500))
    posts = posts_of([(text, *spot) for spot in np.random.default_rng(1).uniform(-700, 700, (100, 2))])
    for lat, lon, rows in zip(posts.lat, posts.lon, model.linker.examine(posts, slice(0, 100)).shortlist, strict=True):
        assert rows[rows >= 0].tolist() == np.argsort(distance_m(model, lat, lon, np.arange(3000)))[:size].tolist()


@pytest.mark.parametrize(("text", "details"), [("#ZenithHall", {}), ("@ Zenith Hall", {}), ("", {"popularity": 1})])
def test_a_named_or_famous_place_is_shortlisted_past_hundreds_of_nearer_ones(text, details):
    model = model_of([*bystanders(3000, 1000), place("hall", "Zenith Hall", 250, **details)])
    assert model.catalogue.row_of["hall"] in model.linker.examine(posts_of([(text, 0, 0)]), slice(0, 1)).shortlist


def test_the_shortlist_holds_the_true_place_and_no_place_twice(city, model, later, later_rows):
    shortlist = model.linker.examine(later, slice(0, len(later))).shortlist
    assert all(len(set(rows[rows >= 0])) == (rows >= 0).sum() for rows in shortlist)
    truth = city.true_place[later_rows]
    rows = np.array([model.catalogue.row_of[place_id] for place_id in city.catalogue.ids.take(truth[truth >= 0])])
    assert (shortlist[truth >= 0] == rows[:, None]).any(axis=1).mean() > 0.97
