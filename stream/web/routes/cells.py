"""What each part of the map is talking about."""

from typing import Annotated, Any, ClassVar, Literal

from aiohttp import web
from h3.api import basic_str as h3
from msgspec import Meta, Struct

from stream.errors import GeochirpError
from stream.geo.outline import cell_outline
from stream.posts.hashtags import extract_hashtags
from stream.web.boxes import Box, BoxText
from stream.web.estimates import RANKINGS, Record
from stream.web.routing import VIEW, Query, Routes

routes = Routes()

Limit = Annotated[int, Meta(ge=1, le=10_000, description="The most cells to return")]
TagText = Annotated[str, Meta(min_length=1, max_length=200, description="A hashtag, with or without its sign")]


class Estimate(Struct):
    """Stands for the published record in the OpenAPI description."""


class CommunityTag(Struct):
    tag: str
    score: float
    count: int
    users: int


class Community(Struct):
    """Cells that talk alike, and the tags that set them apart."""

    community: int
    run: str
    window: dict[str, str] | None
    lat: float
    lon: float
    cells: int
    posts: int
    users: int
    uses: int
    tags: list[CommunityTag]


class Estimates(Struct):
    cells: list[Estimate]
    truncated: bool


class Communities(Struct):
    communities: list[Community]


class TagCell(Struct):
    cell: str
    lat: float
    lon: float
    p: float
    count: int
    users: int


class TagCells(Struct):
    tag: str
    cells: list[TagCell]
    truncated: bool


class FeatureCollection(Struct, tag=True):
    """GeoJSON: each cell's hexagon, with its estimate as the properties."""

    media_type: ClassVar[str] = "application/geo+json"

    features: list[dict[str, Any]]
    truncated: bool


class EstimatesQuery(Query):
    lat: Annotated[float, Meta(ge=-90, le=90, description="With `lon`: the cell that holds this point")] | None = None
    lon: Annotated[float, Meta(ge=-180, le=180)] | None = None
    cell: Annotated[str, Meta(pattern="^[0-9a-fA-F]{15}$", description="An H3 cell")] | None = None
    bbox: BoxText | None = None
    top: Annotated[int, Meta(ge=0, le=1000, description="The most tags in each ranking")] | None = None
    limit: Limit = 1000
    format: Literal["json", "geojson"] = "json"


class TagQuery(Query):
    tag: TagText
    limit: Limit = 1000


@routes.add("GET", "/v1/estimates")
async def estimates(request: web.Request, query: EstimatesQuery) -> Estimates | FeatureCollection:
    """Estimates for a point, a cell or a box.

    Each has the cell's likely (`tags`), `distinctive` and `rising` tags. A box, or no selection at all, gives the
    cells whose centre it holds, busiest first.
    """
    view = request.app[VIEW]
    name, box = _named_cell(query, view.worker.annotator.resolution), Box.of(query.bbox)
    published = await view.estimates()
    names = [name] if name else [summary.cell for summary in published.within(box)[: query.limit + 1]]
    records: list[Any] = [_cut(record, query.top) for record in map(published.cell, names[: query.limit]) if record]
    if query.format == "json":
        return Estimates(records, len(names) > query.limit)
    return FeatureCollection([_feature(record) for record in records], len(names) > query.limit)


@routes.add("GET", "/v1/communities")
async def communities(request: web.Request, query: Query) -> Communities:
    """The communities of the latest run."""
    records: list[Any] = (await request.app[VIEW].estimates()).communities()
    return Communities(records)


@routes.add("GET", "/v1/tags/{tag}")
async def tag_cells(request: web.Request, query: TagQuery) -> TagCells:
    """Where a tag lives: the cells that list it as likely, distinctive or rising, by its probability there."""
    tag = plain_tag(query.tag)
    cells: list[Any] = (await request.app[VIEW].estimates()).listing(tag)
    return TagCells(tag, cells[: query.limit], len(cells) > query.limit)


def plain_tag(text: str) -> str:
    """The tag as posts' own are written: without the sign, and case-folded."""
    tags = extract_hashtags(["#" + text.strip().lstrip("#＃")])[0]
    if not tags:
        raise GeochirpError(f"{text!r} is not a hashtag")
    return tags[0]


def _named_cell(query: EstimatesQuery, resolution: int) -> str | None:
    if (query.lat is None) != (query.lon is None) or [query.lat, query.cell, query.bbox].count(None) < 2:
        raise GeochirpError("give one of: lat and lon, cell, bbox")
    if query.lat is not None:
        return h3.latlng_to_cell(query.lat, query.lon, resolution)
    if query.cell and not (h3.is_valid_cell(query.cell) and h3.get_resolution(query.cell) == resolution):
        raise GeochirpError(f"{query.cell} is not an H3 cell of this worker's resolution, {resolution}")
    return query.cell and query.cell.lower()


def _cut(record: Record, top: int | None) -> Record:
    return record | {ranking: record[ranking][:top] for ranking in RANKINGS if ranking in record}


def _feature(record: Record) -> dict[str, Any]:
    geometry = {"type": "Polygon", "coordinates": [cell_outline(record["cell"])]}
    return {"type": "Feature", "id": record["cell"], "geometry": geometry, "properties": record}
