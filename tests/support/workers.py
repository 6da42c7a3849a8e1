"""Real worker processes. Run as a module, this is `geochirp` with the one change that the embedded broker needs."""

import asyncio
import os
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import closing
from pathlib import Path

import numpy as np
from confluent_kafka import TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from stream.link.store import open_version, publish
from stream.worker.kafka.admin import Cluster
from stream.worker.kafka.embedded import EmbeddedBroker
from stream.worker.kafka.tail import open_consumer
from tests.support.kafka import free_port
from tests.support.records import topic_args

ROOT = Path(__file__).parents[2]
PATIENCE_S = 180  # kernels may have to be compiled first


def wait_until(condition, timeout=PATIENCE_S, every=0.2):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s in vain"
        time.sleep(every)
    return value


def wait_drained(connection, topics, timeout=PATIENCE_S, workers=()):
    """Until the group has committed the whole input. Fails at once if one of `workers` ends."""
    places = [TopicPartition(topics.input, at) for at in range(Cluster(connection).require(topics.input).partitions)]
    with closing(open_consumer(connection, topics.app_id)) as consumer:
        ends = [consumer.get_watermark_offsets(place, 15)[1] for place in places]

        def drained():
            for worker in workers:
                worker.check_running()
            return all(max(at.offset, 0) >= end for at, end in zip(consumer.committed(places, 30), ends, strict=True))

        wait_until(drained, timeout)


def republish(model_dir):
    """Publishes a new version that links exactly as the current one does."""
    stored = open_version(model_dir)
    note = np.frombuffer(stored.version.encode(), np.uint8)
    return publish(model_dir, stored.arrays | {"note": note}, stored.details)


class WorkerProcess:
    """Starts on entering a `with` block, without waiting to be ready. Later arguments override the earlier ones."""

    def __init__(self, broker, topics, model_dir, directory, *args, env=None, module=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        Path(directory).mkdir(parents=True, exist_ok=True)
        self.log_path = Path(directory) / f"worker-{self.port}.log"
        self.args = [f"--model={model_dir}", f"--broker={broker.address}", f"--port={self.port}", *topic_args(topics)]
        embedded = isinstance(broker, EmbeddedBroker)
        if embedded:  # its every rebalance lasts about as long as the session timeout
            self.args.append("--session-timeout=4s")
        self.args += map(str, args)
        self.module = module or ("tests.support.workers" if embedded else "geochirp")
        self.env = env or {}
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, kind, *_):
        self.kill()
        if kind:
            print(f"--- {self.log_path}\n{self.log()[-6000:]}")

    def start(self):
        with self.log_path.open("ab") as log:
            command = [sys.executable, "-m", self.module, "worker", *self.args]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=ROOT, env=os.environ | self.env)
        return self

    def wait_ready(self, timeout=PATIENCE_S):
        wait_until(lambda: self.check_running() and self.get("/readyz")[0] == 200, timeout)
        return self

    def check_running(self):
        assert self.process.poll() is None, f"the worker ended with {self.process.returncode}:\n{self.log()}"
        return True

    def stop(self, timeout=40):
        """SIGTERM; gives the exit status."""
        self.process.terminate()
        return self.process.wait(timeout)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return self.log_path.read_text()

    def get(self, path):
        """The status and the text, or (None, "") while nothing answers."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(self.url + path, timeout=20) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def delay_assignments():
    """The embedded broker rejects a follower's SyncGroup that arrives after the leader's."""
    from aiokafka.consumer.group_coordinator import GroupCoordinator

    assign = GroupCoordinator._perform_assignment

    async def assign_late(coordinator, response):
        await asyncio.sleep(0.5 if len(response.members) > 1 else 0)
        return await assign(coordinator, response)

    GroupCoordinator._perform_assignment = assign_late


if __name__ == "__main__":
    from geochirp.cli.main import main

    delay_assignments()
    main()
