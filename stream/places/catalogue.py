"""The places that posts can be linked to."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stream.arrays import Array, Arrays, Strings


class Place(NamedTuple):
    id: str
    name: str
    lat: float
    lon: float
    category: str = ""
    handle: str = ""  # its account's name, without the @
    aliases: tuple[str, ...] = ()
    popularity: float = 0.0
    radius_m: float = 0.0  # of a circle with the place's area, where its outline is known


@dataclass(frozen=True)
class Catalogue:
    """Places, a column at a time. Everywhere else a place is its row here."""

    ids: Strings
    names: Strings
    lat: Array
    lon: Array
    categories: Strings
    handles: Strings
    aliases: Strings  # one a line
    popularity: Array
    radius_m: Array

    @classmethod
    def of(cls, places: Iterable[Place]) -> "Catalogue":
        listed = list(places)
        return cls(
            ids=Strings.of(place.id for place in listed),
            names=Strings.of(place.name for place in listed),
            lat=np.array([place.lat for place in listed], np.float64),
            lon=np.array([place.lon for place in listed], np.float64),
            categories=Strings.of(place.category for place in listed),
            handles=Strings.of(place.handle for place in listed),
            aliases=Strings.of("\n".join(place.aliases) for place in listed),
            popularity=np.array([place.popularity for place in listed], np.float32),
            radius_m=np.array([place.radius_m for place in listed], np.float32),
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Catalogue":
        def column(name: str) -> Any:
            return arrays[name] if name in arrays else Strings(arrays[f"{name}.utf8"], arrays[f"{name}.starts"])

        return cls(*(column(field.name) for field in fields(cls)))

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {}
        for field in fields(self):
            column = getattr(self, field.name)
            if isinstance(column, Strings):
                arrays |= {f"{field.name}.utf8": column.utf8, f"{field.name}.starts": column.starts}
            else:
                arrays[field.name] = column
        return arrays

    def __len__(self) -> int:
        return len(self.lat)

    @cached_property
    def row_of(self) -> dict[str, int]:
        """The row of each id. It costs 100 bytes a place, so a worker does without."""
        return {place_id: row for row, place_id in enumerate(self.ids.tolist())}
