"""The time that each HTTP route takes on an idle worker with a full window, over one kept-alive connection."""

import http.client
import time
from contextlib import closing
from itertools import cycle
from urllib.parse import quote

import click
import numpy as np
import orjson

from benchmarks.deployment import deployment
from stream.posts.flat import flat_records
from stream.worker.kafka.produce import produce
from tests.support.workers import wait_drained, wait_until


def timed(connection: http.client.HTTPConnection, path: str, body: bytes | None = None) -> tuple[float, bytes]:
    """Milliseconds, and the answer."""
    start = time.perf_counter()
    connection.request("POST" if body else "GET", path, body)
    response = connection.getresponse()
    answer = response.read()
    assert response.status == 200, answer
    return 1000 * (time.perf_counter() - start), answer


@click.command(help=__doc__)
@click.option("--posts", default=50_000, show_default=True, help="In the window.")
@click.option("--requests", default=300, show_default=True, help="For each route; ten times as many for one post.")
def main(posts: int, requests: int) -> None:
    with deployment(posts) as setup, setup.worker(topics := setup.topics(), "--resolution=9") as worker:
        produce(setup.kafka.connection, topics.input, [setup.city.posts])
        wait_drained(setup.kafka.connection, topics, workers=[worker.wait_ready()])
        wait_until(lambda: worker.metric("geochirp_window_cells"))
        records = flat_records(setup.city.posts.take(np.arange(10 * requests) % posts))
        with closing(http.client.HTTPConnection("127.0.0.1", worker.port)) as connection:
            cells, (place, *_) = (orjson.loads(timed(connection, f"/v1/{path}")[1])[key] for path, key in _SEEDS)
            gets = [
                f"/v1/estimates?lat={cells[0]['lat']}&lon={cells[0]['lon']}",
                *("/v1/estimates?limit=100", "/v1/estimates?limit=100&format=geojson", "/v1/communities"),
                *(f"/v1/tags/{quote(cells[0]['tags'][0]['tag'])}", "/v1/places", f"/v1/places/{place['id']}"),
                *("/v1/status", "/v1/map/cells", "/v1/map/places", "/metrics", "/healthz", "/"),
            ]
            cases = [
                ("POST /v1/annotate, one post", "/v1/annotate", list(map(orjson.dumps, records)), 10 * requests),
                ("POST /v1/annotate, 100 posts", "/v1/annotate", [orjson.dumps(records[:100])], requests),
                *((f"GET {path}", path, [None], requests) for path in gets),
            ]
            click.echo(f"{len(cells):,} cells, {len(setup.city.catalogue):,} places, {posts:,} simulated posts")
            click.echo(f"{'first':>8} {'p50':>8} {'p99':>8} ms")
            for name, path, bodies, count in cases:
                times = [timed(connection, path, body)[0] for body, _ in zip(cycle(bodies), range(count))]
                click.echo(f"{times[0]:8.2f} {np.median(times):8.2f} {np.percentile(times, 99):8.2f}  {name}")


_SEEDS = (("estimates?limit=10000", "cells"), ("places", "places"))

if __name__ == "__main__":
    main()
