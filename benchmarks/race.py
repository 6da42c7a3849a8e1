"""One contender's run on Apache Kafka: what it cost, and what it wrote."""

import os
import subprocess
import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import orjson
import psutil
from confluent_kafka import TopicPartition

from stream.worker.kafka.tail import open_consumer, read_topic
from stream.worker.kafka.topics import Topics
from tests.support.kafka import RunningKafka, free_port
from tests.support.records import open_producer, read_all, topic_args
from tests.support.workers import wait_until

PEERS_PYTHON = Path(__file__).parents[1] / ".venv-peers" / "bin" / "python"
PARTITIONS = 4
SETTLE_S = 3  # past every contender's commit interval, so that its last state is written and paid for


@dataclass(frozen=True)
class Contender:
    name: str
    peer: tuple[str, ...] = ()  # a module of benchmarks.peers and its arguments; none for geochirp's worker
    share: float = 1  # of the posts; the slowest get fewer
    annotates: bool = True


class Track:
    """Fresh topics and state for one contender."""

    def __init__(self, kafka: RunningKafka, contender: Contender, model_dir: Path, scratch: Path) -> None:
        name = f"bench-{uuid.uuid4().hex[:8]}"
        names = [f"{name}.{topic}" for topic in ("in", "out", "dead", "estimates", "communities")]
        self.topics = Topics(name, *names, partitions=PARTITIONS)
        self._kafka, self._contender, self._model_dir, self._state = kafka, contender, model_dir, scratch / name
        self._state.mkdir()
        kafka.create_topics(self.topics)
        kafka.create_topic(f"{name}.uses", 1)

    @contextmanager
    def running(self, *worker_flags: str) -> Iterator[psutil.Process]:
        topics = self.topics
        if self._contender.peer:
            module, *arguments = self._contender.peer
            command = [str(PEERS_PYTHON), "-m", f"benchmarks.peers.{module}", *arguments]
        else:
            command = [sys.executable, "-m", "geochirp", "worker", f"--model={self._model_dir}", *topic_args(topics)]
            command += [
                f"--broker={self._kafka.address}",
                f"--port={free_port()}",
                "--log-level=warning",
                *worker_flags,
            ]
        wiring = {
            "BENCH_BROKER": self._kafka.address,
            "BENCH_NAME": topics.app_id,
            "BENCH_INPUT": topics.input,
            "BENCH_OUTPUT": topics.annotated,
            "BENCH_USES": f"{topics.app_id}.uses",
            "BENCH_MODEL": str(self._model_dir),
            "BENCH_STATE": str(self._state),
        }
        self._process = subprocess.Popen(command, env=os.environ | wiring)
        try:
            process = psutil.Process(self._process.pid)
            yield process
            self.resident_bytes = sum(member.memory_info().rss for member in _family(process))
        finally:
            if self._contender.peer:
                self._process.kill()
            else:
                self._process.terminate()
            self._process.wait()

    def feed(self, values: list[bytes], outputs: int) -> None:
        """Send these as fast as Kafka takes them, then wait until the output topic holds so many in all."""
        producer = open_producer(self._kafka.connection, linger_ms=50, queue_buffering_max_messages=len(values) + 1)
        for number, value in enumerate(values):
            producer.produce(self.topics.input, value, b"%d" % number)
        producer.flush()
        places = [TopicPartition(self.topics.annotated, number) for number in range(PARTITIONS)]
        with closing(open_consumer(self._kafka.connection)) as consumer:

            def done() -> bool:
                if self._process.poll() is not None:
                    raise RuntimeError(f"{self._contender.name} ended with status {self._process.returncode}")
                return sum(consumer.get_watermark_offsets(place, 30)[1] for place in places) >= outputs

            wait_until(done, timeout=900)
        time.sleep(SETTLE_S)

    def output(self) -> Counter[bytes | None]:
        batches = read_topic(self._kafka.connection, self.topics.annotated)
        return Counter(message.value() for batch in batches for message in batch)

    def uses_by_cell(self) -> Counter[str]:
        """As the contender's state holds them."""
        uses: Counter[str] = Counter()
        if self._contender.peer:
            for key, count in orjson.loads((self._state / "uses.json").read_bytes()).items():
                uses[key.split()[0]] += count
        else:
            latest = {
                message.key(): message.value() for message in read_all(self._kafka.connection, self.topics.estimates)
            }
            uses.update({record["cell"]: record["uses"] for record in map(orjson.loads, filter(None, latest.values()))})
        return +uses

    def clear(self) -> None:
        admin = self._kafka.admin()
        names = [name for name in admin.list_topics(timeout=30).topics if self.topics.app_id in name]
        for deletion in admin.delete_topics(names).values():
            deletion.result()


def cpu_seconds(process: psutil.Process) -> float:
    """Of the process and all that it started."""
    return sum(sum(member.cpu_times()[:4]) for member in _family(process))


def _family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]
