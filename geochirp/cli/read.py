"""`geochirp read`."""

from pathlib import Path

import click

from geochirp.cli.reading import finish, output_options, posts_argument, reading_options
from stream.files.options import ReadOptions
from stream.tally import Tally


@click.command("read")
@posts_argument
@reading_options
@output_options
def command(
    paths: tuple[Path, ...], read_options: ReadOptions, output_path: Path | None, output_format: str | None
) -> None:
    """Print posts as geochirp understood them.

    FILE is JSON in any of Twitter's formats or flat, CSV, TSV, Parquet or GeoJSON, compressed or not.
    - is standard input.
    """
    from geochirp.output import POST_SCHEMA, open_writer
    from stream.posts.flat import flat_records
    from stream.posts.read import read_posts

    tally = Tally()
    with open_writer(output_path, output_format, {**POST_SCHEMA, "place_name": str, "extent_m": float}) as writer:
        for posts in read_posts(paths, read_options, tally):
            records = flat_records(posts)
            for record, hashtags in zip(records, posts.hashtags, strict=True):
                record["source"] = record.pop("source", None)
                record["location"] = "place" if "extent_m" in record else "point"
                record["extra"] = record.pop("extra", {})
                record["hashtags"] = hashtags
            writer.write(records)
        finish(tally)
