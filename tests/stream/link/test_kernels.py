"""The default linker's kernels against slow, readable twins."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.special import expit, softmax

from offline.link.postings import summed_postings
from stream.geo.distance import haversine_m
from stream.link import features as f
from stream.link.evidence import LEAST_SIZE_M, TYPICAL_DENSITY, WORDS_RANGE
from stream.link.postings import around, entry_of
from stream.link.ranking import DUPLICATE_REACH_M, MOST_CERTAINTY, network_scores, rank_scores
from stream.link.tables import BYTE_SCALE, RINGS, RINGS_PER_E, UNIT_BYTE, frozen

POSTS = 150


@pytest.fixture(scope="module")
def case(model, later):
    return model.linker.examine(later, slice(0, POSTS))


def candidates_of(case, post):
    visit = case.lists.posts.tolist().index(post)
    return np.arange(*case.lists.starts[visit : visit + 2])


def situations_of(case):
    return np.repeat(case.reading.situation[case.lists.posts], np.diff(case.lists.starts)).astype(np.uint8)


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
        candidates = candidates_of(case, post)
        rows = case.lists.rows[candidates]
        expected = slow_evidence(model, case.reading, post, later.lat[post], later.lon[post], rows)
        for name, values in expected.items():
            found = case.lists.features[names.index(name), candidates]
            np.testing.assert_allclose(found, values, atol=2e-3, err_msg=name)
            varied |= {name} if found.any() else set()
    assert varied >= set(expected) - {"area_entry"}


def test_network_and_ranking(model, case):
    weights, situation = model.linker.weights, situations_of(case)
    features = case.lists.features[:, : len(situation)].copy()
    assert weights.output.any()
    fit = slow_network(weights, features)
    np.testing.assert_allclose(network_scores(weights, features), fit, atol=1e-3)
    scores = np.einsum("cf,fc->c", weights.ranking[situation], np.vstack([features, fit]))
    np.testing.assert_allclose(rank_scores(weights, situation, features), scores, atol=1e-3)


def test_decision(model, case):
    weights, places, reading = model.linker.weights, model.catalogue, case.reading
    decision = model.linker.decide(case, f.SHORTLIST)
    scores = rank_scores(weights, situations_of(case), case.lists.features)
    for post in case.lists.posts[np.diff(case.lists.starts) > 0]:
        candidates = candidates_of(case, post)
        order = candidates[np.argsort(-scores[candidates], kind="stable")]
        rows, shares = case.lists.rows[order], softmax(scores[order].astype(float))
        names = model.linker.tables.places.name_hash[rows]
        same = (names == names[0]) & (
            distance_m(model, places.lat[rows[0]], places.lon[rows[0]], rows) < DUPLICATE_REACH_M
        )
        of_post = reading.features[post].copy()
        of_post[f.CERTAINTY] = -np.log(shares[~same].sum() / shares[same].sum() + np.exp(-MOST_CERTAINTY))
        chance = expit(weights.decision[reading.situation[post]] @ np.r_[case.lists.features[:, order[0]], of_post])
        others = shares[1:] * min(chance / shares[0], (1 - chance) / (shares[1:].sum() + 1e-12))

        assert decision.candidates[post].tolist() == [*order, *[-1] * (f.SHORTLIST - len(order))]
        np.testing.assert_allclose(decision.confidence[post, : len(order)], [chance, *others], atol=1e-4)


@pytest.mark.parametrize("highest_row", [1, 50, 5000])
def test_signposts_lead_to_every_entry(highest_row):
    rng = np.random.default_rng(highest_row)
    keys, rows = rng.zipf(1.5, 3000) % 40, (highest_row * rng.random(3000) ** 4).astype(int)  # lopsided lists
    postings = frozen(summed_postings(keys, rows))
    for key, (start, end) in enumerate(pairwise(postings.starts)):
        own = postings.rows[start:end].tolist()
        for first, last in np.sort(rng.choice([*own, *rng.integers(highest_row + 9, size=9)], (30, 2))).tolist():
            low, high = around(postings, key, first, last)
            assert start <= low <= high <= end
            assert {row for row in own if first <= row <= last} <= set(postings.rows[low:high])
            assert entry_of(postings, key, first) == (start + own.index(first) if first in own else -1)


def test_postings_sum_by_key_and_row():
    postings = summed_postings(np.array([9, 4, 9, 9], np.uint64), np.array([2, 1, 0, 2]), np.array([1.0, 2, 4, 8]))
    four, nine, absent = postings.find(np.array([4, 9, 5], np.uint64))
    assert [values_in(postings, key, np.arange(3))[0].tolist() for key in (four, nine, absent)] == [
        [0, 2, 0],
        [4, 0, 9],
        [0, 0, 0],
    ]
