"""`geochirp worker`"""

import logging
import signal
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from geochirp.cli.connecting import connection_options, topic_options
from geochirp.cli.linking import linking_options
from geochirp.cli.options import Duration, area_option, model_option, option, resolution_option
from geochirp.cli.serving import serving_options
from geochirp.cli.tagging import tagging_options
from stream.link.links import LinkOptions
from stream.tags.settings import TagSettings
from stream.web.settings import WebSettings
from stream.worker.settings import OUTPUT_KEYS, StartFrom, WorkerSettings

# The linker and the topics already have options of these names.
_TAG_FLAGS = {"method": "tag_method", "top": "tag_top", "communities": "tag_communities"}


def _start_from(context: click.Context, parameter: click.Parameter, text: str) -> StartFrom:
    if text.lower() == "earliest":
        return "earliest"
    if text.lower() == "latest":
        return "latest"
    from stream.posts.times import TimeReader

    try:
        return TimeReader().one(text)
    except ValueError as error:
        raise click.BadParameter(f"give earliest, latest or a time; {error}") from None


@click.command("worker")
@model_option
@connection_options
@topic_options
@option("--create-topics/--no-create-topics", default=True, help="Create the topics that are missing.")
@option(
    "--start-from",
    default="earliest",
    metavar="earliest|latest|TIME",
    callback=_start_from,
    help="Where a new --app-id starts reading. TIME is a Kafka timestamp, in UTC unless it has an offset.",
)
@option("--output-key", type=click.Choice(OUTPUT_KEYS), help="Re-key annotations by this field. [default: keep keys]")
@area_option
@linking_options
@resolution_option
@option("--window", "window_ms", type=Duration(), default="24h", help="How much event time the counts cover.")
@option("--recluster-every", "recluster_every_ms", type=Duration(), default="60s", help="Time between estimates.")
@partial(tagging_options, renamed=_TAG_FLAGS)
@serving_options
@option(
    "--session-timeout",
    "session_timeout_ms",
    type=Duration(),
    default="10s",
    help="How long a silent worker keeps its partitions.",
)
@option(
    "--stall-timeout",
    "stall_timeout_ms",
    type=Duration(),
    default="3m",
    help="Exit after this long with no progress; /healthz fails after half of it.",
)
@option("--data-dir", type=click.Path(file_okay=False, path_type=Path), help="Faust's folder. All state is in Kafka.")
@option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    default="info",
    help="debug adds Faust's and aiokafka's own messages.",
)
def command(
    link_options: LinkOptions, tag_settings: TagSettings, web_settings: WebSettings, log_level: str, **settings: Any
) -> None:
    """Annotate and count a live Kafka feed. Start more workers to share its partitions.

    Every option is also a variable: --app-id is GEOCHIRP_APP_ID.
    """
    for number in (signal.SIGTERM, signal.SIGINT):  # until the worker has something to finish
        signal.signal(number, lambda *_: sys.exit())
    from stream.worker.run import run_worker

    _log_to_stderr(log_level.upper())
    run_worker(WorkerSettings(link=link_options, tags=tag_settings, web=web_settings, **settings))


def _log_to_stderr(level: str) -> None:
    """The Kafka libraries log every retry, often with a traceback, so the worker speaks for them."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    logging.getLogger("stream").setLevel(level)
    for library in ("aiokafka", "faust", "mode", "asyncio", "stream.worker.internals"):
        logging.getLogger(library).setLevel(logging.INFO if level == "DEBUG" else logging.CRITICAL + 1)
