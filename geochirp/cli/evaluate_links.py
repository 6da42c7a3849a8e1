"""`geochirp evaluate links`."""

from pathlib import Path

import click

from geochirp.cli.reading import INPUT_FILE, finish, reading_options
from offline.evaluate_links.names import METHODS
from stream.errors import GeochirpError
from stream.files.options import ReadOptions
from stream.tally import Tally


@click.command("links")
@click.option("--pois", type=INPUT_FILE, required=True, help="The catalogue of places.")
@click.option("--posts", type=INPUT_FILE, required=True, multiple=True, help="Posts to train on; may be repeated.")
@click.option("--tips", type=INPUT_FILE, help="Reviews or tips about the places.")
@click.option("--validation", type=INPUT_FILE, help="Posts to tune and score on.  [default: 40% of --posts]")
@click.option("--labels", type=INPUT_FILE, help="Their right places, by post id.  [default: their poi_id column]")
@click.option("--split", type=click.Choice(["user", "time"]), default="user", help="What parts tuning from scoring.")
@click.option(
    "--method",
    "methods",
    type=click.Choice(METHODS, case_sensitive=False),
    multiple=True,
    help="Run only this method; may be repeated.  [default: all]",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the split, the fits and the bootstrap.")
@click.option(
    "--report",
    "report_path",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    default="links-report.html",
    help="Where to write the HTML report.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON record for each method in place of the table.")
@reading_options
def command(
    pois: Path,
    posts: tuple[Path, ...],
    tips: Path | None,
    validation: Path | None,
    labels: Path | None,
    split: str,
    methods: tuple[str, ...],
    seed: int,
    report_path: Path,
    as_json: bool,
    read_options: ReadOptions,
) -> None:
    """Compare the default linker with every method in the sBM paper.

    Each is trained on --posts, tuned on one half of the labelled posts and scored on the other.
    --since and --until apply to --posts.
    """
    if not report_path.parent.is_dir():
        raise GeochirpError(f"--report: there is no directory {report_path.parent}")
    from dataclasses import replace

    import orjson

    from offline.evaluate_links import report
    from offline.evaluate_links.comparison import Comparison
    from offline.evaluate_links.experiment import set_up
    from offline.report import text_table, write_report
    from stream.places.read import read_catalogue, read_tips
    from stream.posts.batch import PostBatch
    from stream.posts.labels import read_labels
    from stream.posts.read import read_posts

    def read(paths: tuple[Path, ...], options: ReadOptions, tally: Tally) -> PostBatch:
        batch = PostBatch.concat(list(read_posts(paths, options, tally)))
        finish(tally)
        return batch

    tally = Tally()
    catalogue = read_catalogue(pois, read_options, tally)
    experiment = set_up(
        catalogue,
        read_tips(tips, catalogue, read_options, tally) if tips else None,
        read(posts, read_options, tally),
        read((validation,), replace(read_options, since_ms=None, until_ms=None), Tally()) if validation else None,
        read_labels(labels, read_options) if labels else None,
        split,
        seed,
    )
    comparison = Comparison(experiment)
    chosen = [name for name in METHODS if name in methods or not methods]
    for number, name in enumerate(chosen, 1):
        click.echo(f"[{number}/{len(chosen)}] {name}", err=True)
        comparison.run(name)

    if as_json:
        click.echo(b"\n".join(map(orjson.dumps, report.records(comparison))))
    else:
        click.echo(text_table(report.HEADER, report.rows(comparison)))
    write_report(report_path, "Linking posts to places", report.blocks(comparison))
    click.echo("\n".join([*report.notes(comparison), f"Wrote {report_path}"]), err=True)
