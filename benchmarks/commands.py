"""Wall time and peak memory of each command that users run, with warm kernels, and of the Python API."""

import os
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
import pandas as pd
import psutil

import geochirp
from benchmarks.workload import load, workload_options
from offline.report import text_table
from offline.simulator.city import write_posts
from stream.posts.flat import flat_records
from stream.worker.kafka.topics import Topics
from tests.support.cli import GEOCHIRP
from tests.support.kafka import ApacheKafka
from tests.support.workers import WorkerProcess


def measure(*arguments: object) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MiB of one run of the command."""
    start, peak, before = time.perf_counter(), 0, sum(os.times()[2:4])
    command = [*GEOCHIRP, *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    # Sampled, because the peak that Linux reports for a child starts from the size of its parent.
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.005)
    if process.returncode:
        raise click.ClickException(f"this failed: geochirp {' '.join(command[len(GEOCHIRP) :])}")
    return time.perf_counter() - start, sum(os.times()[2:4]) - before, peak / 2**20


def row(name: str, posts: int, *arguments: object, runs: int = 3) -> list[str]:
    wall, cpu, peak = sorted(measure(*arguments) for _ in range(runs))[runs // 2]
    return [name, f"{wall:.2f}", f"{cpu:.2f}", f"{peak:,.0f}", f"{posts / wall:,.0f}" if posts > 1 else ""]


def api_row(name: str, model: geochirp.Model, posts: Any, calls: int) -> list[str]:
    model.annotate(posts[:1])
    start, before = time.perf_counter(), time.process_time()
    for _ in range(calls):
        model.annotate(posts)
    wall, cpu = (time.perf_counter() - start) / calls, (time.process_time() - before) / calls
    return [name, f"{wall:.4f}", f"{cpu:.4f}", "", f"{len(posts) / wall:,.0f}"]


def worker_row(name: str, kafka: ApacheKafka, model_dir: Path, scratch: Path, env: dict[str, str]) -> list[str]:
    start = time.perf_counter()
    with WorkerProcess(kafka, Topics(app_id=f"start-{len(env)}"), model_dir, scratch, env=env) as worker:
        process = psutil.Process(worker.wait_ready().process.pid)
        wall, cpu, rss = time.perf_counter() - start, sum(process.cpu_times()[:2]), process.memory_info().rss
        worker.stop()
    return [name, f"{wall:.2f}", f"{cpu:.2f}", f"{rss / 2**20:,.0f}", ""]


@click.command(help=__doc__)
@workload_options
def main(**workload: Any) -> None:
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        model_dir, posts = load(scratch, **workload)
        one, many, size = scratch / "one.jsonl", scratch / "many.jsonl", len(posts)
        write_posts(one, posts.take(np.arange(1)))
        write_posts(many, posts)
        annotate = "annotate", "--model", model_dir
        rows = [
            row("--help", 0, "--help", runs=5),
            row("annotate, one post", 1, *annotate, one, runs=5),
            row("annotate", size, *annotate, many),
            *(row(f"annotate, to {to}", size, *annotate, "--format", to, many, runs=1) for to in ("csv", "parquet")),
            row("read", size, "read", many, runs=1),
            row("tags, one post", 1, "tags", one),
            row("tags", size, "tags", many, runs=1),
        ]
        model, records = geochirp.load_model(model_dir), flat_records(posts)
        rows.append(api_row("Python, one dict", model, records[:1], 500))
        rows.append(api_row("Python, dicts", model, records, 1))
        rows.append(api_row("Python, DataFrame", model, pd.DataFrame(records), 1))
        with ApacheKafka(scratch / "kafka") as kafka:
            rows.append(worker_row("worker ready", kafka, model_dir, scratch, {}))
            cold = {"NUMBA_CACHE_DIR": str(scratch / "kernels")}
            rows.append(worker_row("worker ready, cold kernels", kafka, model_dir, scratch, cold))
            rows.append(row("produce", size, "produce", "--broker", kafka.address, many, runs=1))
    click.echo(f"{size:,} posts")
    click.echo(text_table(["Command", "Seconds", "CPU seconds", "Peak MiB", "Posts a second"], rows))


if __name__ == "__main__":
    main()
