"""Rank each shortlist, and give the probability that its best place is the one the post is about."""

from typing import NamedTuple

import numpy as np

from stream.arrays import Array
from stream.geo.nearby import kernel, squared_distance
from stream.link import features as f
from stream.link.tables import Tables, Weights

DUPLICATE_REACH_M = 150.0  # entries with one name this close together are one place, and so not rivals
MOST_CERTAINTY = 5.0
_PLACE_FEATURES = len(f.PLACE_FEATURES)


class Decision(NamedTuple):
    order: Array  # int32[posts, SHORTLIST]: positions in the shortlist, best first, padded with -1
    confidence: Array  # float64[posts, SHORTLIST], in that order
    inputs: Array  # float32[posts, place features + post features]: what the decision weighed


def network_scores(weights: Weights, features: Array) -> Array:
    """float32[posts, SHORTLIST]: how well each place fits, by all but the tag."""
    scores = np.zeros((len(features), f.SHORTLIST), np.float32)
    _network(weights, features, np.empty(f.SHORTLIST, np.float32), scores)
    return scores


def rank_scores(weights: Weights, situation: Array, features: Array) -> Array:
    scores = network_scores(weights, features)
    _adjust(weights.ranking, situation, features, scores)
    return scores


def decide(
    tables: Tables, weights: Weights, situation: Array, post_features: Array, shortlist: Array, features: Array
) -> Decision:
    inputs = np.zeros((len(shortlist), weights.decision.shape[1]), np.float32)
    inputs[:, _PLACE_FEATURES:] = post_features
    decision = Decision(np.full(shortlist.shape, -1, np.int32), np.zeros(shortlist.shape), inputs)
    scores, names = rank_scores(weights, situation, features), tables.places.name_hash
    _decide(tables.tiles.xyz, names, weights.decision, situation, shortlist, features, scores, decision)
    return decision


@kernel
def _network(weights: Weights, features: Array, sums: Array, scores: Array) -> None:
    """A linear term plus one layer of softsign units. The inner loops run over candidates, so they vectorise."""
    size = features.shape[2]
    for post in range(len(features)):
        for feature in range(f.NETWORK_INPUTS):
            weight = weights.direct[feature]
            for rank in range(size):
                scores[post, rank] += weight * features[post, feature, rank]
        for unit in range(len(weights.output)):
            for rank in range(size):
                sums[rank] = weights.hidden[unit, f.NETWORK_INPUTS]
            for feature in range(f.NETWORK_INPUTS):
                weight = weights.hidden[unit, feature]
                for rank in range(size):
                    sums[rank] += weight * features[post, feature, rank]
            weight = weights.output[unit]
            for rank in range(size):
                scores[post, rank] += weight * sums[rank] / (np.float32(1) + abs(sums[rank]))


@kernel
def _adjust(ranking: Array, situation: Array, features: Array, scores: Array) -> None:
    for post in range(len(features)):
        for rank in range(f.SHORTLIST):
            scores[post, rank] *= ranking[situation[post], _PLACE_FEATURES]
        for feature in range(_PLACE_FEATURES):
            weight = ranking[situation[post], feature]
            for rank in range(features.shape[2]):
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
