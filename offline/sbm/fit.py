"""Collapsed Gibbs sampling inside EM (§4.3), after the tips have given the language models their prior (§4.5)."""

from collections.abc import Callable
from itertools import count

import numpy as np

from offline.sbm.corpus import Corpus, Texts, Tips, read_library
from offline.sbm.regions import RegionSampler
from offline.sbm.response import fit_response
from offline.sbm.settings import SbmSettings
from offline.sbm.sites import fit_sites
from offline.sbm.switches import SwitchSampler, WordCounts
from stream.arrays import Array
from stream.places.catalogue import Catalogue
from stream.sbm.frozen import FrozenSbm, Index
from stream.sbm.response import Response, distance_feature

Progress = Callable[[int, int], None]  # sweeps done, and the most there can be

CONVERGENCE_SWEEPS = 4  # the gain is measured over this many, to see through the sampling noise
UNKNOWN_POPULARITY = 0.2  # of the mean


class Chain:
    """The state of EM over posts sorted by place."""

    def __init__(self, switches: SwitchSampler, regions: RegionSampler, related: Array, distance_m: Array) -> None:
        self.switches, self.regions = switches, regions
        self.labels, self.distances = np.where(related, 1.0, -1.0), distance_feature(distance_m)
        switches.sweep()
        self.response = self._fit_response()

    def step(self) -> float:
        likelihood = self.sample()
        self.regions.refit_gaussians()
        self.response = self._fit_response()
        return likelihood

    def sample(self) -> float:
        """The E step: one sweep of each sampler. Returns the log pseudo-likelihood per post."""
        (bias, share_weight, distance_weight), by_region, (variance,) = self.response
        residuals = self.labels - bias - distance_weight * self.distances
        likelihood = self.switches.sweep(residuals - by_region[self.regions.region], share_weight, variance)
        likelihood += self.regions.sweep(residuals - share_weight * self.switches.shares, by_region, variance)
        return likelihood / max(len(self.labels), 1)

    def _fit_response(self) -> Response:
        return fit_response(self.labels, self.switches.shares, self.distances, self.regions.region, self.regions.count)


def fit_sbm(
    catalogue: Catalogue,
    corpus: Corpus | None = None,
    tips: Tips | None = None,
    settings: SbmSettings | None = None,
    progress: Progress | None = None,
) -> FrozenSbm:
    """The same input and seed give the same model. Time and memory are linear in the posts and in the places."""
    corpus, settings = corpus or Corpus.empty(), settings or SbmSettings()
    rng = np.random.default_rng(settings.seed)
    most_sweeps, done = settings.tip_sweeps + settings.max_sweeps + 2 * settings.samples, count(1)
    report = progress or (lambda done, total: None)

    def tick() -> None:
        report(next(done), most_sweeps)

    sites, site, distance_m = fit_sites(catalogue, corpus, settings)
    order = np.argsort(site, kind="stable")
    library = read_library(catalogue, corpus, tips)
    library = library._replace(
        tips=library.tips.take(np.argsort(library.tips.place, kind="stable")),
        posts=library.posts._replace(place=site).take(order),
    )
    counts = WordCounts(library, len(sites.posts), settings)

    def add_samples(sampler: SwitchSampler, sweep: Callable[[], float]) -> None:
        chances = np.zeros(len(sampler.pairs))
        for _ in range(settings.samples):
            sweep()
            chances += sampler.chances
            tick()
        counts.add(sampler.texts, sampler.pairs, chances / settings.samples)

    tip_switches = SwitchSampler(counts, library.tips, counts.tip_pairs, rng)
    for _ in range(settings.tip_sweeps):
        tip_switches.sweep()
        tick()
    add_samples(tip_switches, tip_switches.sweep)

    popularity = settings.popularity_prior * _relative_popularity(catalogue, library.tips, len(sites.posts))
    chain = Chain(
        SwitchSampler(counts, library.posts, counts.post_pairs, rng),
        RegionSampler(sites, popularity, corpus.users[order], settings, rng),
        corpus.place[order] >= 0,
        distance_m[order],
    )
    history: list[float] = []
    while len(history) < settings.max_sweeps and not _has_converged(history, settings.tolerance):
        history.append(chain.step())
        tick()
    add_samples(chain.switches, chain.step)

    regions, user_hashes = chain.regions.freeze()
    report(most_sweeps, most_sweeps)
    return FrozenSbm(
        counts.freeze(),
        regions,
        sites,
        chain.response,
        Index.of(library.hashes),
        Index.of(user_hashes),
        library.spellings,
        place_count=len(catalogue),
        sweeps=len(history),
        converged=_has_converged(history, settings.tolerance),
    )


def _has_converged(history: list[float], tolerance: float) -> bool:
    if len(history) <= CONVERGENCE_SWEEPS:
        return False
    return (history[-1] - history[-1 - CONVERGENCE_SWEEPS]) / CONVERGENCE_SWEEPS < tolerance


def _relative_popularity(catalogue: Catalogue, tips: Texts, site_count: int) -> Array:
    """The catalogue's popularity, else the number of tips, scaled to a mean of about 1 since it may be in any unit."""
    known = catalogue.popularity.astype(float).clip(0)
    if not known.any():
        known = np.bincount(tips.place, minlength=len(catalogue))
    relative = np.full(site_count, UNKNOWN_POPULARITY)
    relative[: len(catalogue)] += (1 - UNKNOWN_POPULARITY) * (known / known.mean() if known.any() else 1)
    return relative
