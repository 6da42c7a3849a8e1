"""The prior over places, Σ_r θ_ur·φ_rl·N(place | r), as the average user's prior times one user's lift."""

from typing import NamedTuple

from numba import njit

from stream.arrays import Array

MAX_REGIONS = 256  # a region's number is one byte


class Regions(NamedTuple):
    """A place keeps only the few regions that give most of its prior; in the rest, every user counts as average."""

    log_prior: Array  # float32[places], for the average user
    place_regions: Array  # uint8[places, kept]
    place_shares: Array  # float32[places, kept], of the place's prior
    user_starts: Array  # int64[users + 1] into the next two
    user_regions: Array  # uint8
    user_affinities: Array  # float32: θ_ur over the average user's, where the user has posted
    user_elsewhere: Array  # float32[users]: the same ratio for every other region
    gaussians: Array  # float64[regions, 10], see `offline.sbm.gaussians`


@njit(cache=True, nogil=True, inline="always")
def user_affinity(regions: Regions, user: int, affinity: Array) -> None:
    """Fill `affinity` with a user's interest in each region, relative to the average user's. User -1 is average."""
    affinity[: len(regions.gaussians)] = regions.user_elsewhere[user] if user >= 0 else 1.0
    if user >= 0:
        for entry in range(regions.user_starts[user], regions.user_starts[user + 1]):
            affinity[regions.user_regions[entry]] = regions.user_affinities[entry]


@njit(cache=True, nogil=True, inline="always")
def region_lift(regions: Regions, affinity: Array, place: int) -> float:
    """The ratio of this user's prior for a place to the average user's."""
    lift = 1.0
    for kept in range(regions.place_regions.shape[1]):
        lift += regions.place_shares[place, kept] * (affinity[regions.place_regions[place, kept]] - 1.0)
    return max(lift, 1e-6)  # rounded shares may sum to just over 1
