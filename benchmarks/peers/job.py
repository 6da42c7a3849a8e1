"""The whole job as the peers run it: geochirp's own decoder and scorer, and counts for their state stores.

Peers do less than the worker. They keep no distinct users, first uses or recent posts, expire nothing, and may
count twice after a crash.
"""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import orjson

from benchmarks.peers.wiring import MODEL, STATE
from stream.link.annotator import Annotator
from stream.link.model import load_model
from stream.memory import tune_for_batches
from stream.posts.decode import decode_records

TagCounts = dict[str, int]

_PANE_MS = 3_600_000
_annotator = Annotator(load_model(MODEL))
_annotator.model.warm()
tune_for_batches()  # as the worker does
_stored_uses: dict[str, int] = {}


class Result(NamedTuple):
    origins: list[int]  # for each line, the index of its input
    lines: list[bytes]
    uses: dict[str, Counter[str]]  # by "cell pane", summed over the batch to spare the state store


def run(values: Sequence[bytes | None]) -> Result:
    annotated = _annotator.annotate(decode_records(values).posts)
    posts = annotated.posts
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    panes = (posts.time_ms // _PANE_MS).tolist()
    for tags, cell, pane in zip(posts.hashtags, posts.cells(_annotator.resolution).tolist(), panes, strict=True):
        if tags:
            counts = uses[f"{cell:x} {pane}"]
            for tag in tags:
                counts[tag] = counts.get(tag, 0) + 1
    return Result(posts.origins.tolist(), annotated.json_lines(), uses)


def add_uses(key: str, stored: TagCounts | None, new: TagCounts) -> TagCounts:
    """The next value of one key of a state store."""
    stored = stored or {}
    for tag, count in new.items():
        stored[tag] = stored.get(tag, 0) + count
    _stored_uses[key] = sum(stored.values())
    return stored


def _show_totals() -> None:
    """Lets the benchmark check what the state store holds."""
    while True:
        time.sleep(1)
        (STATE / "uses.tmp").write_bytes(orjson.dumps(_stored_uses))
        (STATE / "uses.tmp").replace(STATE / "uses.json")


threading.Thread(target=_show_totals, daemon=True).start()
