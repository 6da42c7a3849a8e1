"""Each post's latent region r (Eq. 5), and the prior over places that the regions leave.

Posts are sorted by place, so one place's counts are rebuilt as the sweep reaches it and no table of places by
regions is ever held.
"""

import math

import numpy as np
from numba import njit

from offline.sbm.gaussians import densities, fit_gaussians, kmeans_regions
from offline.sbm.settings import SbmSettings
from stream.arrays import Array, starts_of
from stream.sbm.regions import Regions
from stream.sbm.sites import Sites

KEPT_REGIONS = 4


@njit(cache=True, nogil=True)
def sweep_regions(
    post_starts: Array,
    position: Array,
    popularity: Array,
    gaussians: Array,
    users: Array,
    region: Array,
    user_counts: Array,
    region_totals: Array,
    residuals: Array,
    by_region: Array,
    variance: float,
    uniforms: Array,
) -> float:
    """Resample every post's region once. Returns the log probability of each place and label given the rest, summed.

    Per place: `post_starts`, `position` and `popularity` (γ_l). Per post: `users`, `region`, `uniforms`, and
    `residuals`, y - ω·z without the region's term. `user_counts[users, regions]` and `region_totals` include
    their priors and are kept up to date.
    """
    count, likelihood = len(gaussians), 0.0
    density, here, cumulative = np.empty(count), np.empty(count), np.empty(count)
    for place in range(len(position)):
        if post_starts[place] == post_starts[place + 1]:
            continue
        densities(gaussians, position[place], density)
        here[:] = popularity[place]
        for post in range(post_starts[place], post_starts[place + 1]):
            here[region[post]] += 1
        for post in range(post_starts[place], post_starts[place + 1]):
            user, chosen = users[post], region[post]
            user_counts[user, chosen] -= 1
            here[chosen] -= 1
            region_totals[chosen] -= 1
            total = user_total = 0.0
            for option in range(count):
                label = math.exp(-((residuals[post] - by_region[option]) ** 2) / (2 * variance))
                total += user_counts[user, option] * here[option] / region_totals[option] * density[option] * label
                cumulative[option] = total
                user_total += user_counts[user, option]
            chosen = 0
            while chosen < count - 1 and cumulative[chosen] <= uniforms[post] * total:
                chosen += 1
            region[post] = chosen
            user_counts[user, chosen] += 1
            here[chosen] += 1
            region_totals[chosen] += 1
            likelihood += math.log(total / user_total / math.sqrt(2 * math.pi * variance))
    return likelihood


@njit(cache=True, nogil=True)
def place_priors(
    post_starts: Array, position: Array, popularity: Array, gaussians: Array, region: Array, region_weights: Array
) -> tuple[Array, Array, Array]:
    """Each place's log prior, its main regions and their shares. `region_weights` is θ_r over φ_r's denominator."""
    kept, terms = min(KEPT_REGIONS, len(gaussians)), np.empty(len(gaussians))
    log_prior, here = np.empty(len(position), np.float32), np.empty(len(gaussians))
    regions, shares = np.empty((len(position), kept), np.uint8), np.empty((len(position), kept), np.float32)
    for place in range(len(position)):
        densities(gaussians, position[place], terms)
        here[:] = popularity[place]
        for post in range(post_starts[place], post_starts[place + 1]):
            here[region[post]] += 1
        total = 0.0
        for option in range(len(terms)):
            terms[option] *= here[option] * region_weights[option]
            total += terms[option]
        log_prior[place] = math.log(total)
        for rank in range(kept):
            best = 0
            for option in range(len(terms)):
                best = option if terms[option] > terms[best] else best
            regions[place, rank], shares[place, rank] = best, terms[best] / total
            terms[best] = -1.0
    return log_prior, regions, shares


class RegionSampler:
    """A Gibbs chain over the regions of posts sorted by place. It starts from k-means."""

    def __init__(
        self, sites: Sites, popularity: Array, users: Array, settings: SbmSettings, rng: np.random.Generator
    ) -> None:
        self.position, self.popularity, self.settings, self.rng = sites.position, popularity, settings, rng
        self.post_starts = starts_of(sites.posts)
        self.points = np.repeat(sites.position, sites.posts, axis=0)
        self.user_hashes, self.users = np.unique(users, return_inverse=True)  # posts with no user share one
        self.count, self.region = 1, np.empty(0, np.int32)
        if len(users):
            centres, self.region = kmeans_regions(self.points, settings.regions, rng)
            self.count = len(centres)
        self.user_counts = np.full((len(self.user_hashes), self.count), settings.interest_prior, float)
        np.add.at(self.user_counts, (self.users, self.region), 1)
        self.region_totals = np.bincount(self.region, minlength=self.count) + popularity.sum()
        self.refit_gaussians()

    def refit_gaussians(self) -> None:
        self.gaussians = fit_gaussians(self.points, self.region, self.count)

    def sweep(self, residuals: Array, by_region: Array, variance: float) -> float:
        places = self.post_starts, self.position, self.popularity, self.gaussians
        state = self.users, self.region, self.user_counts, self.region_totals
        return sweep_regions(*places, *state, residuals, by_region, variance, self.rng.random(len(self.users)))

    def freeze(self) -> tuple[Regions, Array]:
        """The regions, and the hashes of their users. A user's interests are smoothed towards the average user's."""
        average = (np.bincount(self.region, minlength=self.count) + 1) / (len(self.region) + self.count)
        places = self.post_starts, self.position, self.popularity, self.gaussians
        log_prior, place_regions, place_shares = place_priors(*places, self.region, average / self.region_totals)

        named, strength = self.user_hashes != 0, self.settings.interest_prior * self.count
        posts = np.rint(self.user_counts[named] - self.settings.interest_prior)
        totals = posts.sum(axis=1) + strength
        user, region = np.nonzero(posts)
        affinities = (posts[user, region] / average[region] + strength) / totals[user]
        regions = Regions(
            log_prior,
            place_regions,
            place_shares,
            user_starts=starts_of(np.count_nonzero(posts, axis=1)),
            user_regions=region.astype(np.uint8),
            user_affinities=affinities.astype(np.float32),
            user_elsewhere=(strength / totals).astype(np.float32),
            gaussians=self.gaussians,
        )
        return regions, self.user_hashes[named]
