"""How training grows with posts, and how a worker copes with a larger catalogue, on simulated data."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.commands import measure
from benchmarks.frameworks import WORKER, Course, race
from benchmarks.race import Track
from benchmarks.workload import as_flat, load
from offline.report import text_table
from tests.support.kafka import ApacheKafka


def trained_city(folder: Path, places: int, posts: int) -> list[str]:
    """Leaves the city's files and its model in `folder`."""
    measure("simulate", "--out", folder, "--places", places, "--posts", posts, "--users", posts // 10)
    files = "--pois", folder / "pois.csv", "--tips", folder / "tips.csv", "--posts", folder / "posts.jsonl"
    wall, _, peak = measure("train", *files, "--out", folder / "model")
    size = sum(file.stat().st_size for file in (folder / "model").rglob("*.npy"))
    return [f"{places:,}", f"{posts:,}", f"{wall:.1f}", f"{peak:,.0f}", f"{size / 2**20:,.0f}"]


@click.group(help=__doc__)
def main() -> None:
    pass


_HEADER = ["Places", "Posts", "Training seconds", "Training MiB", "Model MiB"]


@main.command()
@click.argument("counts", type=int, nargs=-1, required=True)
def posts(counts: tuple[int, ...]) -> None:
    """Train on each of these numbers of posts, with 78,000 places."""
    with TemporaryDirectory() as folder:
        click.echo(text_table(_HEADER, [trained_city(Path(folder) / str(count), 78_000, count) for count in counts]))


@main.command()
@click.argument("counts", type=int, nargs=-1, required=True)
def places(counts: tuple[int, ...]) -> None:
    """Train on catalogues of these sizes, and run a worker on each."""
    rows = []
    with TemporaryDirectory() as folder, ApacheKafka(Path(folder) / "kafka") as kafka:
        for count in counts:
            city = Path(folder) / str(count)
            rows.append(trained_city(city, count, 200_000))
            model_dir, feed = load(city, (city / "posts.jsonl",), city / "model", 200_000)
            track = Track(kafka, WORKER, model_dir, city)
            rate = race(track, WORKER, Course(as_flat(feed), model_dir), check=False)
            rows[-1] += [f"{rate:,.0f}", f"{track.resident_bytes / 2**20:,.0f}"]
    click.echo(text_table([*_HEADER, "Worker posts per CPU-second", "Worker MiB"], rows))


if __name__ == "__main__":
    main()
