"""The busiest places, and what is said at each."""

from typing import Annotated, Any
from weakref import WeakKeyDictionary

import numpy as np
from aiohttp import web
from msgspec import Meta, Struct

from stream.arrays import Array
from stream.hashing import build_table, hash_strings, lookup_all
from stream.link.model import Model
from stream.posts.flat import iso_times
from stream.web.activity import PlaceActivity
from stream.web.boxes import Box, BoxText
from stream.web.routing import VIEW, Query, Routes

routes = Routes()

_HASHED_AT_ONCE = 50_000
_ID_TABLES: WeakKeyDictionary[Model, tuple[Array, Array]] = WeakKeyDictionary()


class Window(Struct):
    """Half-open, in event time."""

    start: str
    end: str


class BusyPlace(Struct):
    id: str
    name: str
    category: str | None
    lat: float
    lon: float
    posts: Annotated[int, Meta(description="Linked to it in the window")]


class TopPlaces(Struct):
    window: Window | None
    places: list[BusyPlace]


class RecentPost(Struct):
    id: str
    user_id: str | None
    created_at: str | None
    lat: float
    lon: float
    text: str
    confidence: float


class PlaceWord(Struct):
    word: str
    p: float


class PlaceProfile(BusyPlace):
    window: Window | None
    recent_posts: list[RecentPost]
    top_words: Annotated[list[PlaceWord], Meta(description="The model's likeliest words for the place")]


class PlacesQuery(Query):
    bbox: BoxText | None = None
    limit: Annotated[int, Meta(ge=1, le=1000, description="The most places to return")] = 10


class PlaceQuery(Query):
    id: Annotated[str, Meta(min_length=1, max_length=1000, description="The catalogue's own id, such as node/123")]
    words: Annotated[int, Meta(ge=0, le=100, description="The most words to return")] = 10


@routes.add("GET", "/v1/places")
async def top_places(request: web.Request, query: PlacesQuery) -> TopPlaces:
    """The places with the most linked posts in the window."""
    view, box = request.app[VIEW], Box.of(query.bbox)
    view.require_ready()
    model, activity = view.worker.annotator.model, view.worker.activity
    ids, counts = activity.totals()
    rows = _rows_of(model, ids)
    wanted = (rows >= 0) & box.holds(model.catalogue.lat[rows], model.catalogue.lon[rows])
    rows, counts = rows[wanted], counts[wanted]
    best = np.lexsort((rows, -counts))[: query.limit]
    return TopPlaces(window_of(activity), [BusyPlace(*_describe(model, rows[i]), int(counts[i])) for i in best])


@routes.add("GET", "/v1/places/{id:.+}")
async def place(request: web.Request, query: PlaceQuery) -> PlaceProfile:
    """A place, with its newest posts and its top words."""
    view = request.app[VIEW]
    view.require_ready()
    model, activity = view.worker.annotator.model, view.worker.activity
    if (row := int(_rows_of(model, [query.id])[0])) < 0:
        raise web.HTTPNotFound(text="the catalogue has no place with that id")
    count, visits = activity.posts_at(query.id)
    times = iso_times(np.array([visit.time_ms for visit in visits], np.int64))
    recent = [
        RecentPost(visit.id, visit.user_id, time, visit.lat, visit.lon, visit.text, round(visit.confidence, 4))
        for visit, time in zip(visits, times, strict=True)
    ]
    words = [PlaceWord(word, round(float(p), 5)) for word, p in model.sbm.top_words(row, query.words)]
    return PlaceProfile(*_describe(model, row), count, window_of(activity), recent, words)


def window_of(activity: PlaceActivity) -> Window | None:
    bounds = activity.window_ms
    return Window(*map(str, iso_times(np.array(bounds, np.int64)))) if bounds else None


def _describe(model: Model, row: Any) -> tuple[str, str, str | None, float, float]:
    places = model.catalogue
    return (
        places.ids[row],
        places.names[row],
        places.categories[row] or None,
        places.lat.item(row),
        places.lon.item(row),
    )


def _rows_of(model: Model, ids: list[str]) -> Array:
    """Each id's row in the catalogue, or -1. The table takes 16 to 24 bytes a place, and is made when first needed."""
    if model not in _ID_TABLES:
        column = model.catalogue.ids
        parts = np.array_split(np.arange(len(column)), len(column) // _HASHED_AT_ONCE + 1)
        keys = np.concatenate([hash_strings(column.take(rows)) for rows in parts])
        _ID_TABLES[model] = build_table(keys), keys
    return lookup_all(*_ID_TABLES[model], hash_strings(ids))
