"""The cost of reading each input format, and how `annotate` grows with its input: `python -m benchmarks.formats`."""

import gzip
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import orjson

from benchmarks.commands import measure
from benchmarks.workload import load, workload_options
from stream.files.options import ReadOptions
from stream.posts.decode import decode_records
from stream.posts.flat import flat_records
from stream.posts.hashtags import extract_hashtags
from stream.posts.read import read_posts
from stream.tally import Tally
from tests.support.formats import FORMATS, table

_FIELDS = ("id", "user_id", "created_at", "lat", "lon", "text", "source")
_TIMED_POSTS = 20_000
_KAFKA_BATCH = 1000


def show(name: str, count: int, work: Callable[..., Any], *args: Any) -> None:
    seconds = []
    for _ in range(3):
        start = time.process_time()
        work(*args)
        seconds.append(time.process_time() - start)
    print(f"{name:24}{min(seconds) / count * 1e6:6.1f} µs of CPU a post")


def read_file(path: Path, count: int) -> None:
    assert sum(map(len, read_posts([path], ReadOptions(), Tally()))) == count


def decode_batches(values: list[bytes]) -> None:
    for start in range(0, len(values), _KAFKA_BATCH):
        decode_records(values[start : start + _KAFKA_BATCH])


def time_formats(posts: list[dict[str, Any]], path: Path) -> None:
    for name, write in (FORMATS | {"csv.gz": lambda rows: gzip.compress(table(rows))}).items():
        path.write_bytes(write(posts))
        show(f"file, {name}", len(posts), read_file, path, len(posts))
    for name in ("flat", "v1"):
        values = FORMATS[name](posts).splitlines()
        show(f"topic, {name}, {sum(map(len, values)) // len(values)} B", len(posts), decode_batches, values)
    show("hashtags", len(posts), extract_hashtags, [post["text"] for post in posts])


def annotate(model_dir: Path, posts: list[dict[str, Any]], count: int, path: Path) -> tuple[float, float]:
    """Seconds and peak megabytes for `count` posts, each with an id of its own."""
    with path.open("wb") as file:
        file.writelines(orjson.dumps(posts[n % len(posts)] | {"id": str(10**17 + n)}) + b"\n" for n in range(count))
    seconds, _, peak = measure("annotate", "--model", model_dir, path)
    return seconds, peak


@click.command()
@workload_options
@click.option(
    "--scale", default=500_000, show_default=True, help="Annotate this many, then ten times as many; 0 skips."
)
def main(files: tuple[Path, ...], model_dir: Path | None, most: int, scale: int) -> None:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "posts")
        model_dir, batch = load(Path(directory), files, model_dir, most)
        posts = [
            {name: post.get(name) or "unknown" for name in _FIELDS} | {"id": str(10**17 + row)}
            for row, post in enumerate(flat_records(batch))
        ]
        time_formats(posts[:_TIMED_POSTS], path)
        if scale:
            annotate(model_dir, posts, 1000, path)  # compiles the kernels
            small, large = (annotate(model_dir, posts, count, path) for count in (scale, 10 * scale))
            for count, (seconds, megabytes) in ((scale, small), (10 * scale, large)):
                print(f"annotate {count:>11,} posts {seconds:7.1f} s {megabytes:6.0f} MiB")
            print(f"ratios: {large[0] / small[0]:.1f} in time, {large[1] / small[1]:.2f} in memory")


if __name__ == "__main__":
    main()
