"""A broker inside this process, for the demo and for tests: the mock cluster that librdkafka ships.

It speaks Kafka's protocol on a free loopback port, so any client can attach. It has no CreateTopics, TLS or SASL,
and silently drops all but the last 5 MiB of a partition, so whatever feeds it must pace itself by consumer lag.
"""

import ctypes
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from typing import Any, Self

from confluent_kafka import cimpl

from stream.errors import GeochirpError
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.topics import Topics

_PRODUCER = 0
_SIGNATURES: dict[str, tuple[Any, ...]] = {  # result, then arguments
    "conf_new": (c_void_p,),
    "conf_set": (c_int, c_void_p, c_char_p, c_char_p, c_char_p, c_size_t),
    "new": (c_void_p, c_int, c_void_p, c_char_p, c_size_t),
    "destroy": (None, c_void_p),
    "mock_cluster_new": (c_void_p, c_void_p, c_int),
    "mock_cluster_destroy": (None, c_void_p),
    "mock_cluster_bootstraps": (c_char_p, c_void_p),
    "mock_group_initial_rebalance_delay_ms": (None, c_void_p, c_int),
    "mock_topic_create": (c_int, c_void_p, c_char_p, c_int, c_int),
}


def _call(name: str, *arguments: Any) -> Any:
    function = getattr(ctypes.CDLL(cimpl.__file__), f"rd_kafka_{name}")
    function.restype, *argument_types = _SIGNATURES[name]
    function.argtypes = argument_types
    return function(*arguments)


class EmbeddedBroker:
    address: str

    def __enter__(self) -> Self:
        settings = _call("conf_new")
        _call("conf_set", settings, b"log_level", b"3", None, 0)
        self._client = _call("new", _PRODUCER, settings, None, 0)
        self._cluster = self._client and _call("mock_cluster_new", self._client, 1)
        if not self._cluster:
            raise GeochirpError("the embedded broker could not listen on 127.0.0.1")
        _call("mock_group_initial_rebalance_delay_ms", self._cluster, 100)
        self.address = _call("mock_cluster_bootstraps", self._cluster).decode()
        return self

    def __exit__(self, *exception: object) -> None:
        _call("mock_cluster_destroy", self._cluster)
        _call("destroy", self._client)

    @property
    def connection(self) -> Connection:
        return Connection(self.address)

    def create_topic(self, name: str, partitions: int) -> None:
        if _call("mock_topic_create", self._cluster, name.encode(), partitions, 1):
            raise GeochirpError(f"the embedded broker already has a topic {name}")

    def create_topics(self, topics: Topics) -> None:
        """Everything that a worker needs."""
        for spec in topics.specs(topics.partitions):
            self.create_topic(spec.name, spec.partitions)
