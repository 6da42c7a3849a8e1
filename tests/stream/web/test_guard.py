"""Who is answered. Every server here listens on loopback, whatever its settings say."""

import asyncio
import socket
from types import SimpleNamespace

import pytest
from aiohttp.test_utils import TestClient, TestServer

from stream.errors import GeochirpError
from stream.web.server import make_app, serve
from stream.web.settings import WebSettings
from stream.web.view import ClusterView

TOKEN = "0123456789abcdef"
ADMITTED = 503  # the worker below is still starting, which only a request that passes the guard finds out
STARTING = SimpleNamespace(worker=SimpleNamespace(health_problem=lambda: None, readiness_problem=lambda: "starting"))


def ask(path, headers=None, **settings):
    async def request():
        async with TestClient(TestServer(make_app(ClusterView(STARTING), WebSettings(**settings)))) as client:
            response = await client.get(path, headers=headers)
            return SimpleNamespace(status=response.status, headers=response.headers, text=await response.text())

    return asyncio.run(request())


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, ADMITTED),
        ({"Host": "localhost:6066", "Origin": "http://localhost:6066"}, ADMITTED),
        ({"Host": "[::1]:6066"}, ADMITTED),
        ({"Host": "maps.example"}, 403),
        ({"Host": "localhost.maps.example", "Origin": "http://localhost.maps.example"}, 403),
        ({"Origin": "https://maps.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:6066", "Origin": "http://localhost:3000"}, 403),
        ({"Host": "[::1"}, 400),
    ],
)
def test_on_loopback_only_local_hosts_and_the_servers_own_pages_are_answered(headers, status):
    assert ask("/v1/places", headers).status == status


def test_a_proxys_name_can_be_allowed():
    headers = {"Host": "maps.example", "Origin": "https://maps.example"}
    assert ask("/v1/places", headers, allowed_hosts=("maps.example",)).status == ADMITTED


@pytest.mark.parametrize("path", ["/v1/places", "/v1/places/p1", "/v1/stream", "/v1/estimates", "/v1/map/places"])
def test_off_loopback_the_api_is_shut_until_there_is_a_token(path):
    refusal = ask(path, host="0.0.0.0")
    assert (refusal.status, "GEOCHIRP_TOKEN" in refusal.text) == (403, True)


@pytest.mark.parametrize("host", ["0.0.0.0", "127.0.0.1"])
@pytest.mark.parametrize(
    ("authorization", "status"),
    [("", 401), ("Bearer ", 401), (f"Bearer {TOKEN}0", 401), ("Bearer é", 401), (f"Bearer {TOKEN}", ADMITTED)],
)
def test_a_token_is_required_wherever_one_is_set(host, authorization, status):
    assert ask("/v1/places", {"Authorization": authorization}, host=host, token=TOKEN).status == status


@pytest.mark.parametrize("token", [None, TOKEN])
def test_health_and_metrics_stay_open(token):
    paths = ("/healthz", "/readyz", "/metrics")
    answers = [ask(path, {"Host": "worker-1:6066"}, host="0.0.0.0", token=token) for path in paths]
    assert [answer.status for answer in answers] == [200, 503, 200]
    assert answers[1].text == "starting\n"
    assert TOKEN not in answers[2].text + repr(WebSettings(token=token))


def test_the_page_may_load_nothing_from_outside_but_a_chosen_basemap():
    assert "http" not in ask("/").headers["Content-Security-Policy"]
    policy = ask("/", basemap="https://{s}.tiles.example/{z}/{x}/{y}.png").headers["Content-Security-Policy"]
    assert "img-src 'self' https://*.tiles.example data:;" in policy
    assert "default-src 'none'; script-src 'self';" in policy


@pytest.mark.parametrize("settings", [{"token": ""}, {"token": "short"}, {"basemap": "tiles.example"}])
def test_unsafe_or_useless_settings_are_refused(settings):
    with pytest.raises(GeochirpError, match="must be"):
        WebSettings(**settings)


def test_a_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(GeochirpError, match="in use; choose another"):
        serve(STARTING, WebSettings(port=taken.getsockname()[1])).__enter__()
