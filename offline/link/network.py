"""Learn to rank a shortlist from posts whose place is known, and which the tables have not seen."""

import numpy as np
from scipy.special import log_softmax

from offline.link.examples import Examples
from stream.arrays import Array
from stream.link import features as f
from stream.link.tables import Weights, frozen

_UNITS = 24
_MOST_STEPS = 2000
_PASSES = 30
_POSTS_A_STEP = 256
_LEARNING_RATE = 0.02
_PRIOR_POSTS = 60.0  # the pull of the default weights, in posts' worth
_RISING = np.array([feature.rising for feature in f.PLACE_FEATURES[: f.NETWORK_INPUTS]])


def listwise_loss(scores: Array, listed: Array, right: Array) -> tuple[float, Array]:
    """Minus the log probability of picking a right place, summed over posts, and its gradient in the scores."""
    chances = np.exp(log_softmax(np.where(listed, scores, -np.inf), axis=1))
    wanted = (chances + 1e-30) * right
    total = wanted.sum(axis=1, keepdims=True)
    return -float(np.log(total).sum()), chances - wanted / total


def fit_network(start: Weights, examples: Examples, seed: int) -> Weights:
    """Adam, with weights kept non-negative for evidence that can only speak for a place.

    Without that, it would learn the quirks of a catalogue, such as that its unvisited entries were added later on.
    """
    rng = np.random.default_rng(seed)
    examples = examples.answerable()
    inputs = examples.features[:, :, : f.NETWORK_INPUTS]
    mean, scale = inputs[examples.listed].mean(axis=0), np.maximum(inputs[examples.listed].std(axis=0), 0.3)
    inputs = np.concatenate([(inputs - mean) / scale, np.ones_like(inputs[:, :, :1])], axis=2)

    anchor, rising = np.r_[start.direct * scale, np.float32(0)], np.r_[_RISING, False]
    hidden = rng.normal(0, 0.3, (_UNITS, f.NETWORK_INPUTS + 1)).astype(np.float32)
    hidden[:, rising] = np.abs(hidden[:, rising]) * (rng.random((_UNITS, rising.sum())) < 0.4)
    parameters = [hidden, np.full(_UNITS, 0.05, np.float32), anchor.copy()]
    output, direct = parameters[1:]
    pull = np.float32(_PRIOR_POSTS / len(inputs))
    momenta, squares = ([np.zeros_like(part) for part in parameters] for _ in range(2))

    steps = min(_MOST_STEPS, 200 + _PASSES * len(inputs) // _POSTS_A_STEP)
    for step in range(1, steps + 1):
        rows = rng.integers(len(inputs), size=min(_POSTS_A_STEP, len(inputs)))
        flat = inputs[rows].reshape(-1, inputs.shape[2])
        sums = flat @ hidden.T
        damping = 1 / (1 + np.abs(sums))
        units = sums * damping
        scores = (flat @ direct + units @ output).reshape(len(rows), -1)
        slope = listwise_loss(scores, examples.listed[rows], examples.right[rows])[1].ravel() / len(rows)
        gradients = [
            (slope[:, None] * output * damping * damping).T @ flat + pull / 50 * hidden,
            slope @ units + pull / 50 * output,
            slope @ flat + pull * (direct - anchor),
        ]
        rate = _LEARNING_RATE * (1 - step / (steps + 1))
        for part, gradient, momentum, square in zip(parameters, gradients, momenta, squares, strict=True):
            momentum += 0.1 * (gradient - momentum)
            square += 0.01 * (gradient * gradient - square)
            part -= rate * momentum / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-6)
        hidden[:, rising], output[:], direct[rising] = hidden[:, rising].clip(0), output.clip(0), direct[rising].clip(0)

    hidden[:, :-1] /= scale
    hidden[:, -1] -= hidden[:, :-1] @ mean
    return frozen(start._replace(hidden=hidden, output=output, direct=direct[:-1] / scale))
