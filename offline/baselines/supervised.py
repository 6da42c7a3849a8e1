"""The sBM as one of the compared methods, over the settings that the paper sweeps (§5.2)."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from offline.baselines.task import TOP, Guess, Queries, Task
from offline.sbm.corpus import Tips
from offline.sbm.fit import fit_sbm
from offline.sbm.settings import SbmSettings
from stream.sbm.frozen import FrozenSbm
from stream.sbm.predict import predict

REGION_COUNTS = (1, 10, 30, 60)
DUMMY_COUNTS = (10, 100, 1000, 10_000)
SIGMA_SCALES = (0.125, 0.25, 0.5, 1.0, 2.0)  # the baselines' σ is tuned too


def sweep(task: Task, tips: Tips | None, seed: int) -> Iterator[tuple[SbmSettings, FrozenSbm]]:
    """The default settings, then each other number of regions or of dummy places with the rest held."""
    usual = SbmSettings(seed=seed)
    varied = [replace(usual, regions=count) for count in REGION_COUNTS]
    if (task.corpus.place < 0).any():
        varied += [replace(usual, max_dummies=count) for count in DUMMY_COUNTS]
    for settings in dict.fromkeys([usual, *varied]):
        yield settings, fit_sbm(task.catalogue, task.corpus, tips, settings)


def by_sbm(task: Task, queries: Queries, settings: SbmSettings, sbm: FrozenSbm) -> Iterator[Guess]:
    words = np.append(sbm.word_ids(task.library.hashes), np.int32(-1))[queries.words]
    users = np.append(sbm.user_rows(task.user_hashes), np.int32(-1))[queries.users]
    real = np.arange(len(sbm.sites.sigma_m)) < sbm.place_count

    def guess(scale: float) -> Guess:
        sites = sbm.sites._replace(sigma_m=(sbm.sites.sigma_m * np.where(real, scale, 1)).astype(np.float32))
        posts = queries.word_starts, words, users, queries.lat, queries.lon
        found = predict(replace(sbm, sites=sites), *posts, queries.starts, queries.candidates, TOP)
        chosen = {"regions": settings.regions, "dummies": settings.max_dummies, "sigma_scale": scale}
        return Guess(chosen, found.candidates, found.response)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from pool.map(guess, SIGMA_SCALES)
