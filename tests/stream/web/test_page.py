"""The demo's page, in Chromium."""

import json
import re
import subprocess
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from stream.worker.kafka.connection import Connection
from tests.support.browser import DESKTOP, PHONE, chromium, wait_for_cells
from tests.support.cli import GEOCHIRP
from tests.support.records import send
from tests.support.workers import wait_until

pytestmark = pytest.mark.services
expect.set_options(timeout=60_000)

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    log = tmp_path_factory.mktemp("demo") / "log"
    with log.open("wb") as output, subprocess.Popen([*GEOCHIRP, "demo", "--port=0"], stderr=output) as process:

        def printed(pattern):
            assert process.poll() is None, log.read_text()
            return re.search(pattern, log.read_text(errors="replace"))

        try:
            url = wait_until(lambda: printed(r"map is at (http\S+/)"), timeout=500)[1]
            yield SimpleNamespace(url=url, kafka=Connection(printed(r"broker at (\S+\d)")[1]))
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(request, demo, browser):
    """Fails the test if the page logs an error or asks anyone but the worker for anything."""
    with browser.new_context(**getattr(request, "param", DESKTOP)) as context:
        page, errors, requests = context.new_page(), [], []
        page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda made: requests.append(made.url))
        page.goto(demo.url)
        wait_for_cells(page)
        yield page
        expect(page.locator("#state")).to_have_text("Live")
    assert errors == []
    assert [url for url in requests if not url.startswith(demo.url)] == []


def api(page, path):
    return page.request.get(f"{page.url}v1/{path}").json()


def painted(page, sheet):
    """How many pixels of one of the map's canvases are drawn on: 0 is the ground, and 1 the arriving posts."""
    pixels = "new Uint32Array(c.getContext('2d').getImageData(0, 0, c.width, c.height).data.buffer)"
    return page.locator("#map canvas").nth(sheet).evaluate(f"c => {pixels}.filter(Boolean).length")


def test_posts_arrive_and_are_joined_to_their_places(page):
    expect(page.locator("#feed .post.linked").first).to_be_visible()
    expect(page.locator("#feed li").first).not_to_have_text(page.locator("#feed li").first.text_content())
    expect(page.locator(".callout .verdict b")).not_to_be_empty()
    expect(page.locator("#rate")).to_have_text(re.compile(r"^[1-9]"))
    expect(page.locator("#model")).to_have_text(api(page, "status")["model"])
    assert painted(page, 0) > 100_000
    assert painted(page, 1) > 0

    page.locator("#busiest button").first.click()
    expect(page.locator("#details .post")).to_have_count(10)
    expect(page.locator("#details .chip")).to_have_count(10)


def test_a_click_shows_a_cells_tags_and_enter_opens_the_same_one_at_the_centre(page):
    with page.expect_response(re.compile("/v1/estimates")) as asked:
        page.locator("#map").click()
    shown = asked.value.json()["features"][0]["properties"]
    expect(page.locator("#details h3")).to_contain_text(["Likely", "Distinctive", "Rising"])
    for index, ranking in enumerate(("tags", "distinctive", "rising")):
        names = page.locator("#details ol").nth(index).locator(".name").all_text_contents()
        assert names == [f"#{entry['tag']}" for entry in shown[ranking]]
    assert shown["tags"]

    page.keyboard.press("Escape")
    with page.expect_response(re.compile("/v1/estimates")) as asked:
        page.locator("#map").press("Enter")
    assert asked.value.json()["features"][0]["id"] == shown["cell"]


def test_a_search_by_keyboard_shows_where_a_tag_lives(page):
    tag = max(api(page, "communities")["communities"], key=lambda each: each["posts"])["tags"][0]["tag"]
    page.keyboard.press("/")
    page.keyboard.type(f"#{tag.upper()}\n")
    expect(page.locator("#details h2")).to_have_text(f"#{tag}")
    expect(page.locator("#legend")).to_contain_text(f"#{tag}")
    expect(page.locator("#feed .text").first).to_contain_text(f"#{tag}", ignore_case=True)

    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#details h3").first).to_contain_text("Likely")
    page.keyboard.press("Escape")
    expect(page.locator("#details")).to_be_hidden()
    expect(page.locator("#tag")).to_be_focused()


def test_markup_in_a_post_is_shown_as_text(page, demo):
    place = api(page, "places")["places"][0]
    window = api(page, "status")["window"]
    post = {"lat": place["lat"], "lon": place["lon"], "text": f"{MARKUP} #inert @ {place['name']}"}
    post["created_at"] = (datetime.fromisoformat(window["end"]) - timedelta(seconds=1)).isoformat()
    with page.expect_response(re.compile("/v1/stream.*tag=inert")):
        page.locator("#tag").fill("inert")
        page.keyboard.press("Enter")
    send(demo.kafka, "tweets", [json.dumps(post)])
    expect(page.locator("#feed .text")).to_have_text(post["text"])
    wait_until(
        lambda: post["text"] in [each["text"] for each in api(page, f"places/{place['id']}")["recent_posts"]], 60
    )
    page.locator("#feed button.verdict").click()
    expect(page.locator("#details .text")).to_contain_text([post["text"]])
    assert page.locator(".post img, .post script").count() == 0
    assert page.evaluate("window.ran") is None


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_at_phone_width_nothing_overflows_and_a_tap_opens_a_cell(page):
    page.locator("#map").tap()
    expect(page.locator("#details h2")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    page.get_by_label("Close").tap()
    expect(page.locator("#details")).to_be_hidden()
