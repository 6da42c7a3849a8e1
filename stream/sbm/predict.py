"""The paper's two-step prediction (§4.4): is a post about a place, and if so, which."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from stream.arrays import Array
from stream.geo.nearby import squared_distance
from stream.sbm.frozen import FrozenSbm
from stream.sbm.regions import MAX_REGIONS, Regions, region_lift, user_affinity
from stream.sbm.response import Response, distance_feature
from stream.sbm.sites import Sites, positions
from stream.sbm.words import Words, expected_place_words, word_ratios
from stream.selection import keep_best

MAX_WORDS = 64  # the expectation is quadratic in a post's length
DUMMY_CANDIDATES = 8


class Prediction(NamedTuple):
    related: Array  # bool[n]
    response: Array  # float64[n], y at the likeliest place or dummy place
    candidates: Array  # int32[n, top], real places, best first, padded with -1
    confidence: Array  # float64[n, top]: P(y > 0) times the candidate's share of the ranking score


def predict(
    sbm: FrozenSbm,
    word_starts: Array,
    word_ids: Array,
    user_rows: Array,
    lat: Array,
    lon: Array,
    candidate_starts: Array,
    candidates: Array,
    top: int,
) -> Prediction:
    """Score ragged posts against their ragged candidates: distinct catalogue rows, in any order.

    Word ids and user rows are -1 where unknown. A post with no candidate is unrelated.
    """
    response = np.full(len(lat), -1.0)
    ranked, confidence = np.full((len(lat), top), -1, np.int32), np.zeros((len(lat), top))
    model = sbm.words, sbm.regions, sbm.sites, sbm.response, sbm.place_count
    posts = word_starts, word_ids, user_rows, positions(lat, lon), candidate_starts, candidates
    _predict(*model, *posts, response, ranked, confidence)
    return Prediction(response > 0, response, ranked, confidence)


@njit(cache=True, nogil=True)
def _with_dummies(sites: Sites, place_count: int, here: Array, candidates: Array) -> Array:
    """The candidates and the dummy places that are fewest standard deviations away, ascending."""
    xyz, point, sigma_m = sites.position.T, here[:, None], sites.sigma_m
    places = np.empty(len(candidates) + DUMMY_CANDIDATES, np.int32)
    for slot, candidate in enumerate(candidates):
        places[slot] = candidate
    closeness, dummies, count = np.empty(DUMMY_CANDIDATES), places[len(candidates) :], np.int64(0)
    for dummy in range(place_count, len(sigma_m)):
        count = keep_best(
            dummies, closeness, count, dummy, -squared_distance(xyz, dummy, point, 0) / sigma_m[dummy] ** 2
        )
    places = places[: len(candidates) + count]
    places.sort()
    return places


@njit(cache=True, nogil=True)
def score_places(
    words: Words,
    regions: Regions,
    sites: Sites,
    response: Response,
    word_ids: Array,
    user: int,
    here: Array,
    places: Array,
) -> tuple[Array, Array]:
    """For one post's known words and ascending places: the log of Eq. 6 up to a constant, and the response ω·z."""
    length, rho, weights = len(word_ids), words.switch_prior, response.weights
    ratios = word_ratios(words, word_ids, places)
    place_words = expected_place_words(ratios, rho)
    affinity = np.empty(MAX_REGIONS, np.float32)
    user_affinity(regions, user, affinity)
    xyz, point = sites.position.T, here[:, None]
    log_joint, responses = np.empty(len(places)), np.empty(len(places))
    for slot, place in enumerate(places):
        share = (place_words[slot] + rho[1]) / (length + rho[0] + rho[1])
        variance, squared_m = float(sites.sigma_m[place]) ** 2, squared_distance(xyz, place, point, 0)
        product = region_lift(regions, affinity, place) / variance
        log_joint[slot] = regions.log_prior[place] - squared_m / (2 * variance)
        for position in range(length):
            product *= 1 - share + share * ratios[position, slot]
            if product > 1e200:
                log_joint[slot] += math.log(product)
                product = 1.0
        log_joint[slot] += math.log(product)

        total = in_region = 0.0
        for kept in range(regions.place_regions.shape[1]):
            region = regions.place_regions[place, kept]
            total += regions.place_shares[place, kept] * affinity[region]
            in_region += regions.place_shares[place, kept] * affinity[region] * response.by_region[region]
        at_distance = weights[2] * distance_feature(math.sqrt(squared_m))
        responses[slot] = weights[0] + weights[1] * share + at_distance + in_region / total
    return log_joint, responses


@njit(cache=True, nogil=True)
def _predict(
    words: Words,
    regions: Regions,
    sites: Sites,
    response: Response,
    place_count: int,
    word_starts: Array,
    word_ids: Array,
    user_rows: Array,
    post_positions: Array,
    candidate_starts: Array,
    candidates: Array,
    post_responses: Array,
    ranked: Array,
    confidence: Array,
) -> None:
    variance, known = response.variance[0], np.empty(MAX_WORDS, np.int32)
    for post, here in enumerate(post_positions):
        real = candidates[candidate_starts[post] : candidate_starts[post + 1]]
        if len(real) == 0:
            continue
        length = 0
        for word in word_ids[word_starts[post] : word_starts[post + 1]]:
            if word >= 0 and length < MAX_WORDS:
                known[length] = word
                length += 1
        places = _with_dummies(sites, place_count, here, real)
        scores, responses = score_places(words, regions, sites, response, known[:length], user_rows[post], here, places)
        post_responses[post] = responses[np.argmax(scores)]

        best_scores, count = confidence[post], np.int64(0)
        for slot in range(len(real)):
            # A response past +1 is no less related, though the Gaussian would have it so.
            scores[slot] -= max(1 - responses[slot], 0.0) ** 2 / (2 * variance)
            count = keep_best(ranked[post], best_scores, count, places[slot], scores[slot])
        best, total = best_scores[0], 0.0
        for slot in range(len(real)):
            total += math.exp(scores[slot] - best)
        related = 0.5 * math.erfc(-post_responses[post] / math.sqrt(2 * variance))
        for rank in range(count):
            confidence[post, rank] = related * math.exp(best_scores[rank] - best) / total
