"""The brokers and workers under test, with the supervisor that a deployment would have."""

import re
import time

from tests.chaos.feed import RESOLUTION, TAGS
from tests.support.workers import WorkerProcess

PATIENCE_S = 400
MOST_BACKLOG_S = 30


class Rig:
    def __init__(self, kafka, topics, model_dir, directory, feed, checker, plan):
        self.kafka, self.topics, self.plan = kafka, topics, plan
        self._model_dir, self._directory, self._feed, self._checker = model_dir, directory, feed, checker
        self._made = 0
        self.workers = []  # those that should be running
        self.own_exits = []  # the last line of each worker that ended unasked

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for worker in self.workers:
            worker.kill()

    def add_worker(self):
        self._made += 1
        folder = self._directory / f"worker-{self._made}"
        folder.mkdir()
        options = [
            f"--resolution={RESOLUTION}",
            f"--tag-top={len(TAGS)}",
            f"--recluster-every={self.plan.recluster_s}s",
        ]
        options += [f"--data-dir={folder / 'data'}", *self.plan.worker_options]
        worker = WorkerProcess(self.kafka, self.topics, self._model_dir, folder, *options)
        worker.data_dir = folder / "data"
        self.restart(worker)
        return worker

    def restart(self, worker):
        worker.start()
        self.workers.append(worker)

    def kill(self, worker):
        self.workers.remove(worker)
        worker.kill()

    def stop(self, worker):
        self.workers.remove(worker)
        code = worker.stop()
        assert code == 0, f"SIGTERM ended a worker with code {code}; see {worker.log_path}"

    def sleep(self, seconds):
        deadline = time.monotonic() + seconds
        self.wait("time to pass", lambda: time.monotonic() >= deadline)

    def wait(self, what, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {PATIENCE_S} s for {what}; the logs are in {self._directory}")
            self._restart_the_fallen()
            self._feed.held = self._checker.backlog > self.plan.rate * MOST_BACKLOG_S
            time.sleep(0.4)
        return result

    def wait_for_flow(self):
        """Until every partition has put out a post that was sent after this call."""
        now = time.time()
        self.wait("every partition to flow", lambda: min(self._checker.newest_sent_at) > now)

    def wait_for_fair_shares(self):
        def fair():
            shares = [gauge(worker, "assigned_partitions") for worker in self.workers]
            return sum(shares) == self.topics.partitions and max(shares) - min(shares) <= 1

        self.wait("each worker to hold its share of partitions", fair)

    def leader(self):
        """The worker that runs the clustering."""
        return self.wait("a leader", lambda: next((worker for worker in self.workers if gauge(worker, "leader")), None))

    def _restart_the_fallen(self):
        for worker in self.workers:
            if worker.process.poll() is not None:
                self.own_exits.append(worker.log().strip().splitlines()[-1])
                worker.start()


def gauge(worker, name):
    """Zero while the worker is not answering."""
    sample = re.search(rf"^geochirp_{name} (.+)$", worker.get("/metrics")[1], re.MULTILINE)
    return float(sample[1]) if sample else 0
