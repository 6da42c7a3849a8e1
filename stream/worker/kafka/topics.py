"""The topics of one deployment: their names, and the settings they are created with."""

import re
from dataclasses import dataclass
from typing import ClassVar

from stream.errors import GeochirpError

FUTURE_TIMESTAMPS = "message.timestamp.after.max.ms"

# Kafka ages a record by its own timestamp, so a time limit would delete a replayed archive within minutes.
_POSTS = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": str(10 * 2**30)}
# An output keeps its input's timestamp, so it must take any that the input topic took.
_OUTPUT = _POSTS | {"message.timestamp.type": "CreateTime", FUTURE_TIMESTAMPS: str(2**63 - 1)}
# Only closed segments are compacted; Kafka's default closes one after a week or a gibibyte.
_COMPACTED = {
    "cleanup.policy": "compact",
    "segment.bytes": str(32 * 2**20),
    "segment.ms": "3600000",
    "min.cleanable.dirty.ratio": "0.2",
}


@dataclass(frozen=True)
class TopicSpec:
    name: str
    partitions: int
    config: dict[str, str]
    operations: tuple[str, ...]  # what a worker must be allowed to do on it
    follows_input: bool = False  # needs a partition for each of the input's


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
    def leader(self) -> str:
        """Faust makes whoever is assigned this empty topic the leader."""
        return f"{self.app_id}-__assignor-__leader"

    def specs(self, partitions: int) -> list[TopicSpec]:
        """Every topic that a worker needs, the input first, for an input of so many partitions."""
        return [
            TopicSpec(self.input, partitions, _POSTS, ("Read",)),
            TopicSpec(self.annotated, partitions, _OUTPUT, ("Write",), follows_input=True),
            TopicSpec(self.dead, partitions, _OUTPUT, ("Write",), follows_input=True),
            TopicSpec(self.estimates, 1, _COMPACTED, ("Read", "Write")),
            TopicSpec(self.communities, 1, _COMPACTED, ("Read", "Write")),
            TopicSpec(self.changelog, partitions, _COMPACTED, ("Read", "Write"), follows_input=True),
            TopicSpec(self.leader, 1, {}, ("Read",)),
        ]


def check_topic_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name) or name in (".", ".."):
        raise GeochirpError(f"{name!r} cannot name a topic: Kafka allows up to 249 letters, digits, '.', '_' and '-'")
