"""Distances on the sphere."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

EARTH_RADIUS_M = 6_371_008.8
METRES_PER_DEGREE = EARTH_RADIUS_M * np.pi / 180


@register_jitable
def haversine_m(lat_a: Any, lon_a: Any, lat_b: Any, lon_b: Any) -> Any:
    """Great-circle distance between numbers or arrays of degrees, in Python or inside a kernel."""
    north = np.sin(np.radians(lat_b - lat_a) / 2)
    east = np.sin(np.radians(lon_b - lon_a) / 2)
    half_chord_squared = north**2 + np.cos(np.radians(lat_a)) * np.cos(np.radians(lat_b)) * east**2
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(half_chord_squared, 1.0)))
