"""`geochirp tags`."""

from pathlib import Path

import click

from geochirp.cli.options import Duration, area_option, resolution_option
from geochirp.cli.reading import finish, output_options, posts_argument, reading_options
from geochirp.cli.tagging import tagging_options
from stream.files.options import ReadOptions
from stream.tags.settings import TagSettings
from stream.tally import Tally


@click.command("tags")
@posts_argument
@resolution_option
@click.option(
    "--window", "window_ms", type=Duration(), help="Use the last window of this length.  [default: all posts]"
)
@click.option("--every", "every_ms", type=Duration(), help="Give a series of windows, one ending this often.")
@click.option(
    "--by", type=click.Choice(["cell", "community"]), default="cell", help="Give a record for each cell or community."
)
@area_option
@tagging_options
@reading_options
@output_options
def command(
    paths: tuple[Path, ...],
    resolution: int,
    window_ms: int | None,
    every_ms: int | None,
    by: str,
    area_path: Path | None,
    tag_settings: TagSettings,
    read_options: ReadOptions,
    output_path: Path | None,
    output_format: str | None,
) -> None:
    """Estimate what each part of the map is talking about. Needs no broker and no model."""
    from geochirp.tag_output import open_tag_writer
    from stream.geo.area import Area
    from stream.posts.read import read_posts
    from stream.tags.files import estimate_posts

    tally = Tally()
    area = Area.from_geojson(area_path) if area_path else None
    posts = read_posts(paths, read_options, tally)
    with open_tag_writer(output_path, output_format, by, tag_settings.rank) as write:
        for estimates in estimate_posts(posts, resolution, tag_settings, window_ms, every_ms, tally, area):
            write(estimates)
        finish(tally, area)
