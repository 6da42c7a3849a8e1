"""How training grows with posts and places, and how a worker copes with a large catalogue, on simulated data."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.commands import measure
from benchmarks.frameworks import WORKER, Course, race
from benchmarks.race import Track
from benchmarks.workload import as_flat, load
from tests.support.kafka import ApacheKafka


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("city", type=click.Path(path_type=Path))
@click.option("--places", default=78_000, show_default=True)
@click.option("--posts", default=200_000, show_default=True)
def train(city: Path, places: int, posts: int) -> None:
    """Simulate a city into the folder CITY, and time the training of CITY/model."""
    measure("simulate", "--out", city, "--places", places, "--posts", posts, "--users", posts // 10)
    files = "--pois", city / "pois.csv", "--tips", city / "tips.csv", "--posts", city / "posts.jsonl"
    wall, cpu, peak = measure("train", *files, "--out", city / "model")
    size = sum(file.stat().st_size for file in (city / "model").rglob("*.npy")) / 2**20
    click.echo(
        f"{places:,} places, {posts:,} posts: {wall:.1f} s, {cpu:.1f} CPU s, {peak:,.0f} MiB; model {size:,.0f} MiB"
    )


@main.command()
@click.argument("cities", type=click.Path(exists=True, path_type=Path), nargs=-1, required=True)
def worker(cities: tuple[Path, ...]) -> None:
    """Run a worker on the posts and model of each folder that `train` made."""
    with TemporaryDirectory() as folder, ApacheKafka(Path(folder) / "kafka") as kafka:
        for city in cities:
            model_dir, posts = load(Path(folder), (city / "posts.jsonl",), city / "model", 200_000)
            track = Track(kafka, WORKER, model_dir, Path(folder))
            rate = race(track, WORKER, Course(as_flat(posts), model_dir), check=False)
            click.echo(f"{city}: {rate:,.0f} posts per CPU-second, {track.resident_bytes / 2**20:,.0f} MiB resident")


if __name__ == "__main__":
    main()
