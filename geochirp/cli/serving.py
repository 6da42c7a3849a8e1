"""Options of the commands that serve the map, the API and the metrics."""

from pathlib import Path

import click

from geochirp.cli.options import gathered, option, read_secret
from stream.web.settings import OSM_CREDIT, OSM_TILES, WebSettings

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OPTIONS = {
    "host": option("--host", default=WebSettings.host, help="Address to serve on. Off loopback, posts need a token."),
    "port": option("--port", type=click.IntRange(0, 65535), default=WebSettings.port, help="Of the map, API, metrics."),
    "token_file": option("--token-file", type=_FILE, help="The map's and API's bearer token. Or set GEOCHIRP_TOKEN."),
    "allow_host": option("--allow-host", multiple=True, help="A name under which a proxy serves this loopback server."),
    "basemap": option("--basemap", metavar="osm|URL", help="Raster tiles under the map, which browsers then fetch."),
    "basemap_credit": option("--basemap-credit", default="", help="The attribution that the tiles' provider asks for."),
}


def _settings(
    host: str, port: int, token_file: Path | None, allow_host: tuple[str, ...], basemap: str | None, basemap_credit: str
) -> WebSettings:
    if basemap == "osm":
        basemap, basemap_credit = OSM_TILES, OSM_CREDIT
    token = read_secret(token_file, "GEOCHIRP_TOKEN")
    return WebSettings(host, port, token, tuple(name.lower() for name in allow_host), basemap, basemap_credit)


serving_options = gathered("web_settings", _settings, _OPTIONS)
