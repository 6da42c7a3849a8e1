"""Pytest fixtures for both brokers. GEOCHIRP_TEST_KAFKA=host:port uses a running Apache Kafka instead of a new one."""

import os
import uuid

import pytest

from stream.worker.kafka.embedded import EmbeddedBroker
from stream.worker.kafka.topics import Topics
from tests.support.kafka import ApacheKafka, RunningKafka
from tests.support.secured import SecuredKafka


def unique_topics(partitions=4):
    name = f"t{uuid.uuid4().hex[:8]}"
    names = {job: f"{name}.{job}" for job in ("input", "annotated", "dead", "estimates", "communities")}
    return Topics(app_id=name, partitions=partitions, **names)


@pytest.fixture
def topics():
    """Names that no other test uses; nothing is created yet."""
    return unique_topics()


@pytest.fixture(scope="session")
def embedded_broker():
    with EmbeddedBroker() as broker:
        yield broker


@pytest.fixture(scope="session")
def apache_kafka(tmp_path_factory):
    if address := os.environ.get("GEOCHIRP_TEST_KAFKA"):
        yield RunningKafka(address)
    else:
        with ApacheKafka(tmp_path_factory.mktemp("kafka")) as kafka:
            yield kafka


@pytest.fixture(scope="session", params=["embedded_broker", pytest.param("apache_kafka", marks=pytest.mark.services)])
def broker(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def secured_kafka(tmp_path_factory):
    with SecuredKafka(tmp_path_factory.mktemp("secured")) as kafka:
        yield kafka
