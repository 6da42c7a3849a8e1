"""Options of the commands that serve the map, the API and the metrics."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from geochirp.cli.options import option
from stream.web.settings import OSM_CREDIT, OSM_TILES, WebSettings

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OPTIONS = (
    option("--host", default=WebSettings.host, help="Address to serve on. Off loopback, posts need a token."),
    option("--port", type=click.IntRange(0, 65535), default=WebSettings.port, help="Port of the map, API and metrics."),
    option("--token-file", type=_FILE, help="The bearer token of the map and the API. Or set GEOCHIRP_TOKEN."),
    option("--allow-host", multiple=True, help="A name under which a proxy serves this loopback server."),
    option("--basemap", metavar="osm|URL", help="Raster tiles under the map, which visitors' browsers fetch."),
    option("--basemap-credit", default="", help="The attribution that the basemap's provider asks for."),
)


def serving_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the server's flags to a command, which receives them as `web_settings`."""

    @wraps(command)
    def with_settings(
        *args: Any,
        host: str,
        port: int,
        token_file: Path | None,
        allow_host: tuple[str, ...],
        basemap: str | None,
        basemap_credit: str,
        **others: Any,
    ) -> Any:
        token = token_file.read_text("utf-8-sig", "replace").strip() if token_file else os.environ.get("GEOCHIRP_TOKEN")
        if basemap == "osm":
            basemap, basemap_credit = OSM_TILES, OSM_CREDIT
        settings = WebSettings(host, port, token, tuple(name.lower() for name in allow_host), basemap, basemap_credit)
        return command(*args, web_settings=settings, **others)

    decorated: Callable[..., Any] = with_settings
    for add_option in reversed(_OPTIONS):
        decorated = add_option(decorated)
    return decorated
