"""The HTTP server. It has a thread and an event loop of its own, so the stream never waits for a request."""

import asyncio
import logging
import os
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from prometheus_client.exposition import choose_encoder
from xstatic.pkg import leaflet

from stream.errors import GeochirpError
from stream.web import metrics
from stream.web.backend import Backend
from stream.web.guard import Guard, on_response
from stream.web.openapi import describe
from stream.web.routes import annotate, cells, live, overview, places
from stream.web.routing import SETTINGS, VIEW, json_response
from stream.web.settings import WebSettings
from stream.web.view import ClusterView

ROUTES = (*annotate.routes, *cells.routes, *places.routes, *live.routes, *overview.routes)

_STATIC = Path(__file__).parent / "static"

# A malformed request gets its 400. aiohttp would also log a traceback that quotes its headers, token and all.
logging.getLogger("aiohttp.server").addFilter(
    lambda record: (
        not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | web.RequestPayloadError))
    )
)


@contextmanager
def serve(backend: Backend, settings: WebSettings) -> Iterator[int]:
    """Serves until the block ends. Gives the port, which the system picks if the settings say 0."""
    with _listen(settings) as listener:
        started: Future[Callable[[], object]] = Future()
        thread = Thread(target=lambda: asyncio.run(_run(backend, settings, listener, started)), name="web", daemon=True)
        thread.start()
        stop = started.result()
        try:
            yield listener.getsockname()[1]
        finally:
            stop()
            thread.join(5)


def _listen(settings: WebSettings) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise GeochirpError(f"cannot serve on {settings.url}: {cause}; choose another --host or --port") from error


async def _run(
    backend: Backend, settings: WebSettings, listener: socket.socket, started: Future[Callable[[], object]]
) -> None:
    try:
        view = ClusterView(backend)
        runner = web.AppRunner(
            make_app(view, settings), access_log=None, handler_cancellation=True, shutdown_timeout=0.1
        )
        await runner.setup()
        await web.SockSite(runner, listener).start()
    except Exception as error:
        started.set_exception(error)
        return
    viewing, loop = asyncio.create_task(view.run()), asyncio.get_running_loop()
    stopping = asyncio.Event()
    started.set_result(lambda: loop.call_soon_threadsafe(stopping.set))
    await stopping.wait()
    await runner.cleanup()
    viewing.cancel()
    await asyncio.wait([viewing])


def make_app(view: ClusterView, settings: WebSettings) -> web.Application:
    app = web.Application(middlewares=[Guard(settings).check], client_max_size=annotate.MAX_BODY_BYTES)
    app[VIEW], app[SETTINGS] = view, settings
    app.on_response_prepare.append(on_response)
    for route in ROUTES:
        app.router.add_route(route.method, route.path, route.handle)
    app.add_routes(
        [
            web.get("/", _page),
            web.static("/static", _STATIC),
            web.static("/leaflet", leaflet.BASE_DIR),
            web.get("/openapi.json", _openapi),
            web.get("/metrics", _metrics),
            web.get("/healthz", _probe(view.worker.health_problem)),
            web.get("/readyz", _probe(view.worker.readiness_problem)),
        ]
    )
    return app


async def _page(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / "index.html")


async def _openapi(request: web.Request) -> web.Response:
    return json_response(describe(ROUTES))


async def _metrics(request: web.Request) -> web.Response:
    encode, content_type = choose_encoder(request.headers.get("Accept", ""))
    return web.Response(body=encode(metrics.REGISTRY), headers={"Content-Type": content_type})


def _probe(problem_of: Callable[[], str | None]) -> Handler:
    async def answer(request: web.Request) -> web.Response:
        problem = problem_of()
        return web.Response(text=f"{problem or 'ok'}\n", status=503 if problem else 200)

    return answer
