"""Each change to a deployment with stored counts either works or is refused; none gives wrong counts."""

import orjson
import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition
from confluent_kafka.admin import NewPartitions

from stream.worker.kafka.admin import Cluster
from tests.support.records import read_all, send
from tests.support.workers import WorkerProcess, wait_drained, wait_until

pytestmark = pytest.mark.services


class Deployment:
    """Every post is at one place and one time with one hashtag, so the right count is the number sent."""

    def __init__(self, kafka, topics, city, model_dir, directory):
        self.kafka, self.topics, self._model_dir, self._directory = kafka, topics, model_dir, directory
        place = {"lat": float(city.catalogue.lat[0]), "lon": float(city.catalogue.lon[0])}
        self._post = place | {"text": "#here", "created_at": "2024-05-01T12:00:00Z"}
        self.sent = 0
        kafka.create_topics(topics)

    def worker(self, *options):
        arguments = ["--recluster-every=1s", "--session-timeout=4s", *options]
        return WorkerProcess(self.kafka, self.topics, self._model_dir, self._directory, *arguments)

    def send(self, count):
        ids = [str(number) for number in range(self.sent, self.sent + count)]
        values = [orjson.dumps(self._post | {"id": post_id}) for post_id in ids]
        send(self.kafka.connection, self.topics.input, values, ids)
        self.sent += count

    def reset_offsets(self, offset_of):
        partitions = range(Cluster(self.kafka.connection).require(self.topics.input).partitions)
        places = [TopicPartition(self.topics.input, number, offset_of(number)) for number in partitions]
        admin = self.kafka.admin()
        answer = admin.alter_consumer_group_offsets([ConsumerGroupTopicPartitions(self.topics.app_id, places)])
        assert not any(place.error for place in answer[self.topics.app_id].result().topic_partitions)

    def recreate_input(self):
        admin = self.kafka.admin()
        admin.delete_topics([self.topics.input])[self.topics.input].result()
        wait_until(lambda: not Cluster(self.kafka.connection).describe(self.topics.input), 30)
        self.kafka.create_topic(self.topics.input, self.topics.partitions)

    def annotated(self):
        return [message.value() for message in read_all(self.kafka.connection, self.topics.annotated)]

    def counted(self):
        latest = {message.key(): message.value() for message in read_all(self.kafka.connection, self.topics.estimates)}
        return sum(orjson.loads(value)["uses"] for value in latest.values() if value)

    def check(self, skipped=0):
        wait_drained(self.kafka.connection, self.topics)
        wait_until(lambda: self.counted() >= self.sent - skipped, 120)
        assert self.counted() == len(set(self.annotated())) == self.sent - skipped


@pytest.fixture
def deployment(apache_kafka, topics, city, model_dir, tmp_path):
    return Deployment(apache_kafka, topics, city, model_dir, tmp_path)


def refusal(worker):
    with worker:
        assert worker.process.wait(120) == 1
    assert "Traceback" not in worker.log()
    return worker.log().splitlines()[-1]


def test_other_settings_are_refused_and_offsets_may_be_reset(deployment):
    deployment.send(100)
    with deployment.worker() as worker:
        deployment.check()
        assert worker.stop() == 0
    assert "--resolution" in refusal(deployment.worker("--resolution=7"))
    assert "--window" in refusal(deployment.worker("--window=6h"))

    deployment.reset_offsets(lambda _: 0)
    deployment.send(1)  # when this one is counted, the repeats before it have been seen
    with deployment.worker() as worker:
        deployment.check()
        assert worker.stop() == 0
    assert len(deployment.annotated()) == 201

    deployment.send(40)
    held = [message.partition() for message in read_all(deployment.kafka.connection, deployment.topics.input)]
    deployment.reset_offsets(held.count)
    deployment.send(7)
    with deployment.worker():
        deployment.check(skipped=40)


def test_partitions_may_be_added_and_the_input_recreated(deployment):
    topics, admin = deployment.topics, deployment.kafka.admin()
    deployment.send(100)
    with deployment.worker() as worker:
        deployment.check()
        admin.create_partitions([NewPartitions(topics.input, 7)])[topics.input].result()
        wait_until(lambda: Cluster(deployment.kafka.connection).require(topics.input).partitions == 7, 30)
        deployment.send(100)
        deployment.check()
        assert {message.partition() for message in read_all(deployment.kafka.connection, topics.annotated)} >= {4, 5, 6}

        deployment.recreate_input()
        deployment.send(400)  # past the offsets that the old topic had reached
        assert worker.process.wait(120) == 1
        assert topics.input in worker.log().splitlines()[-1]
        worker.start()
        deployment.check()
        assert worker.stop() == 0

    deployment.recreate_input()
    deployment.send(30)  # short of them, and while no worker runs
    with deployment.worker():
        deployment.check()
