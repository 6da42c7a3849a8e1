"""The topics of one deployment: their names, and the settings they are created with."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

from stream.errors import GeochirpError

REPLICATION = 3
FUTURE_TIMESTAMPS = "message.timestamp.after.max.ms"

# Kafka ages a record by its own timestamp, so a time limit would delete a replayed archive within minutes.
_POSTS = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": str(10 * 2**30)}
# An output keeps its input's timestamp, so it must take any that the input topic took.
_OUTPUT = _POSTS | {"message.timestamp.type": "CreateTime", FUTURE_TIMESTAMPS: str(2**63 - 1)}
# Only closed segments are compacted; Kafka's default closes one after a week or a gibibyte.
_COMPACTED = {
    "cleanup.policy": "compact",
    "segment.bytes": str(32 * 2**20),
    "segment.ms": "600000",
    "min.cleanable.dirty.ratio": "0.2",
}
# A worker that misses a tombstone still drops the record when it leaves the window.
_CHANGELOG = _COMPACTED | {"delete.retention.ms": "600000"}


@dataclass(frozen=True)
class TopicSpec:
    name: str
    partitions: int
    config: dict[str, str]
    operations: tuple[str, ...]  # what a worker must be allowed to do on it
    follows_input: bool = False  # needs a partition for each of the input's

    def config_for(self, replication: int) -> dict[str, str]:
        """With three copies, an acknowledged write is on two, and one broker may still be away."""
        return self.config | {"min.insync.replicas": "2"} if replication >= REPLICATION else self.config

    def record(self, replication: int) -> dict[str, Any]:
        config = self.config_for(replication)
        return {"topic": self.name, "partitions": self.partitions, "replication": replication, "config": config}


@dataclass(frozen=True)
class Topics:
    app_id: str = "geochirp"  # also the consumer group
    input: str = "tweets"
    annotated: str = "tweets.annotated"
    dead: str = "tweets.dead"
    estimates: str = "tags.estimates"
    communities: str = "tags.communities"
    partitions: int = 6  # only for an input topic that does not exist yet
    replication: int | None = None  # None: 3, or as many as the cluster has brokers

    table: ClassVar[str] = "uses"

    def __post_init__(self) -> None:
        names = [spec.name for spec in self.specs(self.partitions)]
        for name in (self.app_id, *names):
            check_topic_name(name)
            if names.count(name) > 1:
                raise GeochirpError(f"topic {name} is named for two jobs; each needs a topic of its own")

    @property
    def changelog(self) -> str:
        return f"{self.app_id}-{self.table}-changelog"

    @property
    def input_spec(self) -> TopicSpec:
        return self.specs(self.partitions)[0]

    def specs(self, partitions: int) -> list[TopicSpec]:
        """Every topic that a worker needs, the input first, for an input of so many partitions."""
        return [
            TopicSpec(self.input, partitions, _POSTS, ("Read",)),
            TopicSpec(self.annotated, partitions, _OUTPUT, ("Read", "Write"), follows_input=True),  # the map reads it
            TopicSpec(self.dead, partitions, _OUTPUT, ("Write",), follows_input=True),
            TopicSpec(self.estimates, 1, _COMPACTED, ("Read", "Write")),
            TopicSpec(self.communities, 1, _COMPACTED, ("Read", "Write")),
            TopicSpec(self.changelog, partitions, _CHANGELOG, ("Read", "Write"), follows_input=True),
        ]

    def acls(self) -> list[dict[str, Any]]:
        """The least that a worker's login needs, once the topics exist."""
        needs = [("topic", spec.name, spec.operations) for spec in self.specs(self.partitions)]
        needs.append(("group", self.app_id, ("Read",)))
        return [{"resource": kind, "name": name, "operations": operations} for kind, name, operations in needs]


def check_topic_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name) or name in (".", ".."):
        raise GeochirpError(f"{name!r} cannot name a topic: Kafka allows up to 249 letters, digits, '.', '_' and '-'")
