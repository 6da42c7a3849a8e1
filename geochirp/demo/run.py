"""Start the broker and a worker, feed them, and sum up."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import click

from geochirp.demo.feed import Feed
from geochirp.demo.watcher import Watcher, printable
from stream.errors import GeochirpError
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.embedded import EmbeddedBroker
from stream.worker.kafka.produce import LagPacer, produce
from stream.worker.kafka.tail import read_topic
from stream.worker.kafka.topics import Topics

_MAX_LAG = 20_000  # well within the 5 MiB that the embedded broker keeps of each partition
_RECLUSTER_S = 5
_ESTIMATES_PATIENCE_S = 120  # the first estimate ever made compiles its kernels
_STOP_PATIENCE_S = 30


def run_demo(feed: Feed, rate: float | None, port: int, worker_flags: list[str], once: bool) -> None:
    """Returns once the feed is drained if `once`, else on an interrupt."""
    topics = Topics()
    port = _available(port)
    with EmbeddedBroker() as broker:
        broker.create_topics(topics)
        connection = broker.connection
        flags = [f"--model={feed.model_dir}", f"--broker={broker.address}", f"--port={port}", *worker_flags]
        with (
            Watcher(connection, topics.annotated) as watcher,
            _worker(flags) as check_worker,
            LagPacer(connection, topics.input, topics.app_id, _MAX_LAG, check_worker) as pacer,
            suppress(KeyboardInterrupt),
        ):
            click.echo(f"Starting a worker on the embedded broker at {broker.address}.", err=True)
            produce(connection, topics.input, feed.backlog, pacer=pacer)
            pacer.wait()
            if not once:
                click.secho(f"The live map is at http://127.0.0.1:{port}/ and Ctrl-C stops.", bold=True, err=True)
            produce(connection, topics.input, feed.live, rate, pacer)
            pacer.wait()
            if once:
                _wait_for_estimates(connection, topics, check_worker)
            else:
                click.echo("The feed has ended; the map stays up until Ctrl-C.", err=True)
                while True:
                    check_worker()
                    time.sleep(0.5)
        _sum_up(watcher, _estimated_cells(connection, topics))


@contextmanager
def _worker(flags: list[str]) -> Iterator[Callable[[], None]]:
    """A real worker process, and a check that raises once it has ended."""
    # Variables meant for the user's own cluster, such as its topics and login, must not reach this worker.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GEOCHIRP_")}
    settings = [f"--recluster-every={_RECLUSTER_S}s", "--log-level=warning"]
    process = subprocess.Popen([sys.executable, "-P", "-m", "geochirp", "worker", *settings, *flags], env=environment)

    def check() -> None:
        if process.poll() is not None:
            raise GeochirpError(f"the demo's worker ended with status {process.returncode}")

    try:
        yield check
    finally:
        process.terminate()
        try:
            process.wait(_STOP_PATIENCE_S)
        finally:
            process.kill()


def _available(port: int) -> int:
    """That port, or a free one if it is taken or 0."""
    try:
        server = socket.create_server(("127.0.0.1", port))
    except OSError:
        server = socket.create_server(("127.0.0.1", 0))
    with server:
        return server.getsockname()[1]


def _wait_for_estimates(connection: Connection, topics: Topics, check_worker: Callable[[], None]) -> None:
    deadline = time.monotonic() + _ESTIMATES_PATIENCE_S
    while not _estimated_cells(connection, topics) and time.monotonic() < deadline:
        check_worker()
        time.sleep(0.5)


def _estimated_cells(connection: Connection, topics: Topics) -> int:
    latest = {message.key(): message.value() for batch in read_topic(connection, topics.estimates) for message in batch}
    return sum(value is not None for value in latest.values())


def _sum_up(watcher: Watcher, cells: int) -> None:
    click.echo(
        f"Annotated {watcher.annotated:,} posts, linked {watcher.links.total():,} to {len(watcher.links):,} places, "
        f"and estimated the hashtags of {cells:,} cells.",
        err=True,
    )
    if busiest := watcher.links.most_common(3):
        click.echo("Busiest: " + ", ".join(f"{printable(name)} ({count:,})" for (_, name), count in busiest), err=True)
