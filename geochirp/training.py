"""What `geochirp train` does around the training itself: read, report, compare and publish."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from rich.console import Console
from rich.progress import Progress as ProgressBar

from offline.link.validation import Validation, score
from offline.sbm.corpus import Tips
from offline.train import Progress, TrainSettings, train
from stream.errors import GeochirpError
from stream.files.options import ReadOptions
from stream.geo.area import Area
from stream.link.annotator import linkable
from stream.link.links import MAX_VENUE_EXTENT_M
from stream.link.store import StoredModel, open_version, publish
from stream.places.catalogue import Catalogue
from stream.places.read import read_catalogue, read_tips
from stream.posts.batch import PostBatch
from stream.posts.labels import read_labels
from stream.posts.read import read_posts
from stream.tally import Tally
from stream.worker.kafka.connection import SCHEME, Connection


class Sources(NamedTuple):
    pois: Path
    posts: Sequence[str]
    tips: Path | None
    validation: Path | None
    labels: Path | None


class Inputs(NamedTuple):
    catalogue: Catalogue
    posts: PostBatch
    tips: Tips | None
    validation: Validation | None


def read_sources(sources: Sources, options: ReadOptions, connection: Connection) -> Inputs:
    tally = Tally()
    catalogue = read_catalogue(sources.pois, options, tally)
    tips = read_tips(sources.tips, catalogue, options, tally) if sources.tips else None
    area = Area.around(catalogue.lat, catalogue.lon, catalogue.radius_m)
    posts = _linkable(PostBatch.concat(list(_history(sources.posts, options, connection, tally))), area, tally)
    unknown = np.array(["poi_id" in row and row["poi_id"] not in catalogue.row_of for row in posts.extras], bool)
    tally.filter("unknown_place", int(unknown.sum()))

    validation, validation_tally = None, tally.of("validation posts") if sources.validation else Tally()
    if sources.validation:
        batches = read_posts([sources.validation], replace(options, since_ms=None, until_ms=None), validation_tally)
        checked = PostBatch.concat(list(batches))
        usable = _linkable(checked, area, validation_tally)
        validation_tally.require_usable(area)
        # Posts outside the area are still scored, or a catalogue that has lost a district would look no worse.
        validation = _labelled(checked.where(checked.extent_m <= MAX_VENUE_EXTENT_M), sources, options, catalogue)
        validation_tally.filter("unlabelled", len(usable) - int(linkable(area, validation.posts)[0].sum()))
    click.echo(tally.summary(), err=True)
    if sources.posts:
        tally.require_usable(area)
    return Inputs(catalogue, posts.where(~unknown), tips, validation)


def train_and_publish(inputs: Inputs, settings: TrainSettings, directory: Path, force: bool) -> None:
    directory.mkdir(parents=True, exist_ok=True)  # if that is not allowed, say so before the long part
    with _progress_bar() as progress:
        arrays, details, _ = train(*inputs, settings, progress)
    if inputs.validation:
        new = score(arrays, inputs.validation)
        details["validation_f1"] = round(new.f1, 4)
        click.echo(f"F1 is {new.f1:.3f} on the validation posts, which also tuned the model.", err=True)
        if not force and (current := _current(directory)):
            old = score(current.arrays, inputs.validation)
            if new.is_clearly_worse_than(old):
                raise GeochirpError(
                    f"the new model is clearly worse than version {current.version}, which stays in use "
                    f"(F1 {new.f1:.3f} against {old.f1:.3f}); --force publishes it anyway"
                )
    version = publish(directory, arrays, details)
    click.echo(
        f"Published version {version} in {directory}: {details['places']:,} places, and {details['posts']:,} posts "
        f"of which {details['labelled_posts']:,} name theirs.",
        err=True,
    )


def _history(sources: Sequence[str], options: ReadOptions, connection: Connection, tally: Tally) -> Iterator[PostBatch]:
    yield from read_posts([source for source in sources if not source.startswith(SCHEME)], options, tally)
    for url in (source for source in sources if source.startswith(SCHEME)):
        from stream.worker.kafka.history import read_history

        yield from read_history(url, connection, options, tally)


def _linkable(posts: PostBatch, area: Area, tally: Tally) -> PostBatch:
    kept, reasons = linkable(area, posts)
    for reason, count in Counter(reasons).items():
        tally.filter(reason, count)
    return posts.where(kept)


def _labelled(posts: PostBatch, sources: Sources, options: ReadOptions, catalogue: Catalogue) -> Validation:
    """With no --labels, a post's `poi_id` is its label, and a post without one is about no place."""
    if sources.labels:
        labels = read_labels(sources.labels, options)
        posts = posts.where(np.array([post_id in labels for post_id in posts.ids], bool))
        place_ids = [labels[post_id].poi_ids for post_id in posts.ids]
    else:
        place_ids = [frozenset([row["poi_id"]] if "poi_id" in row else []) for row in posts.extras]
    if not any(place in catalogue.row_of for places in place_ids for place in places):
        cure = f"do the ids in {sources.labels} match?" if sources.labels else "add a poi_id column, or --labels"
        raise GeochirpError(f"{sources.validation}: no post is labelled with a place of the catalogue; {cure}")
    return Validation(posts, place_ids)


def _current(directory: Path) -> StoredModel | None:
    """None if there is none, or if it is too damaged to be worth keeping."""
    try:
        return open_version(directory)
    except GeochirpError:
        return None


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    """A bar on a terminal; in a log, a line for each stage."""
    console, stages = Console(stderr=True), set()
    with ProgressBar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Training", total=1)

        def report(stage: str, done: float) -> None:
            bar.update(task, description=stage, completed=done)
            if not console.is_terminal and stage not in stages and done < 1:
                click.echo(f"{stage}…", err=True)
            stages.add(stage)

        yield report
