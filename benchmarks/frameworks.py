"""The whole job on geochirp's worker and on its peers, in posts per CPU-second, on one Apache Kafka broker."""

import statistics
import time
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from benchmarks.race import Contender, Track, cpu_seconds
from benchmarks.workload import SHAPES, load, workload_options
from offline.report import text_table
from stream.geo.cells import cell_name
from stream.link.annotator import Annotator
from stream.link.model import load_model
from stream.memory import tune_for_batches
from stream.posts.decode import decode_records
from stream.worker.internals.faust import MAX_FETCH_RECORDS
from tests.support.kafka import ApacheKafka
from tests.support.workers import wait_until

WORKER = Contender("geochirp")
CONTENDERS = {
    "aiokafka": Contender("bare aiokafka (no work)", ("bare_aiokafka",), annotates=False),
    "bytewax": Contender("Bytewax", ("bytewax_flow",)),
    "quix-sink": Contender("Quix Streams, batching sink", ("quix", "sink")),
    "quix": Contender("Quix Streams, dataframe", ("quix", "records"), share=0.05),
    "faust": Contender("stock Faust", ("stock_faust",), share=0.2),
}
SCORER = Contender("decoder and scorer alone (no Kafka)")
WARM_UP = 2000


class Course:
    """One shape of record, and the right answer for it."""

    def __init__(self, values: list[bytes], model_dir: Path) -> None:
        self.values, self.model_dir = values, model_dir
        self._annotator = Annotator(load_model(model_dir))
        self.answer = cache(self._answer)

    def _answer(self, size: int) -> tuple[Counter[Any], Counter[str]]:
        annotated = self._annotator.annotate(decode_records(self.values[:size]).posts)
        uses: Counter[str] = Counter()
        for cell, tags in zip(annotated.posts.cells(8).tolist(), annotated.posts.hashtags, strict=True):
            uses[cell_name(cell)] += len(tags)
        return Counter(annotated.json_lines()), +uses

    def scorer_rate(self) -> float:
        """Posts per CPU-second of the part of the job that every contender shares."""
        before = time.process_time()
        for first in range(0, len(self.values), MAX_FETCH_RECORDS):
            self._annotator.annotate(decode_records(self.values[first : first + MAX_FETCH_RECORDS]).posts).json_lines()
        return len(self.values) / (time.process_time() - before)


def race(track: Track, contender: Contender, course: Course, check: bool) -> float:
    """Posts per CPU-second, once started and warm."""
    size = WARM_UP + int((len(course.values) - WARM_UP) * contender.share)
    warm, done = (course.answer(part)[0].total() if contender.annotates else part for part in (WARM_UP, size))
    lines, uses = course.answer(size)
    with track.running() as process:
        track.feed(course.values[:WARM_UP], warm)
        wait_until(lambda: not contender.annotates or track.uses_by_cell())
        before = cpu_seconds(process)
        track.feed(course.values[WARM_UP:size], done)
        spent = cpu_seconds(process) - before
        if check and contender.peer and contender.annotates:
            wait_until(lambda: track.uses_by_cell() == uses, timeout=30)
    if check and contender is WORKER:
        with track.running():  # a fresh worker estimates at once, from the changelog
            wait_until(lambda: track.uses_by_cell() == uses, timeout=120, every=1)
    if check and contender.annotates and track.output() != lines:
        raise click.ClickException(f"the output of {contender.name} differs from `geochirp annotate`")
    track.clear()
    return (size - WARM_UP) / spent


def spread(values: list[float], form: str) -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


@click.command(help=__doc__)
@workload_options
@click.option("--rounds", default=3, show_default=True, help="Outputs and counts are checked in the first.")
@click.option("--shape", "shapes", type=click.Choice(list(SHAPES)), multiple=True, default=list(SHAPES))
@click.option("--peer", "peers", type=click.Choice(list(CONTENDERS)), multiple=True, default=list(CONTENDERS))
def main(rounds: int, shapes: list[str], peers: list[str], **workload: Any) -> None:
    tune_for_batches()
    contenders = [WORKER, *(CONTENDERS[peer] for peer in peers)]
    with TemporaryDirectory() as folder, ApacheKafka(Path(folder) / "kafka") as kafka:
        model_dir, posts = load(Path(folder), **workload)
        for shape in shapes:
            course = Course(SHAPES[shape](posts), model_dir)
            rates: dict[Contender, list[float]] = defaultdict(list)
            for number in range(rounds):
                for contender in contenders:
                    track = Track(kafka, contender, model_dir, Path(folder))
                    rates[contender].append(race(track, contender, course, check=number == 0))
                    click.echo(f"{shape}, {contender.name}: {rates[contender][-1]:,.0f}", err=True)
                rates[SCORER].append(course.scorer_rate())
            rows = [
                [
                    contender.name,
                    spread(own, ",.0f"),
                    spread([a / b for a, b in zip(rates[WORKER], own, strict=True)], ".2f"),
                ]
                for contender, own in rates.items()
            ]
            size = statistics.mean(map(len, course.values))
            click.echo(f"\n{len(posts):,} {shape} records of {size:,.0f} bytes; median and range of {rounds} rounds")
            click.echo(text_table(["Contender", "Posts per CPU-second", "geochirp ÷ contender"], rows))


if __name__ == "__main__":
    main()
