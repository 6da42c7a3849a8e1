"""Annotations as they are written."""

import asyncio
from contextlib import suppress
from typing import Annotated

from aiohttp import web
from msgspec import Meta

from stream.web.boxes import Box, BoxText
from stream.web.feed import MAX_RATE, Subscription, Wanted
from stream.web.routes.cells import TagText, plain_tag
from stream.web.routing import VIEW, Query, Routes

KEEP_ALIVE_S = 15
STALLED_CLIENT_S = 30

routes = Routes()


class StreamQuery(Query):
    place: Annotated[str, Meta(max_length=1000, description="Only posts linked to this place")] | None = None
    tag: TagText | None = None
    bbox: BoxText | None = None
    linked: Annotated[bool, Meta(description="Only posts linked to some place")] = False
    rate: Annotated[int, Meta(ge=1, le=MAX_RATE, description="The most posts a second")] = MAX_RATE


@routes.add("GET", "/v1/stream")
async def stream(request: web.Request, query: StreamQuery) -> web.StreamResponse:
    """Server-sent events: every worker's annotations from now on, each the `data` of one event.

    When posts come faster than `rate`, or than the client reads, the older ones are left out, and a `skipped` event
    says how many. To miss nothing, read the annotated topic.
    """
    tag, box = query.tag and plain_tag(query.tag), Box.of(query.bbox) if query.bbox else None
    subscription = Subscription(Wanted(query.place, tag, box, query.linked), query.rate)
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
    async with request.app[VIEW].subscribed(subscription):
        await response.prepare(request)
        events = b": connected\n\n"
        with suppress(ConnectionError, TimeoutError):
            while True:
                await asyncio.wait_for(response.write(events), STALLED_CLIENT_S)
                events = await _next_events(subscription)
    if request.transport:
        request.transport.abort()  # a polite close would wait for a client that has stopped reading
    return response


async def _next_events(subscription: Subscription) -> bytes:
    try:
        return await asyncio.wait_for(subscription.next_events(), KEEP_ALIVE_S)
    except TimeoutError:
        return b": waiting\n\n"
