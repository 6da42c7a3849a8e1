"""`geochirp train`."""

from pathlib import Path

import click

from geochirp.cli.connecting import security_options
from geochirp.cli.reading import INPUT_FILE, reading_options
from stream.files.options import ReadOptions
from stream.worker.kafka.connection import Connection


@click.command("train")
@click.option("--pois", type=INPUT_FILE, required=True, help="The catalogue of places. It is enough on its own.")
@click.option(
    "--posts", multiple=True, metavar="FILE|kafka://HOST:PORT/TOPIC", help="Earlier posts, with or without poi_id."
)
@click.option("--tips", type=INPUT_FILE, help="Texts about places: rows of poi_id and text.")
@click.option("--validation", type=INPUT_FILE, help="Posts with true labels, as poi_id or in --labels.")
@click.option("--labels", type=INPUT_FILE, help="Rows of id and poi_ids for some of the validation posts.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="The model directory.")
@click.option("--force", is_flag=True, help="Publish even if clearly worse on --validation than the current version.")
@click.option("--seed", type=click.IntRange(min=0), default=0)
@click.option("--regions", type=click.IntRange(1, 256), default=30, help="The sBM's latent regions.")
@click.option("--dummy-places", type=click.IntRange(min=1), default=10_000, help="The most that the sBM may use.")
@reading_options
@security_options
def command(
    pois: Path,
    posts: tuple[str, ...],
    tips: Path | None,
    validation: Path | None,
    labels: Path | None,
    out: Path,
    force: bool,
    seed: int,
    regions: int,
    dummy_places: int,
    read_options: ReadOptions,
    connection: Connection,
) -> None:
    """Train a model and publish it as a new version.

    Running workers switch to it. If training fails, the current version stays. --since and --until apply to --posts.
    """
    if labels and not validation:
        raise click.UsageError("--labels needs --validation, the posts that they label")
    from geochirp.training import Sources, read_sources, train_and_publish
    from offline.sbm.settings import SbmSettings
    from offline.train import TrainSettings

    inputs = read_sources(Sources(pois, posts, tips, validation, labels), read_options, connection)
    settings = TrainSettings(seed, SbmSettings(regions=regions, max_dummies=dummy_places))
    train_and_publish(inputs, settings, out, force)
