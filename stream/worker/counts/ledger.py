"""What this worker has counted since its last flush, and the changelog records that must be written for it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stream.worker.counts.segments import Contents, Span, decode_segment, encode_segments
from stream.worker.fetch import Fetch

# A slow feed writes a tiny record at every flush. Merging them keeps the table small and recovery quick.
MERGE_RECORDS = 32
SMALL_BYTES = 4096

_OFFSET_BITS = 48  # until the flush, an origin is a span's number above an offset

Change = tuple[bytes, bytes | None]  # a key and its value, or None to delete it


@dataclass(frozen=True)
class Pending:
    spans: list[Span]
    parts: list[Contents]


class Ledger:
    def __init__(self, source: str, resolution: int, window_ms: int, max_bytes: int) -> None:
        self._source = source
        self._encoding = (resolution, window_ms, max_bytes)
        self._pending = Pending([], [])
        self._open: dict[int, int] = {}  # by partition, the number of its latest pending span
        self._empty: dict[int, Span] = {}  # by partition, a flushed span that had no posts
        self._small: defaultdict[int, list[tuple[Span, bytes]]] = defaultdict(list)

    def add(self, fetch: Fetch, contents: Contents) -> None:
        """The origins of `contents` are rows of the fetch."""
        spans, numbers = self._pending.spans, []
        for run in fetch.runs:
            number = self._open.get(run.partition)
            if number is not None and spans[number].end == run.start:
                spans[number] = spans[number]._replace(end=run.end)
            else:
                number = self._open[run.partition] = len(spans)
                spans.append(Span(self._source, run.partition, run.start, run.end))
            numbers.append(number << _OFFSET_BITS)
        offsets = np.array([record.offset for record in fetch.records], np.int64)
        positions = np.repeat(numbers, [run.size for run in fetch.runs]) + offsets
        self._pending.parts.append(contents.renumbered(positions.take))

    def take(self) -> Pending:
        pending, self._pending, self._open = self._pending, Pending([], []), {}
        return pending

    def changes(self, pending: Pending) -> Iterator[tuple[int, list[Change]]]:
        """A partition and its changes, which must be written in order."""
        if not pending.spans:
            return
        everything = Contents.concat(pending.parts)
        for number, span in enumerate(pending.spans):
            own = everything.between(number << _OFFSET_BITS, (number + 1) << _OFFSET_BITS)
            if changes := self._changes(span, own.renumbered(lambda positions: positions % (1 << _OFFSET_BITS))):
                yield span.partition, changes

    def _changes(self, span: Span, contents: Contents) -> list[Change]:
        # Covering the empty span too keeps every reader's intervals from fragmenting.
        if (empty := self._empty.pop(span.partition, None)) and empty.end == span.start:
            span = span._replace(start=empty.start)
        segments = list(encode_segments(span, contents, *self._encoding))
        if not segments:
            self._empty[span.partition] = span
            return []
        small = self._small[span.partition]
        if small and small[-1][0].end != span.start:
            small.clear()
        if len(segments) > 1 or len(segments[0][1]) > SMALL_BYTES:
            small.clear()
        elif len(small) + 1 < MERGE_RECORDS:
            small += segments
        else:
            return self._merged(self._small.pop(span.partition), span, contents)
        return [(part.key, value) for part, value in segments]

    def _merged(self, earlier: list[tuple[Span, bytes]], span: Span, contents: Contents) -> list[Change]:
        whole = Contents.concat([*(decode_segment(value).contents() for _, value in earlier), contents])
        segments = encode_segments(span._replace(start=earlier[0][0].start), whole, *self._encoding)
        written = {part.key: value for part, value in segments}
        return [*written.items(), *((part.key, None) for part, _ in earlier if part.key not in written)]
