"""What the demo replays, and the model that it links with."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

from geochirp.cli.reading import finish
from offline.simulator import CitySettings, simulate
from offline.simulator.outings import DAY_MS
from offline.train import train
from stream.files.options import ReadOptions
from stream.link.model import load_model
from stream.link.store import publish
from stream.posts.batch import PostBatch
from stream.posts.read import read_posts
from stream.tally import Tally

_POSTS_A_DAY = 20_000
_TRAINING_DAYS = 2
_BACKLOG_DAYS = 2  # a window, and the one before it that rising tags are compared with
_LIVE_DAYS = 6


@dataclass(frozen=True)
class Feed:
    model_dir: Path
    backlog: list[PostBatch]  # sent at once, so that the map starts full
    live: Iterable[PostBatch]


def simulated_feed(model_dir: Path | None, scratch: Path, once: bool) -> Feed:
    """The city's first days train the model, without their labels; the later ones are replayed."""
    days = _TRAINING_DAYS + _BACKLOG_DAYS + (0 if once else _LIVE_DAYS)
    settings = CitySettings(posts=days * _POSTS_A_DAY, days=days)
    click.echo(f"Simulating a city of {settings.places:,} places.", err=True)
    city = simulate(settings)
    period = np.digitize((city.posts.time_ms - settings.start_ms) // DAY_MS, np.cumsum([_TRAINING_DAYS, _BACKLOG_DAYS]))
    history, backlog, live = (city.posts.where(period == number) for number in range(3))
    if model_dir is None:
        click.echo(f"Training on {len(history):,} posts. The first run also compiles the kernels.", err=True)
        trained = train(city.catalogue, history, city.tips)
        model_dir = scratch / "model"
        publish(model_dir, trained.arrays, trained.details)
    return Feed(model_dir, [backlog], [live] if len(live) else [])


def file_feed(model_dir: Path, paths: Iterable[Path], options: ReadOptions) -> Feed:
    area = load_model(model_dir).area

    def batches() -> Iterator[PostBatch]:
        """Sorting reads all before any is sent, so the summary, or the reason why none is usable, comes first."""
        tally = Tally()
        for batch in read_posts(paths, options, tally):
            tally.filter("outside_area", int((~area.contains(batch.lat, batch.lon)).sum()))
            yield batch
        finish(tally, area)

    return Feed(model_dir, [], batches())
