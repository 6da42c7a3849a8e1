"""Routes declared once: a handler's types give its query parsing, its encoding and its OpenAPI description."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

import msgspec
from aiohttp import web

from stream.errors import GeochirpError
from stream.web.settings import WebSettings
from stream.web.view import ClusterView

VIEW = web.AppKey("view", ClusterView)
SETTINGS = web.AppKey("settings", WebSettings)

Handler = Callable[[web.Request, Any], Awaitable[Any]]


class Query(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """The parameters in a route's path and query string."""


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Handler
    query: type[Query]
    answer: Any
    body: Any = None  # the JSON Schema of the request's body

    async def handle(self, request: web.Request) -> web.StreamResponse:
        try:
            query = msgspec.convert({**request.query, **request.match_info}, self.query, strict=False)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise GeochirpError(f"bad parameter: {error}") from error
        answer = await self.handler(request, query)
        return answer if isinstance(answer, web.StreamResponse) else json_response(answer)


class Routes(list[Route]):
    def add(self, method: str, path: str, body: Any = None) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            types = get_type_hints(handler, include_extras=True)
            self.append(Route(method, path, handler, types["query"], types["return"], body))
            return handler

        return declare


def media_type(kind: Any) -> str:
    return getattr(kind, "media_type", "application/json")


def json_response(answer: Any, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(answer), status=status, content_type=media_type(answer))
