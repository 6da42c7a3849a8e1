"""What every request passes through: who may ask, how errors look, and what browsers are told."""

import hmac

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from stream.errors import GeochirpError
from stream.web import metrics
from stream.web.routing import SETTINGS, VIEW, json_response
from stream.web.settings import WebSettings, is_loopback
from stream.web.view import Unavailable

MAX_OPEN_REQUESTS = 256


class Guard:
    def __init__(self, settings: WebSettings) -> None:
        self._settings = settings
        self._open_requests = 0

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if is_loopback(self._settings.host):
                self._require_local(request)
            if not _route_of(request).startswith("/v1/"):
                return await handler(request)
            self._require_token(request)
            return await self._in_turn(request, handler)
        except web.HTTPException as error:
            response = _error(error.status, error.text or error.reason)
            response.headers.update({k: error.headers[k] for k in ("Allow", "WWW-Authenticate") if k in error.headers})
            return response
        except Unavailable as error:
            response = _error(503, str(error))
            response.headers["Retry-After"] = "1"
            return response
        except GeochirpError as error:
            return _error(400, str(error))

    async def _in_turn(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if self._open_requests >= MAX_OPEN_REQUESTS:
            raise Unavailable(f"this worker already has {MAX_OPEN_REQUESTS} open requests")
        self._open_requests += 1
        try:
            await request.app[VIEW].budget.turn()
            return await handler(request)
        finally:
            self._open_requests -= 1

    def _require_local(self, request: web.Request) -> None:
        """Otherwise any page that the user visits could reach this server, through their browser."""
        try:
            asked, origin = URL(f"//{request.host}"), URL(request.headers.get("Origin", f"//{request.host}"))
            host, same_origin = asked.host or "", origin.raw_authority == asked.raw_authority
        except ValueError as error:
            raise web.HTTPBadRequest(text="the Host or Origin header is malformed") from error
        if not (is_loopback(host) or host in self._settings.allowed_hosts):
            raise web.HTTPForbidden(text="this server answers only as localhost; behind a proxy, use --allow-host")
        if not (same_origin or origin.host in self._settings.allowed_hosts):
            raise web.HTTPForbidden(text="pages from other origins may not use this server")

    def _require_token(self, request: web.Request) -> None:
        token = self._settings.token
        if token is None:
            if not is_loopback(self._settings.host):
                raise web.HTTPForbidden(
                    text="off loopback the map and API need a token: set GEOCHIRP_TOKEN on the worker"
                )
            return
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if not (scheme.lower() == "bearer" and given.isascii() and hmac.compare_digest(given, token)):
            raise web.HTTPUnauthorized(
                text="send the worker's token as `Authorization: Bearer TOKEN`", headers={"WWW-Authenticate": "Bearer"}
            )


async def on_response(request: web.Request, response: web.StreamResponse) -> None:
    tiles = request.app[SETTINGS].basemap_origin
    images = f"'self' {tiles} data:" if tiles else "'self'"  # Leaflet cancels a tile by giving it a blank data: URL
    response.headers.update(
        {
            "Content-Security-Policy": (
                f"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src {images}; "
                "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
            ),
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "strict-origin",
            "Cache-Control": "no-store" if request.path.startswith("/v1/") else "no-cache",
            "Server": "geochirp",
        }
    )
    metrics.HTTP_REQUESTS.labels(_route_of(request), response.status).inc()


def _route_of(request: web.Request) -> str:
    resource = request.match_info.route.resource
    return resource.canonical if resource else "none"


def _error(status: int, message: str) -> web.Response:
    return json_response({"error": message.encode(errors="replace").decode()}, status)
