"""A seeded, simulated city. It is made by rules of its own, not drawn from the model that is tested on it."""

from offline.simulator.city import City, simulate
from offline.simulator.settings import CitySettings

__all__ = ["City", "CitySettings", "simulate"]
