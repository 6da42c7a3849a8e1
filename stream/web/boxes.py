"""Boxes of longitude and latitude, as requests give them."""

from contextlib import suppress
from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from stream.errors import GeochirpError

BoxText = Annotated[
    str,
    Meta(
        description="west,south,east,north in degrees; west > east crosses the 180th meridian",
        examples=["-74.02,40.70,-73.93,40.80"],
    ),
]


class Box(NamedTuple):
    west: float = -180.0
    south: float = -90.0
    east: float = 180.0
    north: float = 90.0

    @classmethod
    def of(cls, text: str | None) -> "Box":
        """The whole world, if none is given."""
        if text is None:
            return cls()
        with suppress(ValueError):
            west, south, east, north = map(float, text.split(","))
            if -90 <= south <= north <= 90 and abs(west) <= 180 and abs(east) <= 180:
                return cls(west, south, east, north)
        raise GeochirpError("bbox is west,south,east,north in degrees, with south below north")

    def holds(self, lat: Any, lon: Any) -> Any:
        """For numbers or for arrays."""
        past_west, before_east = lon >= self.west, lon <= self.east
        between = past_west & before_east if self.west <= self.east else past_west | before_east
        return between & (lat >= self.south) & (lat <= self.north)
