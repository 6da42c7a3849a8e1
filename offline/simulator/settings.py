"""The size and whereabouts of a simulated city."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CitySettings:
    seed: int = 1
    places: int = 6000  # past 80,000 the city becomes a country of several
    users: int = 2500
    posts: int = 60_000
    days: float = 7
    lat: float = 45.0
    lon: float = 5.0
    start_ms: int = 1_714_521_600_000  # 1 May 2024, UTC
