import numpy as np
import pytest

from offline.train import train
from stream.link.model import Model

_HISTORY = 6000


@pytest.fixture(scope="session")
def history(city):
    return city.posts.take(np.arange(_HISTORY))


@pytest.fixture(scope="session")
def later_rows(city):
    return np.arange(_HISTORY, len(city.posts))


@pytest.fixture(scope="session")
def later(city, later_rows):
    return city.posts.take(later_rows)


@pytest.fixture(scope="session")
def trained(city, history):
    return train(city.catalogue, history, city.tips)


@pytest.fixture(scope="session")
def model(trained):
    """It has seen no label, and none of the `later` posts."""
    return Model(trained.arrays)
