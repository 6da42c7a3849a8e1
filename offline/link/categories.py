"""Places' categories: which kind each is, and what the usual catalogues' category names imply."""

import re
from dataclasses import dataclass

import numpy as np

from stream.arrays import Array
from stream.hashing import hash_strings
from stream.link.tables import CATEGORIES
from stream.places.catalogue import Catalogue

# OpenStreetMap, Overture and Foursquare name their categories in English wherever the place is.
_AREA = re.compile(
    r"(neighbou?rhood|city|town|village|hamlet|suburb|borough|quarter|locality|municipality|county|state|country)"
)
_USUAL_RADIUS_M = (
    (re.compile(r".*\b(airport|aerodrome)"), 800.0),
    (re.compile(r".*\b(bridge|beach|zoo|golf course|cemetery|university|campus|nature reserve|theme park)"), 250.0),
    (re.compile(r".*\b(park|garden|stadium|mall|shopping cent(er|re)|hospital|college)"), 100.0),
)
_LEAST_PLACES = 5


@dataclass(frozen=True)
class Categories:
    number: Array  # uint8[places]; 0 is unknown
    is_area: Array  # bool[places]: a town or neighbourhood, which no post is linked to
    usual_radius_m: Array


def categorise(catalogue: Catalogue, last_word: Array) -> Categories:
    """A place with no category takes the last word of its name, such as "Pizza", if many others share that."""
    kinds: dict[str, int] = {}
    kind = np.array([kinds.setdefault(label, len(kinds)) for label in catalogue.categories.tolist()])
    labels = [re.split("[=>]", label)[-1].replace("_", " ").strip().casefold() for label in kinds]

    given = hash_strings(labels)[kind]
    keys, key_of_place, places = np.unique(
        np.where(given > 0, given, last_word), return_inverse=True, return_counts=True
    )
    places[keys == 0] = 0
    commonest = np.argsort(-places, kind="stable")[: CATEGORIES - 1]
    commonest = commonest[places[commonest] >= _LEAST_PLACES]
    numbers = np.zeros(len(keys), np.uint8)
    numbers[commonest] = np.arange(1, len(commonest) + 1)

    radii = [next((radius for pattern, radius in _USUAL_RADIUS_M if pattern.fullmatch(label)), 0) for label in labels]
    is_area = np.array([_AREA.fullmatch(label) is not None for label in labels])
    return Categories(numbers[key_of_place], is_area[kind], np.array(radii, np.float32)[kind])
