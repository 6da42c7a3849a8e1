"""The simulated city and the model that most tests share."""

import pytest

from offline.simulator import CitySettings, simulate
from tests.support.cli import run

pytest_plugins = ["tests.support.brokers"]


@pytest.fixture(scope="session")
def city():
    return simulate(CitySettings(seed=7, places=1200, users=300, posts=8000, days=3))


@pytest.fixture(scope="session")
def city_dir(city, tmp_path_factory):
    directory = tmp_path_factory.mktemp("city")
    city.write(directory)
    return directory


@pytest.fixture(scope="session")
def model_dir(city_dir, tmp_path_factory):
    """Trained without labels on all of the city's posts. Copy it before changing it."""
    directory = tmp_path_factory.mktemp("model")
    inputs = ["--pois", city_dir / "pois.csv", "--tips", city_dir / "tips.csv", "--posts", city_dir / "posts.jsonl"]
    run("train", *inputs, "--out", directory)
    return directory
