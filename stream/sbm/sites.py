"""Where places and dummy places are, and how widely their posts scatter."""

from typing import NamedTuple

import numpy as np

from stream.arrays import Array
from stream.geo.distance import EARTH_RADIUS_M


class Sites(NamedTuple):
    """The catalogue's places in its order, then the dummy places."""

    position: Array  # float64[places, 3], from `positions`
    sigma_m: Array  # float32[places], σ_l along one axis
    posts: Array  # int32[places], in training


def positions(lat: Array, lon: Array) -> Array:
    """Metres from the Earth's centre, float64[n, 3]. Unlike degrees, these have no seam at the 180th meridian."""
    north, east = np.radians(lat), np.radians(lon)
    ring = np.cos(north)
    return EARTH_RADIUS_M * np.column_stack((ring * np.cos(east), ring * np.sin(east), np.sin(north)))
