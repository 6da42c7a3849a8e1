"""Whether the map stays responsive with 50,000 cells and 5,000 posts a second, in Chromium without a GPU.

The broker, the feeder, the worker and the browser all share this machine.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from playwright.sync_api import Page

from benchmarks.deployment import deployment
from stream.posts.batch import PostBatch
from stream.worker.kafka.produce import produce
from tests.support.browser import DESKTOP, chromium, wait_for_cells
from tests.support.workers import wait_drained, wait_until

_POSTS = 46_000
_SCATTER_DEGREES = 0.002

# Event Timing reports only the inputs that took 16 ms or more to show on screen.
_WATCH = """() => {
  const seen = (window.seen = { frames: [], tasks: [], inputs: [] });
  const watch = (type, into) => new PerformanceObserver((list) => {
    into.push(...list.getEntries().filter((each) => each.interactionId !== 0).map((each) => each.duration));
  }).observe({ type, durationThreshold: 16 });
  watch("longtask", seen.tasks);
  watch("event", seen.inputs);
  const frame = (last) => requestAnimationFrame((now) => (seen.frames.push(now - (last ?? now)), frame(now)));
  frame();
}"""


def scattered(posts: PostBatch) -> PostBatch:
    """Moved a street or two, so that they fall in many more cells."""
    north, east = np.random.default_rng(0).normal(0, _SCATTER_DEGREES, (2, len(posts)))
    return replace(posts, lat=posts.lat + north, lon=posts.lon + east)


def explore(page: Page, seconds: float) -> None:
    """Clicks, drags and zooms, as a visitor would."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        page.mouse.click(800, 430)
        for key in ("Escape", "+", "ArrowLeft", "ArrowRight", "-"):
            page.wait_for_timeout(700)
            page.locator("#map").press(key)
        page.mouse.down()
        page.mouse.move(900, 460, steps=10)
        page.mouse.move(800, 430, steps=10)
        page.mouse.up()


@click.command(help=__doc__)
@click.option("--rate", default=5000, show_default=True, help="Posts a second.")
@click.option("--seconds", default=30, show_default=True)
@click.option("--screenshot", type=click.Path(path_type=Path))
def main(rate: int, seconds: int, screenshot: Path | None) -> None:
    flags = ("--resolution=12", "--recluster-every=20s")
    with deployment(_POSTS) as setup, setup.worker(topics := setup.topics(), *flags) as worker, chromium() as browser:
        kafka, posts = setup.kafka.connection, setup.city.posts
        produce(kafka, topics.input, [scattered(posts)])
        wait_drained(kafka, topics, workers=[worker.wait_ready()])
        wait_until(lambda: worker.metric("geochirp_window_cells") >= 50_000)
        feed = posts.take(np.arange(rate * (seconds + 15)) % len(posts))
        with ThreadPoolExecutor(1) as feeder:
            feeder.submit(produce, kafka, topics.input, [feed], rate, sort=False)
            page, opened = browser.new_page(**DESKTOP), time.monotonic()
            page.goto(worker.url)
            cells, loading_s = wait_for_cells(page), time.monotonic() - opened
            page.evaluate(_WATCH)
            before, start = worker.metric("geochirp_records_total"), time.monotonic()
            explore(page, seconds)
            reached = (worker.metric("geochirp_records_total") - before) / (time.monotonic() - start)
            seen = page.evaluate("window.seen")
            if screenshot:
                page.screenshot(path=screenshot)
    assert cells >= 50_000, f"only {cells:,} cells were drawn"
    frames = np.array(seen["frames"])
    click.echo(f"{cells:,} cells, first drawn after {loading_s:.1f} s; the worker took {reached:,.0f} posts a second")
    click.echo(f"frames: {1000 / frames.mean():.0f} a second, p99 gap {np.percentile(frames, 99):.0f} ms")
    click.echo(f"slowest click or key, to the next paint: {max(seen['inputs'], default=16):.0f} ms")
    click.echo(f"tasks over 50 ms: {len(seen['tasks'])}, the longest {max(seen['tasks'], default=0):.0f} ms")


if __name__ == "__main__":
    main()
