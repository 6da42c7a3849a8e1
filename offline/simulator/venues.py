"""The city's venues, and the imperfect catalogue of them."""

from dataclasses import dataclass
from random import Random

import numpy as np

from offline.simulator.ground import Neighbourhoods, to_degrees
from offline.simulator.language import KINDS, invent, run_together, venue_word
from offline.simulator.settings import CitySettings
from stream.arrays import Array
from stream.places.catalogue import Catalogue, Place

_UNLISTED_SHARE = 0.06
_DUPLICATED_SHARE = 0.01
_CHAIN_SHARE = 0.1
_CHAINS_A_KIND = 3


@dataclass(frozen=True)
class Venues:
    """Venue `i` is row `i` of the catalogue if `i < listed`. The catalogue then repeats its first `duplicated`."""

    names: list[str]
    specialities: list[str]  # a word that people use about this venue alone
    kind: Array
    neighbourhood: Array
    position: Array
    appeal: Array
    listed: int
    duplicated: int

    def rows_of(self, venue: int) -> list[int]:
        """The catalogue rows that are a right answer for this venue."""
        if not 0 <= venue < self.listed:
            return []
        return [venue, self.listed + venue] if venue < self.duplicated else [venue]

    def handle(self, venue: int) -> str:
        return run_together(self.names[venue]) if venue % 5 == 0 else ""


def build_venues(settings: CitySettings, ground: Neighbourhoods, rng: np.random.Generator, random: Random) -> Venues:
    duplicated = int(settings.places * _DUPLICATED_SHARE)
    listed = settings.places - duplicated
    count = listed + int(listed * _UNLISTED_SHARE)
    shares = np.array([kind.share for kind in KINDS])
    kinds = rng.choice(len(KINDS), count, p=shares / shares.sum())
    neighbourhood = rng.choice(len(ground), count, p=ground.weight)
    chains = [[f"{invent(random).title()} {kind.endings[0]}" for _ in range(_CHAINS_A_KIND)] for kind in KINDS]

    def name(kind: int, area: int) -> str:
        chance = random.random()
        if chance < _CHAIN_SHARE and not KINDS[kind].radius_m:
            return random.choice(chains[kind])
        first = ground.names[area] if chance > 0.95 else venue_word(random)
        return first if 0.3 < chance < 0.4 else f"{first} {random.choice(KINDS[kind].endings)}"

    return Venues(
        names=list(map(name, kinds.tolist(), neighbourhood.tolist())),
        specialities=[invent(random, 3) for _ in range(count)],
        kind=kinds,
        neighbourhood=neighbourhood,
        position=ground.scatter(rng, neighbourhood),
        appeal=rng.lognormal(0, 1.4, count) * np.array([kind.draw for kind in KINDS])[kinds],
        listed=listed,
        duplicated=duplicated,
    )


def catalogue_of(settings: CitySettings, venues: Venues, rng: np.random.Generator) -> Catalogue:
    """Pins are a little off, popularity is a noisy count, and a fifth of the categories are missing."""
    sources = np.r_[np.arange(venues.listed), np.arange(venues.duplicated)]
    is_copy = np.arange(len(sources)) >= venues.listed
    pins = venues.position[sources] + rng.normal(size=(len(sources), 2)) * np.where(is_copy, 25, 0)[:, None]
    lat, lon = to_degrees(settings, pins)
    popularity = rng.poisson(venues.appeal[sources] * rng.lognormal(0, 0.6, len(sources)) * np.where(is_copy, 0.1, 1))
    kinds = [KINDS[kind] for kind in venues.kind[sources].tolist()]
    columns = zip(sources.tolist(), kinds, lat.tolist(), lon.tolist(), popularity.tolist(), strict=True)
    return Catalogue.of(
        Place(
            f"p{row}",
            venues.names[venue],
            lat,
            lon,
            category=kind.name if row % 5 != 3 else "",
            handle=venues.handle(venue),
            popularity=visits,
        )
        for row, (venue, kind, lat, lon, visits) in enumerate(columns)
    )
