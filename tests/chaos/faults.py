"""The faults. Each strikes, and returns once what it broke has been put back; `draw` is the seeded random source.

A fault calls `flow()` where posts ought to start moving again, and that wait is its recovery time.
"""

import shutil
import signal
import subprocess

import orjson
from confluent_kafka import ElectionType

from tests.support.kafka import java


def kill_worker(rig, draw, flow):
    """The others must take over unaided, so it comes back only afterwards."""
    worker = draw.choice(rig.workers)
    rig.kill(worker)
    if rig.workers:
        flow()
        rig.restart(worker)
    else:
        rig.restart(worker)
        flow()


def stop_worker(rig, draw, flow):
    worker = draw.choice(rig.workers)
    rig.stop(worker)
    rig.restart(worker)
    flow()


def freeze_worker(rig, draw, flow):
    _freeze(rig, draw.choice(rig.workers), draw, flow)


def freeze_leader(rig, draw, flow):
    """It wakes believing that it still leads."""
    _freeze(rig, rig.leader(), draw, flow)


def join_worker(rig, draw, flow):
    """A new worker joins, and an old one then leaves."""
    leaving = draw.choice(rig.workers)
    rig.add_worker()
    rig.wait_for_fair_shares()
    rig.stop(leaving)
    flow(from_now=True)


def kill_leader(rig, draw, flow):
    worker = rig.leader()
    rig.kill(worker)
    rig.restart(worker)
    flow()


def wipe_worker(rig, draw, flow):
    worker = draw.choice(rig.workers)
    rig.kill(worker)
    shutil.rmtree(worker.data_dir, ignore_errors=True)
    rig.restart(worker)
    flow()


def kill_broker(rig, draw, flow):
    node = draw.choice(rig.kafka.nodes)
    rig.kafka.kill(node)
    flow()
    rig.kafka.start(node)
    _wait_for_replicas(rig)


def move_partition_leaders(rig, draw, flow):
    """Every partition gets another leader, the group coordinator's included."""
    admin, turn = rig.kafka.admin(), draw.choice([1, 2])
    moves = []
    for topic, number, partition in _partitions(admin):
        first = partition.replicas.index(partition.leader) + turn
        moves.append({"topic": topic, "partition": number, "replicas": (partition.replicas * 3)[first : first + 3]})
    plan = rig.kafka.directory / "moves.json"
    plan.write_bytes(orjson.dumps({"version": 1, "partitions": moves}))
    arguments = ["--bootstrap-server", rig.kafka.address, "--reassignment-json-file", plan, "--execute"]
    tool = java("org.apache.kafka.tools.reassign.ReassignPartitionsCommand", *arguments)
    subprocess.run(tool, check=True, capture_output=True)
    wanted = {(move["topic"], move["partition"]): move["replicas"][0] for move in moves}

    def moved():
        admin.elect_leaders(ElectionType.PREFERRED, None).result()
        return {(topic, number): partition.leader for topic, number, partition in _partitions(admin)} == wanted

    rig.wait("partition leaders to move", moved)
    flow(from_now=True)


def cluster_outage(rig, draw, flow):
    rig.kafka.kill(*rig.kafka.nodes)
    rig.sleep(rig.plan.outage_s)
    rig.kafka.start(*rig.kafka.nodes)
    flow(from_now=True)
    _wait_for_replicas(rig)


ONCE = [cluster_outage]
OFTEN = [
    kill_worker, stop_worker, freeze_worker, freeze_leader, join_worker, kill_leader, wipe_worker, kill_broker,
    move_partition_leaders,
]  # fmt: skip


def schedule(draw):
    """Endless rounds in a seeded order. The first has one fault of each kind."""
    yield from draw.sample(ONCE + OFTEN, len(ONCE + OFTEN))
    while True:
        yield from draw.sample(OFTEN, len(OFTEN))


def _freeze(rig, worker, draw, flow):
    worker.process.send_signal(signal.SIGSTOP)
    if len(rig.workers) > 1:
        flow()  # the others cannot take its partitions until its session has timed out
        rig.sleep(draw.uniform(0, 3))
        worker.process.send_signal(signal.SIGCONT)
    else:
        rig.sleep(rig.plan.session_timeout_s + draw.uniform(2, 5))
        worker.process.send_signal(signal.SIGCONT)
        flow(from_now=True)


def _partitions(admin):
    topics = admin.list_topics(timeout=30).topics
    return [(name, number, part) for name, topic in topics.items() for number, part in topic.partitions.items()]


def _wait_for_replicas(rig):
    rig.kafka.wait_until_up()
    admin = rig.kafka.admin()
    rig.wait("replicas to catch up", lambda: all(len(part.isrs) == 3 for _, _, part in _partitions(admin)))
