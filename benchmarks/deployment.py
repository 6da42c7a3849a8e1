"""A small simulated city, its model and an Apache Kafka, for the benchmarks that watch whole workers."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from offline.simulator import City, CitySettings, simulate
from stream.worker.kafka.topics import Topics
from tests.support.brokers import unique_topics
from tests.support.cli import run
from tests.support.kafka import ApacheKafka, RunningKafka
from tests.support.workers import WorkerProcess


@dataclass(frozen=True)
class Deployment:
    city: City
    kafka: RunningKafka
    folder: Path

    @property
    def model_dir(self) -> Path:
        return self.folder / "model"

    def topics(self, changelog_config: dict[str, str] | None = None) -> Topics:
        topics = unique_topics(Topics.partitions)
        if changelog_config:
            self.kafka.create_topic(topics.changelog, topics.partitions, changelog_config)
        self.kafka.create_topics(topics)
        return topics

    def worker(self, topics: Topics, *options: str) -> WorkerProcess:
        return WorkerProcess(self.kafka, topics, self.model_dir, self.folder, *options)


@contextmanager
def deployment(posts: int = 20_000) -> Iterator[Deployment]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        city = simulate(CitySettings(posts=posts, days=1))
        city.write(folder)
        files = [f"--pois={folder}/pois.csv", f"--tips={folder}/tips.csv", f"--posts={folder}/posts.jsonl"]
        run("train", *files, "--out", folder / "model")
        address = os.environ.get("GEOCHIRP_TEST_KAFKA")
        yield Deployment(
            city, RunningKafka(address) if address else stack.enter_context(ApacheKafka(folder / "kafka")), folder
        )


def megabytes(worker: WorkerProcess, peak: bool = False) -> str:
    """The resident memory of a worker, and of its estimator if it has one. Only Linux tells the peak."""
    process = psutil.Process(worker.process.pid)
    family = [process, *process.children()]
    sizes = [_peak_bytes(each.pid) if peak else each.memory_info().rss for each in family]
    return " + ".join(f"{size / 1e6:.0f}" for size in sizes) + " MB"


def _peak_bytes(pid: int) -> int:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024
