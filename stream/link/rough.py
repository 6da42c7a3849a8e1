"""A quick score of a place by its popularity and distance, for choosing those that get a closer look."""

import numpy as np

from stream.arrays import Array
from stream.kernels import kernel

Point = tuple[np.float32, np.float32, np.float32]


@kernel
def rough_point(points: Array, point: int) -> Point:
    """To half a metre."""
    return np.float32(points[0, point]), np.float32(points[1, point]), np.float32(points[2, point])


@kernel
def rough_squared_m(spots: Array, row: int, point: Point) -> np.float32:
    x, y, z = spots[0, row] - point[0], spots[1, row] - point[1], spots[2, row] - point[2]
    return x * x + y * y + z * z


@kernel
def rough_log(value: float) -> np.float32:
    """Within 0.06 of the logarithm, less a constant: a float's bits are nearly its logarithm to base 2."""
    return np.float32(np.int32(np.float32(value).view(np.int32) - 0x3F800000)) * np.float32(np.log(2) / 2**23)


@kernel
def rough_score(prior: float, size_m: float, squared_m: float, spread_m: float) -> np.float32:
    """Log popularity plus the log of a heavy-tailed density."""
    scale = np.float32(spread_m * spread_m) + np.float32(0.25) * size_m * size_m
    return prior + np.float32(0.7) * rough_log(scale) - np.float32(1.7) * rough_log(scale + squared_m)
