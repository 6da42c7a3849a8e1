"""With true labels, adjust each situation's ranking and decision. Few labels move the weights little."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from offline.link.examples import Examples
from offline.link.network import listwise_loss
from stream.arrays import Array
from stream.link import features as f
from stream.link.linker import Linker
from stream.link.ranking import decide, network_scores
from stream.link.tables import Weights, frozen

Loss = Callable[[Array], tuple[float, Array]]

# How far a weight is expected to move, in log odds for a typical difference in its feature.
_SHARED_MOVE = 0.4
_OWN_MOVE = 0.2
_CONSTANT_MOVE = 5.0  # times those
# Situations that move together: those with a tag, those without, and those known to be visits.
_FAMILY = {f.PLAIN: 0, f.SHARED: 0, f.CHECKED_IN: 1, f.TAGGED: 1, f.VISIT: 2}
_FAMILIES = np.eye(3)[[_FAMILY[situation] for situation in range(len(f.SITUATIONS))]]


def calibrate(linker: Linker, examples: Examples) -> Weights:
    weights = _fit_ranking(linker.weights, examples.answerable())
    examples = examples.where(examples.listed[:, 0])
    situation = examples.situation
    decision = decide(linker.tables, weights, situation, examples.post_features, examples.lists(), top=1)
    inputs, right = decision.inputs.astype(float), examples.right[examples.listed][decision.candidates[:, 0]]

    def loss(rows: Array) -> tuple[float, Array]:
        log_odds = (inputs * rows[situation]).sum(axis=1)
        gradient = _by_situation(situation, (expit(log_odds) - right)[:, None] * inputs)
        return float((np.logaddexp(0, log_odds) - right * log_odds).sum()), gradient

    steps = _steps(inputs)
    steps[len(f.PLACE_FEATURES) + f.CONSTANT] = _CONSTANT_MOVE
    return frozen(weights._replace(decision=_fit(weights.decision, steps, loss)))


def _fit_ranking(weights: Weights, examples: Examples) -> Weights:
    fit = np.zeros(examples.listed.shape, np.float32)
    fit[examples.listed] = network_scores(weights, examples.lists().features)
    inputs = np.concatenate([examples.features, fit[:, :, None]], axis=2)

    def loss(rows: Array) -> tuple[float, Array]:
        scores = np.einsum("prf,pf->pr", inputs, rows[examples.situation].astype(np.float32))
        value, slope = listwise_loss(scores.astype(float), examples.listed, examples.right)
        return value, _by_situation(examples.situation, np.einsum("prf,pr->pf", inputs, slope.astype(np.float32)))

    # The network's own inputs may only add to it, so that evidence for a place never comes to count against it.
    rising = np.array([*(feature.rising for feature in f.PLACE_FEATURES), False])
    floor = np.where(rising, -weights.ranking.min(axis=0, initial=np.inf) / 2, -np.inf)
    steps = _steps(inputs[examples.listed])
    return frozen(weights._replace(ranking=_fit(weights.ranking, steps, loss, floor)))


def _steps(inputs: Array) -> Array:
    return 1 / np.maximum(inputs.std(axis=0) if len(inputs) else np.ones(inputs.shape[1]), 0.4).astype(float)


def _by_situation(situation: Array, rows: Array) -> Array:
    return np.eye(len(f.SITUATIONS))[situation].T @ rows


def _fit(start: Array, steps: Array, loss: Loss, least_move: Array | float = -np.inf) -> Array:
    """The most probable weights, given a Gaussian prior on each family's move and on each situation's own."""
    mixing = np.hstack([_FAMILIES * _SHARED_MOVE, np.eye(len(start)) * _OWN_MOVE])
    shape = mixing.shape[1], len(steps)

    def objective(flat: Array) -> tuple[float, Array]:
        value, gradient = loss(start + mixing @ flat.reshape(shape) * steps)
        return value + flat @ flat / 2, (mixing.T @ gradient * steps).ravel() + flat

    lowest = (least_move / (mixing.max(axis=0)[:, None] * steps)).ravel()
    bounds = [(low, None) for low in lowest.tolist()]
    moves = minimize(objective, np.zeros(shape).ravel(), jac=True, bounds=bounds, options={"maxiter": 80}).x
    return (start + mixing @ moves.reshape(shape) * steps).astype(np.float32)
