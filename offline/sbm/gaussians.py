"""Bivariate Gaussians on the sphere (Eq. 7 and 8), each in the equal-area projection about its own mean.

A Gaussian is ten numbers: the unit vector of its mean, its two axes as unit vectors over their standard
deviations in metres, and its peak density.
"""

import math
import warnings

import numpy as np
from numba import njit
from scipy.cluster.vq import kmeans2, vq

from stream.arrays import Array
from stream.geo.distance import EARTH_RADIUS_M

MIN_SPREAD_M = 300.0  # or a region shrinks onto one busy place
FLOOR_DENSITY = 1e-11  # per m²; far from every region, a Gaussian's steep tail would otherwise rank the places
KMEANS_SAMPLE = 10_000


def kmeans_regions(points: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Up to `count` centres, found on a sample of the points, and each point's nearest."""
    sample = points[rng.choice(len(points), min(len(points), KMEANS_SAMPLE), replace=False)]
    with warnings.catch_warnings(action="ignore"):  # a cluster may end up empty, which does no harm
        centres, _ = kmeans2(sample, min(count, len(np.unique(sample.round(), axis=0))), minit="++", seed=rng)
    return centres, vq(points, centres)[0]


def fit_gaussians(points: Array, region: Array, count: int) -> Array:
    """float64[count, 10], from positions and their regions. An empty region has no density."""
    sizes = np.bincount(region, minlength=count)
    mean = np.column_stack([np.bincount(region, axis, count) for axis in points.T])
    lat, lon = np.arctan2(mean[:, 2], np.hypot(mean[:, 0], mean[:, 1])), np.arctan2(mean[:, 1], mean[:, 0])
    east = np.column_stack((-np.sin(lon), np.cos(lon), np.zeros(count)))
    up = np.column_stack((np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)))
    frames = np.stack((up, east, np.cross(up, east)), axis=1)

    covariance = _second_moments(points, region, frames) / np.maximum(sizes, 1)[:, None, None]
    variances, directions = np.linalg.eigh(covariance)
    spread = np.sqrt(np.maximum(variances, MIN_SPREAD_M**2))
    axes = directions.transpose(0, 2, 1) @ frames[:, 1:] / spread[:, :, None]
    return np.column_stack((up, axes.reshape(count, 6), (sizes > 0) / (2 * np.pi * spread.prod(axis=1))))


@njit(cache=True, nogil=True, inline="always")
def _project(frame: Array, point: Array) -> tuple[float, float]:
    """Lambert's azimuthal projection about `frame[:3]`, measured along the two vectors that follow."""
    height = (frame[0] * point[0] + frame[1] * point[1] + frame[2] * point[2]) / EARTH_RADIUS_M
    if height < -0.9999:  # the far side of the Earth maps to the whole rim
        return 2 * EARTH_RADIUS_M * math.sqrt(frame[3] ** 2 + frame[4] ** 2 + frame[5] ** 2), 0.0
    stretch = math.sqrt(2 / (1 + height))
    return (
        stretch * (frame[3] * point[0] + frame[4] * point[1] + frame[5] * point[2]),
        stretch * (frame[6] * point[0] + frame[7] * point[1] + frame[8] * point[2]),
    )


@njit(cache=True, nogil=True)
def _second_moments(points: Array, region: Array, frames: Array) -> Array:
    moments, flat = np.zeros((len(frames), 2, 2)), frames.reshape(len(frames), 9)
    for row, number in enumerate(region):
        x, y = _project(flat[number], points[row])
        moments[number, 0, 0] += x * x
        moments[number, 0, 1] += x * y
        moments[number, 1, 0] += x * y
        moments[number, 1, 1] += y * y
    return moments


@njit(cache=True, nogil=True)
def densities(gaussians: Array, point: Array, out: Array) -> None:
    """Each Gaussian's density at a position, per m², plus the floor."""
    for region in range(len(gaussians)):
        x, y = _project(gaussians[region], point)
        squared = x * x + y * y
        out[region] = FLOOR_DENSITY + (gaussians[region, 9] * math.exp(-squared / 2) if squared < 60 else 0.0)


def contour(gaussian: Array, mass: float = 0.95, steps: int = 60) -> tuple[Array, Array]:
    """Latitudes and longitudes of the ellipse that holds this much of a Gaussian."""
    angle, axes = np.linspace(0, 2 * np.pi, steps + 1), gaussian[3:9].reshape(2, 3)
    circle = math.sqrt(-2 * math.log(1 - mass)) * np.column_stack((np.cos(angle), np.sin(angle)))
    offset = circle @ (axes / (axes**2).sum(axis=1, keepdims=True)) / EARTH_RADIUS_M
    squared = np.minimum((offset**2).sum(axis=1, keepdims=True), 4.0)
    x, y, z = (gaussian[:3] * (1 - squared / 2) + offset * np.sqrt(1 - squared / 4)).T
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))
