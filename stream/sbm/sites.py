"""Where places and dummy places are, and how widely their posts scatter."""

from typing import NamedTuple

import numpy as np

from stream.arrays import Array
from stream.geo.nearby import earth_centred


class Sites(NamedTuple):
    """The catalogue's places in its order, then the dummy places."""

    position: Array  # float64[places, 3], from `positions`
    sigma_m: Array  # float32[places], σ_l along one axis
    posts: Array  # int32[places], in training


def positions(lat: Array, lon: Array) -> Array:
    """Metres from the Earth's centre, a row a point: float64[n, 3]."""
    return np.ascontiguousarray(earth_centred(lat, lon).T)
