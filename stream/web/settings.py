"""Where the server listens, and whom it answers."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_address

from stream.errors import GeochirpError

MIN_TOKEN_LENGTH = 16
OSM_TILES = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
OSM_CREDIT = "© OpenStreetMap contributors"

_TILE_ORIGIN = re.compile(r"https?://(\{s\}\.)?[A-Za-z0-9.-]+(:\d+)?(?=/.*\{z\})")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class WebSettings:
    host: str = "127.0.0.1"
    port: int = 6066
    token: str | None = field(default=None, repr=False)
    allowed_hosts: tuple[str, ...] = ()  # the names under which a proxy serves a loopback server
    basemap: str | None = None  # a raster tile URL with {z}, {x} and {y}
    basemap_credit: str = ""

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(rf"[!-~]{{{MIN_TOKEN_LENGTH},}}", self.token):
            raise GeochirpError(
                f"the token must be {MIN_TOKEN_LENGTH} or more ASCII characters with no spaces: "
                "`openssl rand -hex 16` makes one"
            )
        if self.basemap is not None and self.basemap_origin is None:
            raise GeochirpError(f"the basemap must be `osm` or a tile URL such as {OSM_TILES}")

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.port}"

    @property
    def basemap_origin(self) -> str | None:
        """The tiles' origin, as a content security policy names it."""
        match = _TILE_ORIGIN.match(self.basemap or "")
        return match[0].replace("{s}", "*") if match else None
