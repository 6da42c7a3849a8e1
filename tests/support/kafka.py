"""Apache Kafka in KRaft mode, on loopback. Needs Java 17, and Maven for the first run.

`python -m tests.support.kafka` runs one broker on port 9092 until it is interrupted.
"""

import fcntl
import hashlib
import os
import signal
import socket
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import click
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from stream.worker.kafka.admin import Cluster, ensure_topics
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.topics import TopicSpec

POM = Path(__file__).with_name("kafka-pom.xml")
CACHE = Path(__file__).parents[2] / ".cache"
CLUSTER_ID = "Z2VvY2hpcnAtbG9jYWwtMQ"
# A short-lived JVM on a small machine spends most of its CPU in the optimising compiler and the parallel collector.
JVM = [
    "-Xms64m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
]  # fmt: skip
SETTINGS = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.num.partitions": 1,
    "num.network.threads": 1,
    "num.io.threads": 2,
    "background.threads": 2,
    "log.cleaner.dedupe.buffer.size": 8 * 2**20,
    "log.cleaner.backoff.ms": 1000,
    "log.index.size.max.bytes": 2**20,
    "log.initial.task.delay.ms": 1000,
    "log.retention.check.interval.ms": 2000,
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@cache
def jars():
    folder = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}"
    CACHE.mkdir(exist_ok=True)
    with (CACHE / "kafka.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
            subprocess.run(["mvn", "-q", "-B", "-f", POM, goal, f"-DoutputDirectory={partial}"], check=True)
            partial.rename(folder)
    return folder


def java(main_class, *arguments):
    """The command line of one of Kafka's programs."""
    return ["java", *JVM, "-cp", f"{jars()}/*", main_class, *map(str, arguments)]


class RunningKafka:
    """What tests need of any Apache Kafka, whoever started it."""

    def __init__(self, address):
        self.address = address
        self.connection = Connection(address)

    def admin(self):
        return AdminClient(self.connection.librdkafka_settings())

    def create_topic(self, name, partitions, config=None):
        Cluster(self.connection).ensure(TopicSpec(name, partitions, config or {}, ()))

    def create_topics(self, topics):
        ensure_topics(self.connection, topics)


class ApacheKafka(RunningKafka):
    """Brokers 0, 1, … are each a controller too. `listeners` adds {name: security protocol} to a lone broker."""

    def __init__(self, directory, brokers=1, port=None, listeners=None, settings=None):
        self.directory = Path(directory)
        self.nodes = range(brokers)
        self._protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"} | (listeners or {})
        self.settings = settings or {}
        self._addresses = [{name: f"127.0.0.1:{free_port()}" for name in self._protocols} for _ in self.nodes]
        if port:
            self._addresses[0]["PLAINTEXT"] = f"127.0.0.1:{port}"
        self.processes = {}
        super().__init__(self.listener("PLAINTEXT"))

    def listener(self, name):
        return ",".join(addresses[name] for addresses in self._addresses)

    def __enter__(self):
        try:
            for formatting in [self._format(node) for node in self.nodes]:
                assert formatting.wait() == 0, f"could not format Kafka's storage in {self.directory}"
            self.start(*self.nodes)
            self.wait_until_up()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.kill(*self.processes)

    def start(self, *nodes):
        for node in nodes:
            self.processes[node] = self._run(node, java("kafka.Kafka", self._properties(node)))

    def kill(self, *nodes):
        for node in nodes:
            self.processes[node].kill()
        for node in nodes:
            self.processes.pop(node).wait()

    def wait_until_up(self, timeout_s=240):
        admin, deadline = self.admin(), time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            for node, process in self.processes.items():
                assert process.poll() is None, f"Kafka stopped: {self._log(node).read_text()[-2000:]}"
            try:
                if admin.list_topics(timeout=1).brokers.keys() >= self.processes.keys():
                    return
            except KafkaException:
                continue
            time.sleep(0.2)
        raise TimeoutError(f"Kafka did not start; its logs are in {self.directory}")

    def _properties(self, node):
        return self.directory / f"broker-{node}.properties"

    def _log(self, node):
        return self.directory / f"broker-{node}.log"

    def _run(self, node, command):
        with self._log(node).open("a") as log:
            return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def _format(self, node):
        replicas = min(3, len(self.nodes))
        settings = SETTINGS | {
            "node.id": node,
            "log.dirs": self.directory / f"data-{node}",
            "listeners": ",".join(f"{name}://{address}" for name, address in self._addresses[node].items()),
            "listener.security.protocol.map": ",".join(map(":".join, self._protocols.items())),
            "controller.quorum.voters": ",".join(f"{n}@{self._addresses[n]['CONTROLLER']}" for n in self.nodes),
            "offsets.topic.replication.factor": replicas,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": min(2, replicas),
            "min.insync.replicas": min(2, replicas),
        }
        self.directory.mkdir(parents=True, exist_ok=True)
        lines = [f"{name}={value}\n" for name, value in (settings | self.settings).items()]
        self._properties(node).write_text("".join(lines))
        arguments = ["format", "--ignore-formatted", "--cluster-id", CLUSTER_ID, "--config", self._properties(node)]
        return self._run(node, java("kafka.tools.StorageTool", *arguments))


@click.command()
@click.option("--port", default=9092, show_default=True)
@click.option("--data-dir", default=os.path.relpath(CACHE / "kafka-data"), show_default=True)
def main(port, data_dir):
    """Run one Apache Kafka broker on loopback until interrupted. Its data is kept between runs."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ApacheKafka(Path(data_dir).absolute(), port=port) as kafka:
        click.echo(f"Apache Kafka is ready on {kafka.address}; Ctrl-C stops it.", err=True)
        sys.exit(kafka.processes[0].wait())


if __name__ == "__main__":
    main()
