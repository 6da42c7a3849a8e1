"""Annotating posts on request."""

import asyncio
import dataclasses
from codecs import BOM_UTF8
from typing import Annotated, Any, Literal

import msgspec
from aiohttp import web
from msgspec import Meta, Raw, Struct

from stream.errors import GeochirpError
from stream.link.annotation import Annotation
from stream.link.annotator import Annotator
from stream.link.links import MAX_TOP
from stream.posts.decode import decode_records
from stream.web.routing import VIEW, Query, Routes

MAX_POSTS = 1000
MAX_BODY_BYTES = 4 * 2**20
_UPLOAD_S = 30

routes = Routes()

_POST = {
    "description": "A post in any JSON format that the input topic takes.",
    "type": "object",
    "examples": [{"id": "1", "user_id": "u42", "lat": 40.7415, "lon": -73.9882, "text": "Worth the queue #burger"}],
}
_BODY = {"anyOf": [_POST, {"type": "array", "items": _POST, "maxItems": MAX_POSTS}]}


class Filtered(Struct):
    """A sound record that is not for this worker, such as one outside its area."""

    filtered: str


class Rejected(Struct):
    """A record that the worker would send to its dead-letter topic."""

    rejected: str
    detail: str


class AnnotateQuery(Query):
    top: Annotated[int, Meta(ge=0, le=MAX_TOP, description="Candidates to list")] | None = None
    method: Literal["default", "sbm", "nearest"] | None = None
    min_confidence: Annotated[float, Meta(ge=0, le=1, description="Link only at this confidence or more")] | None = None
    explain: Annotated[bool, Meta(description="Add the evidence for each link")] | None = None


Outcome = Annotation | Filtered | Rejected


@routes.add("POST", "/v1/annotate", body=_BODY)
async def annotate(request: web.Request, query: AnnotateQuery) -> Outcome | list[Outcome]:
    """Annotate one post, or an array of them.

    Nothing is stored or counted. An array is answered in order, with the reason in place of each post that could not
    be annotated; one post that cannot be read is a 400. Parameters that are left out take the worker's settings.
    """
    body = await _body(request)
    many = body.lstrip().startswith(b"[")
    outcomes = _outcomes(_annotator(request.app[VIEW].worker.annotator, query), _elements(body) if many else [body])
    if many or len(outcomes) != 1:
        return outcomes
    if isinstance(outcome := outcomes[0], Rejected):
        raise GeochirpError(f"{outcome.rejected}: {outcome.detail}")
    return outcome


async def _body(request: web.Request) -> bytes:
    try:
        body = await asyncio.wait_for(request.read(), _UPLOAD_S)
    except web.RequestPayloadError as error:
        raise GeochirpError("the body does not match its Content-Encoding or its length") from error
    except TimeoutError as error:
        raise GeochirpError(f"the body did not arrive in {_UPLOAD_S} s") from error
    if not body.strip():
        raise GeochirpError("the body is empty: send a post, or an array of them, as JSON")
    return body.removeprefix(BOM_UTF8)


def _annotator(workers: Annotator, query: AnnotateQuery) -> Annotator:
    given = {name: value for name, value in msgspec.structs.asdict(query).items() if value is not None}
    return Annotator(workers.model, dataclasses.replace(workers.options, **given), workers.area, workers.resolution)


def _elements(body: bytes) -> list[bytes]:
    try:
        elements = msgspec.json.decode(body, type=list[Raw])
    except (msgspec.DecodeError, RecursionError) as error:
        raise GeochirpError(f"the body is not JSON: {error}") from error
    _require_few(len(elements))
    return list(map(bytes, elements))


def _outcomes(annotator: Annotator, values: list[bytes]) -> list[Any]:
    decoded = decode_records(values)
    _require_few(len(decoded.posts))
    annotated = annotator.annotate(decoded.posts)
    outcomes: list[tuple[int, Any]] = [
        *zip(annotated.posts.origins.tolist(), map(Raw, annotated.json_lines()), strict=True),
        *((origin, Filtered(reason)) for origin, reason in (*decoded.filtered, *annotated.filtered)),
        *((origin, Rejected(reason, detail)) for origin, reason, detail in decoded.rejected),
    ]
    return [outcome for _, outcome in sorted(outcomes, key=lambda pair: pair[0])]


def _require_few(posts: int) -> None:
    if posts > MAX_POSTS:
        raise web.HTTPRequestEntityTooLarge(MAX_POSTS, posts, text=f"a request may hold up to {MAX_POSTS} posts")
