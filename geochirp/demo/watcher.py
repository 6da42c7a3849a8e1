"""Reads the annotated topic as any consumer would, and shows some of the links."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Any, Self

import click
import orjson

from stream.worker.kafka.connection import Connection
from stream.worker.kafka.tail import read_topic

_SECONDS_BETWEEN_LINES = 1.0
_TEXT_WIDTH = 64


class Watcher:
    """Reads as the records come, since the embedded broker keeps only the latest. Leaving the `with` drains it."""

    def __init__(self, connection: Connection, topic: str) -> None:
        self.annotated = 0
        self.links: Counter[tuple[str, str]] = Counter()  # by the place's id and name
        self._connection, self._topic = connection, topic
        self._stop, self._thread = Event(), ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        self._reading = self._thread.submit(self._read)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self._thread.shutdown()
        self._reading.result()

    def _read(self) -> None:
        shown_at = 0.0
        for messages in read_topic(self._connection, self._topic, follow=True, stop=self._stop):
            posts = [orjson.loads(message.value() or b"") for message in messages]
            linked = [post for post in posts if post["poi"]]
            self.annotated += len(posts)
            self.links.update((post["poi"]["id"], post["poi"]["name"]) for post in linked)
            if linked and time.monotonic() - shown_at > _SECONDS_BETWEEN_LINES:
                shown_at = time.monotonic()
                click.echo(_link_line(linked[-1]), err=True)


def printable(text: str) -> str:
    """Keeps a post's control characters away from the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def _link_line(post: dict[str, Any]) -> str:
    text, place = printable(post["text"]), post["poi"]
    if len(text) > _TEXT_WIDTH:
        text = text[: _TEXT_WIDTH - 1] + "…"
    return f"  {text:{_TEXT_WIDTH}} → {printable(place['name'])} ({place['confidence']:.0%})"
