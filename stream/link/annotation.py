"""The annotated record. These structs give its JSON Schema, and the order of its fields."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType

from stream.geo.cells import cell_name
from stream.json_columns import Objects, encoded, lists, numbers, strings
from stream.link.links import Links
from stream.places.catalogue import Catalogue
from stream.posts.batch import PostBatch
from stream.posts.flat import iso_times

Probability = Annotated[float, Meta(ge=0, le=1)]


class Candidate(Struct, gc=False):
    """A place of the catalogue, with the probability that the post is about it."""

    id: str
    confidence: Probability


class LinkedPlace(Struct, gc=False):
    """The place that a post is about, with the probability that the link is right."""

    id: str
    name: str
    category: str | None
    lat: float
    lon: float
    distance_m: float
    confidence: Probability


class Annotation(Struct, gc=False):
    """A post, linked to the place that it is about or to none."""

    id: str
    user_id: str | None
    created_at: Annotated[str, Meta(description="ISO 8601, in UTC")] | None
    lat: float
    lon: float
    text: str
    source: str | None
    location: Literal["point", "place"]
    extra: dict[str, Any]
    hashtags: Sequence[str]
    cell: Annotated[str, Meta(description="An H3 cell")]
    related: bool
    poi: LinkedPlace | None
    candidates: Annotated[list[Candidate], Meta(description="Best first, whether or not one is linked")]
    model: str
    explanation: dict[str, Any] | UnsetType = UNSET


_EXPLAINED, _UNEXPLAINED = Objects(Annotation.__struct_fields__), Objects(Annotation.__struct_fields__[:-1])
_CANDIDATES = Objects(Candidate.__struct_fields__)
_LOCATIONS = np.array(["point", "place"], object)


def annotation_lines(
    posts: PostBatch, links: Links, catalogue: Catalogue, version: str, resolution: int
) -> list[bytes]:
    """An `Annotation` for each post, as JSON."""
    cells = posts.cells(resolution).tolist()
    cell_names = {cell: cell_name(cell) for cell in set(cells)}
    columns = [
        encoded(posts.ids),
        encoded(posts.user_ids),
        encoded(iso_times(posts.time_ms)),
        numbers(posts.lat),
        numbers(posts.lon),
        encoded(posts.texts),
        encoded(posts.sources),
        encoded(_LOCATIONS.take(posts.extent_m > 0).tolist()),
        encoded(posts.extras),
        encoded(posts.hashtags),
        encoded(map(cell_names.get, cells)),
        numbers(links.related),
        encoded(_linked_places(links, catalogue)),
        _candidates(links, catalogue),
        encoded([version]) * len(posts),
    ]
    records = _EXPLAINED.of(*columns, encoded(links.explanations)) if links.explanations else _UNEXPLAINED.of(*columns)
    return records.tolist()


def _linked_places(links: Links, catalogue: Catalogue) -> list[LinkedPlace | None]:
    linked = links.place >= 0
    rows = links.place[linked]
    places = map(
        LinkedPlace,
        catalogue.ids.take(rows),
        catalogue.names.take(rows),
        [category or None for category in catalogue.categories.take(rows)],
        catalogue.lat[rows].tolist(),
        catalogue.lon[rows].tolist(),
        links.distance_m[linked].round(1).tolist(),
        links.confidence[linked].astype(np.float64).round(4).tolist(),
    )
    return [next(places) if is_linked else None for is_linked in linked.tolist()]


def _candidates(links: Links, catalogue: Catalogue) -> bytes:
    present = links.candidates >= 0
    confidence = links.candidate_confidence[present].astype(np.float64).round(4)
    items = _CANDIDATES.of(strings(catalogue.ids, links.candidates[present]), numbers(confidence))
    return lists(items, present.sum(axis=1))
