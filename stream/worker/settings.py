"""What a worker is told when it starts."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from stream.link.links import LinkOptions
from stream.tags.settings import TagSettings
from stream.web.settings import WebSettings
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.topics import Topics

OUTPUT_KEYS = ("id", "user_id", "poi", "cell")

StartFrom = Literal["earliest", "latest"] | int


@dataclass(frozen=True)
class WorkerSettings:
    model_dir: Path
    connection: Connection = field(default_factory=Connection)
    topics: Topics = field(default_factory=Topics)
    web: WebSettings = field(default_factory=WebSettings)
    link: LinkOptions = field(default_factory=LinkOptions)
    tags: TagSettings = field(default_factory=TagSettings)
    area_path: Path | None = None  # None: the ground that the model's catalogue covers
    resolution: int = 8
    window_ms: int = 86_400_000
    recluster_every_ms: int = 60_000
    start_from: StartFrom = "earliest"  # a number is a Kafka timestamp
    output_key: str | None = None  # one of OUTPUT_KEYS; None keeps the input's key and partition
    create_topics: bool = True
    session_timeout_ms: int = 10_000
    stall_timeout_ms: int = 180_000
    data_dir: Path | None = None
