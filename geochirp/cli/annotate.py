"""`geochirp annotate`."""

import sys
from pathlib import Path

import click

from geochirp.cli.linking import linking_options
from geochirp.cli.options import area_option, model_option, resolution_option
from geochirp.cli.reading import finish, output_options, posts_argument, reading_options
from stream.files.options import ReadOptions
from stream.link.links import LinkOptions
from stream.tally import Tally


@click.command("annotate")
@model_option
@linking_options
@area_option
@resolution_option
@click.option("--keep-filtered", is_flag=True, help="Keep a row for every input, with the reason if it was not used.")
@output_options
@reading_options
@posts_argument
def command(
    model_dir: Path,
    link_options: LinkOptions,
    area_path: Path | None,
    resolution: int,
    keep_filtered: bool,
    output_path: Path | None,
    output_format: str | None,
    read_options: ReadOptions,
    paths: tuple[Path, ...],
) -> None:
    """Link posts from files to places, as a worker would."""
    from geochirp.annotating import annotate_chunks, schema_for
    from geochirp.output import open_writer
    from stream.geo.area import Area
    from stream.link.annotator import Annotator
    from stream.link.model import load_model
    from stream.memory import tune_for_batches
    from stream.posts.read import read_decoded

    # A scoring thread needs the GIL for a moment between kernels, and by default would wait 5 ms for it each time.
    sys.setswitchinterval(0.0002)
    tune_for_batches()
    area = Area.from_geojson(area_path) if area_path else None
    annotator = Annotator(load_model(model_dir), link_options, area, resolution)
    tally, linked = Tally(), 0
    with open_writer(output_path, output_format, schema_for(link_options.explain, keep_filtered)) as writer:
        for chunk in annotate_chunks(annotator, read_decoded(paths, read_options, tally), keep_filtered):
            writer.write_lines(chunk.lines)
            linked += chunk.linked
            for reason, count in chunk.filtered.items():
                tally.filter(reason, count)
        finish(tally, annotator.area)
    click.echo(f"Linked {linked:,} to a place with model {annotator.model.version}.", err=True)
