"""`geochirp evaluate tags`."""

from functools import partial
from pathlib import Path

import click

from geochirp.cli.options import area_option, resolution_option
from geochirp.cli.reading import finish, posts_argument, reading_options
from geochirp.cli.tagging import tagging_options
from stream.files.options import ReadOptions
from stream.tags.settings import TagSettings
from stream.tally import Tally


@click.command("tags")
@posts_argument
@resolution_option
@click.option("--min-uses", type=click.IntRange(1), default=20, help="Score cells with this many later tag uses.")
@click.option(
    "--min-tags", type=click.IntRange(1), default=1, help="Score cells with this many later tags. The paper used 500."
)
@click.option(
    "--report",
    "report_path",
    type=click.Path(dir_okay=False, path_type=Path),
    default="tags-report.html",
    help="Where to write the HTML report.",
)
@area_option
@partial(tagging_options, without=("method", "rank", "top"))
@reading_options
def command(
    paths: tuple[Path, ...],
    resolution: int,
    min_uses: int,
    min_tags: int,
    report_path: Path,
    area_path: Path | None,
    tag_settings: TagSettings,
    read_options: ReadOptions,
) -> None:
    """Score every hashtag estimator and distance: estimate from the first half of the posts, and test on the second."""
    if not report_path.parent.is_dir():
        raise click.BadParameter(f"there is no directory {report_path.parent}", param_hint="--report")
    from offline.evaluate_tags.comparison import compare
    from offline.evaluate_tags.report import summary, write_tag_report
    from offline.evaluate_tags.split import Split
    from stream.geo.area import Area
    from stream.posts.read import read_posts
    from stream.tags.files import read_whole

    tally = Tally()
    area = Area.from_geojson(area_path) if area_path else None
    window = read_whole(read_posts(paths, read_options, tally), resolution, tally, area)
    finish(tally, area)
    comparison = compare(Split.of(window, min_uses, min_tags), tag_settings)
    click.echo(summary(comparison))
    write_tag_report(report_path, comparison)
    click.echo(f"report: {report_path}", err=True)
