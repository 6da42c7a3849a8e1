"""The annotated record. These structs are both the encoder's input and the source of its JSON Schema."""

from collections.abc import Sequence
from itertools import pairwise, repeat
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType

from stream.arrays import Array, starts_of
from stream.geo.cells import cell_name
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


def annotations_of(
    posts: PostBatch, links: Links, catalogue: Catalogue, model_version: str, resolution: int
) -> list[Annotation]:
    """Built a column at a time, so that the loop over posts runs in C."""
    cells, cell_of_post = np.unique(posts.cells(resolution), return_inverse=True)
    return list(
        map(
            Annotation,
            posts.ids,
            posts.user_ids,
            iso_times(posts.time_ms),
            posts.lat.tolist(),
            posts.lon.tolist(),
            posts.texts,
            posts.sources,
            _pick(["point", "place"], (posts.extent_m > 0).astype(np.intp)),
            posts.extras,
            posts.hashtags,
            _pick(list(map(cell_name, cells.tolist())), cell_of_post),
            links.related.tolist(),
            _linked_places(links, catalogue),
            _candidates(links, catalogue),
            repeat(model_version),
            links.explanations or repeat(UNSET),
        )
    )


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
        _rounded(links.distance_m[linked], 1),
        _rounded(links.confidence[linked], 4),
    )
    return [next(places) if is_linked else None for is_linked in linked.tolist()]


def _candidates(links: Links, catalogue: Catalogue) -> list[list[Candidate]]:
    present = links.candidates >= 0
    ids = catalogue.ids.take(links.candidates[present])
    candidates = list(map(Candidate, ids, _rounded(links.candidate_confidence[present], 4)))
    return [candidates[start:end] for start, end in pairwise(starts_of(present.sum(axis=1)).tolist())]


def _pick(choices: list[str], rows: Array) -> list[Any]:
    return np.array(choices, object)[rows].tolist()


def _rounded(values: Array, digits: int) -> list[float]:
    return values.astype(np.float64).round(digits).tolist()
