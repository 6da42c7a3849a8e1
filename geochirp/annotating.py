"""From decoded rows to output records, for `geochirp annotate` and the Python API."""

import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import orjson

from geochirp.output import POST_SCHEMA, Schema
from stream.link.annotator import Annotator
from stream.posts.decode import Decoded
from stream.tally import Dropped

# Reading and encoding hold the GIL for about as long as scoring runs without it, so more threads would only wait.
_THREADS = min(2, os.cpu_count() or 1)

_ANNOTATION_SCHEMA: Schema = {
    **POST_SCHEMA,
    "cell": str,
    "related": bool,
    "poi": {
        "id": str,
        "name": str,
        "category": str,
        "lat": float,
        "lon": float,
        "distance_m": float,
        "confidence": float,
    },
    "candidates": [{"id": str, "confidence": float}],
    "model": str,
}
_FILTERED_SCHEMA: Schema = {"filtered": str, "detail": str, "file": str, "row": int}


class Chunk(NamedTuple):
    lines: list[bytes]
    filtered: Counter[str]  # by the annotator; the reader counts its own
    linked: int


def schema_for(explain: bool, keep_filtered: bool) -> Schema:
    return {
        **_ANNOTATION_SCHEMA,
        **({"explanation": dict} if explain else {}),
        **(_FILTERED_SCHEMA if keep_filtered else {}),
    }


def annotate_chunks(
    annotator: Annotator, chunks: Iterable[tuple[str | None, Decoded]], keep_filtered: bool
) -> Iterator[Chunk]:
    """Annotate each file's chunks in their order, a few ahead of the caller."""
    with ThreadPoolExecutor(_THREADS) as pool:
        running: deque[Future[Chunk]] = deque()
        for file, decoded in chunks:
            running.append(pool.submit(annotate_chunk, annotator, file, decoded, keep_filtered))
            if len(running) > _THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def annotate_chunk(annotator: Annotator, file: str | None, decoded: Decoded, keep_filtered: bool) -> Chunk:
    annotated = annotator.annotate(decoded.posts)
    lines = annotated.json_lines()
    if keep_filtered:
        left_out = zip(annotated.filtered, np.flatnonzero(~annotated.kept).tolist(), strict=True)
        dropped = decoded.dropped + [Dropped(*why, id=decoded.posts.ids[row]) for why, row in left_out]
        rows = list(zip(annotated.posts.origins.tolist(), lines, strict=True))
        rows += [(row.origin, _filtered_line(file, row)) for row in dropped]
        lines = [line for _, line in sorted(rows, key=itemgetter(0))]
    return Chunk(lines, Counter(reason for _, reason in annotated.filtered), int((annotated.links.place >= 0).sum()))


def _filtered_line(file: str | None, row: Dropped) -> bytes:
    why = {"filtered": row.reason, "detail": row.detail or None, "file": file, "row": int(row.origin)}
    return orjson.dumps({"id": row.id, "related": False, "poi": None, "candidates": [], **why})
