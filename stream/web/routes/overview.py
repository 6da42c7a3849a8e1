"""The cluster's state, and the map's layers a column at a time."""

import time
from functools import lru_cache
from typing import Annotated, Any

import msgspec
import numpy as np
from aiohttp import web
from msgspec import Meta, Raw, Struct

from stream.geo.outline import cell_outline
from stream.web.boxes import Box, BoxText
from stream.web.routes.places import Window, window_of
from stream.web.routing import SETTINGS, VIEW, Query, Routes

MAX_DRAWN = 60_000
_DIGITS = 6  # of a degree: about 10 cm

routes = Routes()


class Basemap(Struct):
    url: str
    credit: str


class Status(Struct):
    time: Annotated[float, Meta(description="When this was read, in seconds since the epoch")]
    annotated: Annotated[int, Meta(description="Records ever written to the annotated topic, by all workers")]
    lag: Annotated[int, Meta(description="Input records that the workers have not yet committed")]
    revision: Annotated[int, Meta(description="Changes when the estimates do")]
    window: Window | None
    model: str
    places: int
    resolution: int
    bounds: Annotated[list[float], Meta(description="Of the worker's area: west, south, east, north")]
    basemap: Basemap | None


class CellLayer(Struct):
    cell: list[str]
    community: list[int]
    posts: list[int]
    label: Annotated[list[str | None], Meta(description="Each cell's most distinctive tag")]
    outline: Annotated[list[list[float]], Meta(description="Longitude and latitude of each corner in turn")]
    truncated: bool


class PlaceLayer(Struct):
    lat: list[float]
    lon: list[float]
    truncated: bool


class LayerQuery(Query):
    bbox: BoxText | None = None


@routes.add("GET", "/v1/status")
async def status(request: web.Request, query: Query) -> Status:
    """The cluster's progress, and this worker's model."""
    view, settings = request.app[VIEW], request.app[SETTINGS]
    progress, annotator = await view.progress(), view.worker.annotator
    return Status(
        time.time(),
        *progress,
        window=window_of(view.worker.activity),
        model=annotator.model.version,
        places=len(annotator.model.catalogue),
        resolution=annotator.resolution,
        bounds=list(annotator.area.bounds),
        basemap=Basemap(settings.basemap, settings.basemap_credit) if settings.basemap else None,
    )


@routes.add("GET", "/v1/map/cells")
async def cell_layer(request: web.Request, query: LayerQuery) -> CellLayer:
    """Cells to draw: the busiest 60,000 in a box."""
    box = Box.of(query.bbox)
    found = (await request.app[VIEW].estimates()).within(box)
    cells = found[:MAX_DRAWN]
    return CellLayer(
        cell=[each.cell for each in cells],
        community=[each.community for each in cells],
        posts=[each.posts for each in cells],
        label=[each.label for each in cells],
        outline=[_outline(each.cell) for each in cells],
        truncated=len(found) > MAX_DRAWN,
    )


@routes.add("GET", "/v1/map/places")
async def place_layer(request: web.Request, query: LayerQuery) -> PlaceLayer:
    """Places to draw: an even sample of up to 60,000 in a box."""
    places = request.app[VIEW].worker.annotator.model.catalogue
    found = np.flatnonzero(Box.of(query.bbox).holds(places.lat, places.lon))
    rows = found[:: len(found) // (MAX_DRAWN + 1) + 1][:MAX_DRAWN]
    lat, lon = (column[rows].round(_DIGITS).tolist() for column in (places.lat, places.lon))
    return PlaceLayer(lat, lon, len(rows) < len(found))


@lru_cache(2 * MAX_DRAWN)
def _outline(cell: str) -> Any:
    return Raw(
        msgspec.json.encode([round(degrees, _DIGITS) for corner in cell_outline(cell)[:-1] for degrees in corner])
    )
