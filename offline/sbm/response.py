"""The regression of relatedness on a post's features (Eq. 9 and 10)."""

import numpy as np

from stream.arrays import Array
from stream.sbm.response import Response

# What holds with no posts to learn from: half place words make a post related within 35 m, a third within 7 m.
PRIOR_WEIGHTS = np.array([-0.75, 3.0, -0.5])
RIDGE = 1.0  # towards the prior; the region columns span the constant, so Eq. 9 alone is singular
MIN_VARIANCE = 0.5  # or the switches learn to copy the label


def fit_response(labels: Array, shares: Array, distances: Array, region: Array, count: int) -> Response:
    """Labels are ±1 and distances are `distance_feature`s. Z has one region entry a row, so it is never built."""
    sizes = np.bincount(region, minlength=count)
    related_share = np.bincount(region, labels > 0, count) / np.maximum(sizes, 1)
    dense = np.stack((np.ones(len(labels)), shares, distances))
    cross = related_share * np.array([np.bincount(region, column, count) for column in dense])
    # Unlike `@`, einsum adds in one order however many threads there are.
    gram = np.block([[np.einsum("in,jn", dense, dense), cross], [cross.T, np.diag(related_share**2 * sizes)]])
    moments = np.concatenate((np.einsum("in,n", dense, labels), related_share * np.bincount(region, labels, count)))
    prior = np.concatenate((PRIOR_WEIGHTS, np.zeros(count)))
    weights = np.linalg.solve(gram + RIDGE * np.eye(len(prior)), moments + RIDGE * prior)
    squared_error = len(labels) - 2 * weights @ moments + weights @ gram @ weights
    variance = max(squared_error / max(len(labels), 1), MIN_VARIANCE)
    return Response(weights[:3], weights[3:] * related_share, np.array([variance]))
