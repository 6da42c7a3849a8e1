"""Boxes of longitude and latitude, as requests give them."""

from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from stream.errors import GeochirpError

_NUMBER = r"-?[0-9]{1,3}(\.[0-9]{1,20})?"
BoxText = Annotated[
    str,
    Meta(
        pattern=rf"^{_NUMBER}(,{_NUMBER}){{3}}$",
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
        box = cls(*map(float, text.split(","))) if text else cls()
        if not (-90 <= box.south <= box.north <= 90 and abs(box.west) <= 180 and abs(box.east) <= 180):
            raise GeochirpError("bbox is west,south,east,north in degrees, with south below north")
        return box

    def holds(self, lat: Any, lon: Any) -> Any:
        """For numbers or for arrays."""
        past_west, before_east = lon >= self.west, lon <= self.east
        between = past_west & before_east if self.west <= self.east else past_west | before_east
        return between & (lat >= self.south) & (lat <= self.north)
