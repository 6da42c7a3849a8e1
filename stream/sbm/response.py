"""The relatedness response: a line through a post's features, +1 for related and -1 for not."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from stream.arrays import Array


class Response(NamedTuple):
    weights: Array  # float64[3], ω for the constant, the share of place words and `distance_feature`
    by_region: Array  # float64[regions], ω_r·c̄_r
    variance: Array  # float64[1], σ²


@register_jitable
def distance_feature(distance_m: Any) -> Any:
    """On a log scale, or the few posts that lie kilometres from any dummy place would set the weight."""
    return np.log1p(distance_m / 10)
