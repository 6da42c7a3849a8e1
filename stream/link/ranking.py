"""Rank each shortlist, and give the probability that its best place is the one the post is about."""

from typing import NamedTuple

import numpy as np
from numba import njit

from stream.arrays import Array
from stream.geo.nearby import squared_distance
from stream.kernels import kernel
from stream.link import features as f
from stream.link.shortlist import Shortlists
from stream.link.tables import Tables, Weights

DUPLICATE_REACH_M = 150.0  # entries with one name this close together are one place, and so not rivals
MOST_CERTAINTY = 5.0
_BLOCK = 128
_PLACE_FEATURES = len(f.PLACE_FEATURES)


class Decision(NamedTuple):
    candidates: Array  # int32[posts, top]: indexes of the shortlists' candidates, best first, padded with -1
    confidence: Array  # float64[posts, top]
    inputs: Array  # float32[posts, place features + post features]: what the decision weighed


def network_scores(weights: Weights, features: Array) -> Array:
    """float32[candidates]: how well each fits, by all but the tag."""
    fit_alone = np.zeros_like(weights.ranking)
    fit_alone[:, _PLACE_FEATURES] = 1
    fit_alone.flags.writeable = False  # as a model's are, so that the kernel compiles once
    return rank_scores(weights._replace(ranking=fit_alone), np.zeros(features.shape[1], np.uint8), features)


def decide(
    tables: Tables, weights: Weights, situation: Array, post_features: Array, lists: Shortlists, top: int
) -> Decision:
    """`top` is at least 1."""
    inputs = np.zeros((len(situation), weights.decision.shape[1]), np.float32)
    inputs[:, _PLACE_FEATURES:] = post_features
    decision = Decision(np.full((len(inputs), top), -1, np.int32), np.zeros((len(inputs), top)), inputs)
    of_candidate = np.repeat(situation[lists.posts].astype(np.uint8), np.diff(lists.starts))
    scores, ranked = rank_scores(weights, of_candidate, lists.features), np.zeros(f.SHORTLIST, np.uint32)
    _decide(tables.tiles.xyz, tables.places.name_hash, weights.decision, situation, lists, scores, ranked, decision)
    return decision


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def rank_scores(weights: Weights, situation: Array, features: Array) -> Array:
    """A linear term and one layer of softsign units give the fit, to which each situation adds a linear term.

    `situation` is uint8[candidates]. Candidates are scored a whole block at a time, which vectorises.
    """
    scores, block = np.empty(len(situation), np.float32), np.zeros(_PLACE_FEATURES * _BLOCK, np.float32)
    fit, adjusted = np.empty(_BLOCK, np.float32), np.empty((len(f.SITUATIONS), _BLOCK), np.float32)
    for first in range(0, len(scores), _BLOCK):
        size = min(_BLOCK, len(scores) - first)
        for feature in range(_PLACE_FEATURES):
            values = features[feature, first : first + size]
            for slot in range(size):
                block[feature * _BLOCK + slot] = values[slot]
        for slot in range(_BLOCK):
            fit[slot] = _weighed(weights.direct, f.NETWORK_INPUTS, block, slot)
        for unit in range(len(weights.output)):
            hidden, weight = weights.hidden[unit], weights.output[unit]
            for slot in range(_BLOCK):
                total = _weighed(hidden, f.NETWORK_INPUTS, block, slot) + hidden[f.NETWORK_INPUTS]
                fit[slot] += weight * total / (np.float32(1) + abs(total))
        for kind in range(len(f.SITUATIONS)):
            ranking, out = weights.ranking[kind], adjusted[kind]
            for slot in range(_BLOCK):
                out[slot] = _weighed(ranking, _PLACE_FEATURES, block, slot) + ranking[_PLACE_FEATURES] * fit[slot]
        for slot in range(size):
            scores[first + slot] = adjusted[situation[first + slot], slot]
    return scores


@njit(cache=True, inline="always")
def _weighed(weights: Array, count: int, block: Array, slot: int) -> np.float32:
    total = np.float32(0)
    for feature in range(count):
        total += weights[feature] * block[feature * _BLOCK + slot]
    return total


@kernel
def _rank(scores: Array, ranked: Array) -> None:
    """Positions best first, ties going to the earlier. Counting has no branch for the processor to guess."""
    for position in range(len(scores)):
        ahead = np.uint64(0)
        for other in range(len(scores)):
            is_tie = (scores[other] == scores[position]) & (other < position)
            ahead += np.uint64((scores[other] > scores[position]) | is_tie)
        ranked[ahead] = position


@kernel
def _decide(
    xyz: Array,
    name_hash: Array,
    weights: Array,
    situation: Array,
    lists: Shortlists,
    all_scores: Array,
    ranked: Array,
    decision: Decision,
) -> None:
    candidates, confidence, inputs = decision
    for visit in range(len(lists.posts)):
        post, first, end = np.uint64(lists.posts[visit]), lists.starts[visit], lists.starts[visit + 1]
        if first == end:
            continue
        scores, rows = all_scores[first:end], lists.rows[first:end]
        _rank(scores, ranked)
        best = ranked[0]
        same, rivals = 1.0, 0.0
        for rank in range(1, len(scores)):
            row, odds = rows[ranked[rank]], np.exp(scores[ranked[rank]] - scores[best])
            same_name = name_hash[row] == name_hash[rows[best]]
            if same_name and squared_distance(xyz, row, xyz, rows[best]) < DUPLICATE_REACH_M**2:
                same += odds
            else:
                rivals += odds

        for feature in range(_PLACE_FEATURES):
            inputs[post, feature] = lists.features[feature, np.uint64(first + best)]
        inputs[post, _PLACE_FEATURES + f.CERTAINTY] = -np.log(rivals / same + np.exp(-MOST_CERTAINTY))
        log_odds, own_weights = 0.0, weights[situation[post]]
        for feature in range(len(own_weights)):
            log_odds += own_weights[feature] * inputs[post, feature]
        chance = 1 / (1 + np.exp(-log_odds))

        # The others keep their odds against the best, unless together they would pass 1.
        scale = min(chance, (1 - chance) / (same - 1 + rivals + 1e-12))
        candidates[post, 0], confidence[post, 0] = first + best, chance
        for rank in range(1, min(len(scores), candidates.shape[1])):
            candidates[post, rank] = first + ranked[rank]
            confidence[post, rank] = scale * np.exp(scores[ranked[rank]] - scores[best])
