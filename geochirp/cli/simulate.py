"""`geochirp simulate`."""

from pathlib import Path
from typing import Any

import click


@click.command("simulate")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="A folder for the files.")
@click.option("--seed", type=click.IntRange(min=0), default=1)
@click.option("--places", type=click.IntRange(min=1), default=6000, help="Past 80,000 they spread over several towns.")
@click.option("--users", type=click.IntRange(min=1), default=2500)
@click.option("--posts", type=click.IntRange(min=0), default=60_000)
@click.option(
    "--days", type=click.FloatRange(0, 36_500, min_open=True), default=7, help="The time that the posts span."
)
@click.option("--lat", type=click.FloatRange(-85, 85), default=45.0, help="Of the city's centre.")
@click.option("--lon", type=click.FloatRange(-180, 180), default=5.0, help="Of the city's centre.")
def command(out: Path, **settings: Any) -> None:
    """Write a simulated city: places, tips, posts and true labels."""
    from offline.simulator import CitySettings, simulate

    city = simulate(CitySettings(**settings))
    city.write(out)
    click.echo(
        f"Simulated {len(city.catalogue):,} places, {len(city.tips[1]):,} tips and {len(city.posts):,} posts: "
        f"pois.csv, tips.csv, posts.jsonl and labels.csv in {out}",
        err=True,
    )
