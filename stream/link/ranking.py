"""Rank each shortlist, and give the probability that its best place is the one the post is about."""

from typing import NamedTuple

import numpy as np
from numba import njit

from stream.arrays import Array
from stream.geo.nearby import kernel, squared_distance
from stream.link import features as f
from stream.link.tables import Tables, Weights

DUPLICATE_REACH_M = 150.0  # entries with one name this close together are one place, and so not rivals
MOST_CERTAINTY = 5.0
_BLOCK = 256
_PLACE_FEATURES = len(f.PLACE_FEATURES)


class Decision(NamedTuple):
    order: Array  # int32[posts, SHORTLIST]: positions in the shortlist, best first, padded with -1
    confidence: Array  # float64[posts, SHORTLIST], in that order
    inputs: Array  # float32[posts, place features + post features]: what the decision weighed


def network_scores(weights: Weights, features: Array, listed: Array) -> Array:
    """float32[posts, SHORTLIST]: how well each listed place fits, by all but the tag."""
    scores = np.zeros(listed.shape, np.float32)
    scores[listed] = _network(weights, features, *np.nonzero(listed))
    return scores


def rank_scores(weights: Weights, situation: Array, features: Array, listed: Array) -> Array:
    scores = network_scores(weights, features, listed)
    _adjust(weights.ranking, situation, features, scores)
    return scores


def decide(
    tables: Tables, weights: Weights, situation: Array, post_features: Array, shortlist: Array, features: Array
) -> Decision:
    inputs = np.zeros((len(shortlist), weights.decision.shape[1]), np.float32)
    inputs[:, _PLACE_FEATURES:] = post_features
    decision = Decision(np.full(shortlist.shape, -1, np.int32), np.zeros(shortlist.shape), inputs)
    scores, names = rank_scores(weights, situation, features, shortlist >= 0), tables.places.name_hash
    _decide(tables.tiles.xyz, names, weights.decision, situation, shortlist, features, scores, decision)
    return decision


@njit(cache=True, nogil=True, error_model="numpy")
def _network(weights: Weights, features: Array, posts: Array, ranks: Array) -> Array:
    """A linear term plus one layer of softsign units. Candidates are scored a block at a time, which vectorises."""
    scores, block = np.empty(len(posts), np.float32), np.empty((f.NETWORK_INPUTS, _BLOCK), np.float32)
    sums, totals = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    for first in range(0, len(posts), _BLOCK):
        size = min(_BLOCK, len(posts) - first)
        for slot in range(size):
            post, rank = np.uint64(posts[first + slot]), np.uint64(ranks[first + slot])
            for feature in range(f.NETWORK_INPUTS):
                block[feature, slot] = features[post, feature, rank]
        _weigh(weights.direct, np.float32(0), block, size, totals)
        for unit in range(len(weights.output)):
            _weigh(weights.hidden[unit], weights.hidden[unit, f.NETWORK_INPUTS], block, size, sums)
            weight = weights.output[unit]
            for slot in range(size):
                totals[slot] += weight * sums[slot] / (np.float32(1) + abs(sums[slot]))
        for slot in range(size):
            scores[first + slot] = totals[slot]
    return scores


@kernel
def _weigh(weights: Array, bias: float, block: Array, size: int, out: Array) -> None:
    for slot in range(size):
        out[slot] = bias
    for feature in range(f.NETWORK_INPUTS):
        weight = weights[feature]
        for slot in range(size):
            out[slot] += weight * block[feature, slot]


@kernel
def _adjust(ranking: Array, situation: Array, features: Array, scores: Array) -> None:
    for post in range(len(features)):
        for rank in range(f.SHORTLIST):
            scores[post, rank] *= ranking[situation[post], _PLACE_FEATURES]
        for feature in range(_PLACE_FEATURES):
            weight = ranking[situation[post], feature]
            for rank in range(f.SHORTLIST):
                scores[post, rank] += weight * features[post, feature, rank]


@kernel
def _sort(shortlist: Array, scores: Array, post: int, order: Array) -> int:
    """Stable, best first. Returns the length of the shortlist."""
    listed = 0
    while listed < f.SHORTLIST and shortlist[post, listed] >= 0:
        at = listed
        while at > 0 and scores[post, order[post, at - 1]] < scores[post, listed]:
            order[post, at] = order[post, at - 1]
            at -= 1
        order[post, at] = listed
        listed += 1
    return listed


@kernel
def _decide(
    xyz: Array,
    name_hash: Array,
    weights: Array,
    situation: Array,
    shortlist: Array,
    features: Array,
    scores: Array,
    decision: Decision,
) -> None:
    order, confidence, inputs = decision
    for post in range(len(shortlist)):
        listed = _sort(shortlist, scores, post, order)
        if listed == 0:
            continue
        best = order[post, 0]
        best_row, same, rivals = shortlist[post, best], 1.0, 0.0
        for rank in range(1, listed):
            row = shortlist[post, order[post, rank]]
            odds = confidence[post, rank] = np.exp(scores[post, order[post, rank]] - scores[post, best])
            same_name = name_hash[row] == name_hash[best_row]
            if same_name and squared_distance(xyz, row, xyz, best_row) < DUPLICATE_REACH_M**2:
                same += odds
            else:
                rivals += odds

        for feature in range(_PLACE_FEATURES):
            inputs[post, feature] = features[post, feature, best]
        inputs[post, _PLACE_FEATURES + f.CERTAINTY] = -np.log(rivals / same + np.exp(-MOST_CERTAINTY))
        log_odds = 0.0
        for feature in range(inputs.shape[1]):
            log_odds += weights[situation[post], feature] * inputs[post, feature]
        chance = confidence[post, 0] = 1 / (1 + np.exp(-log_odds))

        # The others keep their odds against the best, unless together they would pass 1.
        scale = min(chance, (1 - chance) / (same - 1 + rivals + 1e-12))
        for rank in range(1, listed):
            confidence[post, rank] *= scale
