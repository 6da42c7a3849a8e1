"""Where things are: towns, their neighbourhoods and their streets, in metres east and north of the centre."""

from dataclasses import dataclass
from random import Random

import numpy as np

from offline.simulator.language import AREA_ENDINGS, NAME_WORDS, THEMES, invent
from offline.simulator.settings import CitySettings
from stream.arrays import Array
from stream.geo.distance import METRES_PER_DEGREE

_PLACES_A_TOWN = 80_000
_PLACES_A_NEIGHBOURHOOD = 200
_TOWN_SPACING_M = 70_000
_BLOCK_M = np.array([170.0, 90.0])
_RIVER_HALF_WIDTH_M = 170


@dataclass(frozen=True)
class Neighbourhoods:
    names: list[str]
    themes: list[list[str]]  # hashtags shared with like-minded neighbourhoods, wherever those are
    centre: Array  # float64[n, 2]
    spread_m: Array
    street_angle: Array
    weight: Array  # sums to 1

    def __len__(self) -> int:
        return len(self.names)

    def scatter(self, rng: np.random.Generator, rows: Array, widen: float = 1) -> Array:
        """A point on a street of each of these neighbourhoods, and out of the river."""
        local = rng.normal(size=(len(rows), 2)) * self.spread_m[rows, None] * widen
        along_street = np.eye(2, dtype=bool)[rng.integers(2, size=len(rows))]
        local = np.where(along_street, local, np.round(local / _BLOCK_M) * _BLOCK_M + rng.normal(0, 7, local.shape))
        turned = (local[:, 0] + 1j * local[:, 1]) * np.exp(1j * self.street_angle[rows])
        east, north = self.centre[rows, 0] + turned.real, self.centre[rows, 1] + turned.imag
        from_river = east - 700 - 600 * np.sin(north / 1300)
        return np.column_stack([east + np.sign(from_river) * _RIVER_HALF_WIDTH_M, north])


def lay_out(settings: CitySettings, rng: np.random.Generator, random: Random) -> Neighbourhoods:
    """Neighbourhoods on a sunflower spiral round each town's centre: tight and busy there, sprawling further out."""
    towns = -(-settings.places // _PLACES_A_TOWN)
    count = max(3, settings.places // _PLACES_A_NEIGHBOURHOOD)
    rank, town = np.divmod(np.arange(count), towns)
    centre = _spiral(town, _TOWN_SPACING_M * np.sqrt(town)) + _spiral(rank, 430 * rank**0.6)
    weight = rng.lognormal(0, 0.3, count) / (rank + 4) ** 0.5
    return Neighbourhoods(
        names=_names(count, random),
        themes=[random.choice(THEMES) for _ in range(count)],
        centre=centre + rng.normal(0, 120, (count, 2)),
        spread_m=150 * (rank + 2) ** 0.2,
        street_angle=rng.choice([0.5, 0.5, 0.1, 0.9], count),
        weight=weight / weight.sum(),
    )


def to_degrees(settings: CitySettings, points: Array) -> tuple[Array, Array]:
    lat = np.clip(settings.lat + points[:, 1] / METRES_PER_DEGREE, -90, 90)
    lon = settings.lon + points[:, 0] / (METRES_PER_DEGREE * np.cos(np.radians(lat)))
    return lat.round(6), ((lon + 180) % 360 - 180).round(6)


def _names(count: int, random: Random) -> list[str]:
    stems = random.sample(NAME_WORDS, min(count, len(NAME_WORDS)))
    stems += [invent(random).title() for _ in range(count - len(stems))]
    return [stem + random.choice(AREA_ENDINGS) for stem in stems]


def _spiral(rank: Array, distance: Array) -> Array:
    angle = rank * np.pi * (3 - np.sqrt(5))
    return np.column_stack([np.cos(angle), np.sin(angle)]) * distance[:, None]
