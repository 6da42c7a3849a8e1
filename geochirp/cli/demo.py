"""`geochirp demo`."""

import signal
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from geochirp.cli.options import option
from geochirp.cli.reading import INPUT_FILE, reading_options
from stream.files.options import ReadOptions


@click.command("demo")
@click.option("--model", "model_dir", type=click.Path(path_type=Path), help="From `geochirp train`; needed with FILE.")
@click.option("--once", is_flag=True, help="Drain the feed at full speed, print a summary and exit.")
@click.option("--rate", type=click.FloatRange(0, min_open=True), default=60, help="Posts a second, without --once.")
@option("--port", type=click.IntRange(0, 65535), default=6066, help="Of the live map; a free one if it is taken.")
@click.option("--resolution", type=click.IntRange(0, 15), help="Of the cells. [default: 8; 9 for the simulated city]")
@click.option("--basemap", metavar="osm|URL", help="Raster tiles under the map, which your browser fetches.")
@reading_options
@click.argument("paths", metavar="[FILE]...", nargs=-1, type=INPUT_FILE)
def command(
    model_dir: Path | None,
    once: bool,
    rate: float,
    port: int,
    resolution: int | None,
    basemap: str | None,
    read_options: ReadOptions,
    paths: tuple[Path, ...],
) -> None:
    """Run everything on an embedded broker, with a live map.

    Without FILE, this trains on a simulated city and replays its later days. Nothing is kept afterwards.
    """
    if paths and model_dir is None:
        raise click.UsageError("your own posts need --model; make one with `geochirp train --pois FILE --out DIR`")
    from geochirp.demo.feed import file_feed, simulated_feed
    from geochirp.demo.run import run_demo

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the worker is stopped too
    flags = [f"--resolution={(8 if paths else 9) if resolution is None else resolution}"]
    flags += [f"--basemap={basemap}"] if basemap else []
    with TemporaryDirectory(prefix="geochirp-") as scratch:
        if model_dir and paths:
            feed = file_feed(model_dir, paths, read_options)
        else:
            feed = simulated_feed(model_dir, Path(scratch), once)
        run_demo(feed, None if once else rate, port, flags, once)
