"""Finding, checking and creating the topics that a worker needs. Every call blocks."""

import time
from dataclasses import dataclass, field, replace

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient, ConfigResource, NewPartitions, NewTopic

from stream.errors import GeochirpError
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.diagnosis import TIMEOUT_S, check_connection, explained, missing_acl
from stream.worker.kafka.topics import FUTURE_TIMESTAMPS, REPLICATION, Topics, TopicSpec

DEFAULT_MAX_RECORD_BYTES = 1_048_588
_NOT_THERE = (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.LEADER_NOT_AVAILABLE)
_SEE_TOPICS = "`geochirp topics` prints what a worker needs"


@dataclass(frozen=True)
class FoundTopic:
    """The last three fields are empty if the broker does not say, or this login may not ask."""

    partitions: int
    has_leaders: bool
    topic_id: str | None = None  # new when the topic is recreated
    allowed: frozenset[str] = frozenset()  # what this login may do on it
    config: dict[str, str] = field(default_factory=dict)

    @property
    def max_record_bytes(self) -> int:
        return int(self.config.get("max.message.bytes", DEFAULT_MAX_RECORD_BYTES))


@dataclass(frozen=True)
class InputTopic:
    partitions: int
    topic_id: str | None
    max_record_bytes: dict[str, int]  # of every topic of the deployment, by name


def ensure_topics(connection: Connection, topics: Topics, create: bool = True) -> InputTopic:
    """Leaves every topic ready for a worker, or says what is in the way. Safe beside other workers doing the same."""
    check_connection(connection)
    cluster = Cluster(connection, topics.replication)
    source = cluster.ensure(topics.input_spec, create)
    max_record_bytes = {}
    for spec in topics.specs(source.partitions):
        found = cluster.ensure(spec, create)
        _check_allowed(spec, found)
        if spec.name == topics.changelog:
            _check_compacted(spec.name, found)
        max_record_bytes[spec.name] = found.max_record_bytes
    return InputTopic(source.partitions, source.topic_id, max_record_bytes)


def create_topics(connection: Connection, topics: Topics) -> int:
    """For an administrator, whose login need not be able to read or write. Returns the input's partition count."""
    check_connection(connection)
    cluster = Cluster(connection, topics.replication)
    partitions = cluster.ensure(topics.input_spec).partitions
    for spec in topics.specs(partitions):
        cluster.ensure(spec)
    return partitions


class Cluster:
    def __init__(self, connection: Connection, replication: int | None = None) -> None:
        self._connection = connection
        self._admin = AdminClient(connection.librdkafka_settings())
        self._replication = replication

    def describe(self, name: str, with_config: bool = False) -> FoundTopic | None:
        """The config is not asked for by default: without that ACL, each poll would be in the brokers' audit log."""
        with explained(self._connection, f"look up topic {name}"):
            cluster = self._admin.list_topics(name, timeout=TIMEOUT_S)
            topic = cluster.topics[name]
            if topic.error and topic.error.code() in _NOT_THERE:
                return None
            if topic.error:
                raise KafkaException(topic.error)
            found = FoundTopic(len(topic.partitions), all(part.leader >= 0 for part in topic.partitions.values()))
            if cluster.controller_id not in cluster.brokers:  # the embedded broker has none to ask for more
                return found
            answer = self._admin.describe_topics(
                TopicCollection([name]), include_authorized_operations=True, request_timeout=TIMEOUT_S
            )[name]
            if isinstance(error := answer.exception(), KafkaException) and error.args[0].code() in _NOT_THERE:
                return None
            details = answer.result()
        has_id = details.topic_id and details.topic_id.get_most_significant_bits()
        allowed = frozenset(operation.name.title() for operation in details.authorized_operations or ())
        topic_id = str(details.topic_id) if has_id else None
        return replace(found, topic_id=topic_id, allowed=allowed, config=self._config(name) if with_config else {})

    def require(self, name: str, with_config: bool = False) -> FoundTopic:
        if not (found := self.describe(name, with_config)):
            raise GeochirpError(f"Kafka at {self._connection.brokers} has no topic {name}")
        return found

    def replication(self) -> int:
        if not self._replication:
            with explained(self._connection, "count the brokers"):
                brokers = self._admin.list_topics(timeout=TIMEOUT_S).brokers
            self._replication = min(REPLICATION, len(brokers))
        return self._replication

    def ensure(self, spec: TopicSpec, create: bool = True) -> FoundTopic:
        found = self.describe(spec.name, with_config=True)
        needed = spec.partitions if spec.follows_input else 1
        if found and found.partitions >= needed:
            return found
        if not create and not found:
            raise GeochirpError(f"topic {spec.name} does not exist, and topics are not to be created; {_SEE_TOPICS}")
        if found and not create:
            raise GeochirpError(
                f"topic {spec.name} has {found.partitions} partitions but the input has {needed}; "
                "add the rest, or run `geochirp topics --create` with a login that may"
            )
        if found:
            self._grow(spec)
        else:
            self._create(spec)
        return self._await_leaders(spec.name, needed)

    def _config(self, name: str) -> dict[str, str]:
        resource = ConfigResource(ConfigResource.Type.TOPIC, name)
        answer = self._admin.describe_configs([resource], request_timeout=TIMEOUT_S)[resource]
        return {} if answer.exception() else {key: entry.value for key, entry in answer.result().items()}

    def _create(self, spec: TopicSpec) -> None:
        replication = self.replication()
        config = spec.config_for(replication)
        topic = NewTopic(spec.name, spec.partitions, replication, config=config)
        with explained(self._connection, f"create topic {spec.name}"):
            try:
                self._admin.create_topics([topic], request_timeout=TIMEOUT_S)[spec.name].result()
            except KafkaException as error:
                code, detail = error.args[0].code(), error.args[0].str()
                if code == KafkaError.INVALID_CONFIG and FUTURE_TIMESTAMPS in detail:  # unknown before Kafka 3.6
                    self._create(replace(spec, config={k: v for k, v in config.items() if k != FUTURE_TIMESTAMPS}))
                elif code == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                    raise GeochirpError(missing_acl("Create", f"topic {spec.name}, which does not exist")) from None
                elif code != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise

    def _grow(self, spec: TopicSpec) -> None:
        growth = NewPartitions(spec.name, spec.partitions)
        with explained(self._connection, f"give topic {spec.name} the input's {spec.partitions} partitions"):
            try:
                self._admin.create_partitions([growth], request_timeout=TIMEOUT_S)[spec.name].result()
            except KafkaException as error:
                if error.args[0].code() != KafkaError.INVALID_PARTITIONS:  # another worker got there first
                    raise

    def _await_leaders(self, name: str, partitions: int) -> FoundTopic:
        """A broker hears of a new topic a moment after the controller has made it."""
        deadline = time.monotonic() + TIMEOUT_S
        while time.monotonic() < deadline:
            found = self.describe(name, with_config=True)
            if found and found.partitions >= partitions and found.has_leaders:
                return found
            time.sleep(0.05)
        raise GeochirpError(f"topic {name} was created, but has partitions with no leader after {TIMEOUT_S} s")


def _check_allowed(spec: TopicSpec, found: FoundTopic) -> None:
    """Without this, a missing Write on the dead-letter topic would show only at the first bad record."""
    if found.allowed and (missing := [operation for operation in spec.operations if operation not in found.allowed]):
        raise GeochirpError(missing_acl(" or ".join(missing), f"topic {spec.name}"))


def _check_compacted(changelog: str, found: FoundTopic) -> None:
    if "delete" in (policy := found.config.get("cleanup.policy", "")):
        raise GeochirpError(
            f"topic {changelog} has cleanup.policy={policy}, so Kafka could delete counts that are still in the "
            "window; set cleanup.policy=compact"
        )
