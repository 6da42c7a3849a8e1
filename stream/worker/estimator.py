"""The leader's child process, which clusters, estimates and publishes without the worker's GIL.

Its parent pickles (connection, topics, settings) to its input, and then one request at a time: a window's counts, or
None to check the topics against the last run. Each is answered with a Report. It ends when its input does.
"""

import os
import pickle
import sys
from contextlib import suppress

import msgspec
import orjson

from stream.tags.estimate import estimate
from stream.tags.settings import TagSettings
from stream.tags.window import WindowCounts
from stream.worker.kafka.connection import Connection
from stream.worker.kafka.diagnosis import explain_failure
from stream.worker.kafka.topics import Topics
from stream.worker.leader import Report
from stream.worker.published import Published


class _Membership(msgspec.Struct):
    cell: str
    community: int


class Estimator:
    def __init__(self, connection: Connection, topics: Topics, settings: TagSettings) -> None:
        self._settings = settings
        self._cell_topic = Published(connection, topics.estimates)
        self._community_topic = Published(connection, topics.communities)
        self._cells: dict[bytes, bytes] = {}
        self._communities: dict[bytes, bytes] = {}
        self._previous: dict[str, int] = {}  # a new leader keeps the last one's community ids
        for value in self._cell_topic.read().values():
            with suppress(msgspec.DecodeError):
                membership = msgspec.json.decode(value, type=_Membership)
                self._previous[membership.cell] = membership.community

    def answer(self, counts: WindowCounts | None) -> Report:
        if counts is not None:
            estimates = estimate(counts, self._settings, self._previous)
            self._previous = dict(estimates.community_by_cell)
            self._cells = _keyed("cell", estimates.published_records())
            self._communities = _keyed("community", estimates.community_records())
        self._community_topic.make_equal(self._communities)
        self._cell_topic.make_equal(self._cells)
        return Report(len(self._cells), len(self._communities))


def _keyed(field: str, records: list[dict[str, object]]) -> dict[bytes, bytes]:
    return {str(record[field]).encode(): orjson.dumps(record) for record in records}


def main() -> None:
    os.nice(10)  # annotation comes first
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    with suppress(EOFError, BrokenPipeError):
        try:
            estimator = Estimator(*pickle.load(requests))
            while True:
                pickle.dump(estimator.answer(pickle.load(requests)), answers)
                answers.flush()
        except Exception as error:
            pickle.dump(Report(failure=explain_failure(error)), answers)
            answers.flush()
    os._exit(0)  # at once, with no last words to Kafka from what may be a stale leader


if __name__ == "__main__":
    main()
