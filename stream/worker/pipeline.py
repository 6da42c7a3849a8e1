"""From a fetch to what must be written for it. Nothing here waits on Kafka, and no record can make it fail."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np

from stream.arrays import Array
from stream.link.annotator import Annotated, Annotator
from stream.link.links import MAX_VENUE_EXTENT_M
from stream.posts.batch import NO_TIME
from stream.posts.decode import decode_records
from stream.tags.uses import uses_of
from stream.web.metrics import STAGE_SECONDS
from stream.web.visits import visits_of
from stream.worker.counts.segments import Contents
from stream.worker.dead_letters import Letter, Refusal, dead_letter, rows_of
from stream.worker.fetch import Fetch
from stream.worker.kafka.topics import Topics
from stream.worker.output_keys import rekey
from stream.worker.sender import Parcel, Rows, batches_of

log = logging.getLogger(__name__)

_DECODE, _ANNOTATE, _ENCODE, _COUNT = map(STAGE_SECONDS.labels, ("decode", "annotate", "encode", "count"))


@dataclass(frozen=True)
class Scored:
    """Origins are rows of the fetch."""

    annotated: Annotated
    lines: list[bytes]
    filtered: list[tuple[int, str]]
    rejected: list[tuple[int, str, str]]
    contents: Contents
    untimely: int  # posts that cannot be counted, being dated in the future or not at all


@dataclass(frozen=True)
class Outcome:
    scored: Scored
    parcels: list[Parcel]
    stamps_ms: Array  # the Kafka timestamp of each annotation


def score(annotator: Annotator, values: list[bytes | None], stamps_ms: Array) -> Scored:
    with _DECODE.time():
        decoded = decode_records(values, stamps_ms)
    with _ANNOTATE.time():
        annotated = annotator.annotate(decoded.posts)
    with _ENCODE.time():
        lines = annotated.json_lines()
    with _COUNT.time():
        posts, counted = decoded.posts, annotated.posts
        if (posts.extent_m > MAX_VENUE_EXTENT_M).any():  # too vague to link may still be precise enough for a cell
            counted = posts.where(annotator.area.contains(posts.lat, posts.lon))
        uses = uses_of(counted, annotator.resolution)
        visits = visits_of(annotated.posts, annotated.links, annotator.model.catalogue)
        if untimely := len(counted) - len(uses):
            visits = visits.take(np.flatnonzero(visits.time_ms <= uses.time_ms.max(initial=NO_TIME)))
    filtered = [*decoded.filtered, *annotated.filtered]
    return Scored(annotated, lines, filtered, decoded.rejected, Contents(uses, visits), untimely)


@dataclass(frozen=True)
class Pipeline:
    topics: Topics
    max_bytes: dict[str, int]  # the largest batch that each topic takes
    output_key: str | None

    def run(self, annotator: Annotator, fetch: Fetch, output_partitions: int) -> Outcome:
        """A record that breaks the scorer, or whose annotation is too large, is set aside, and the rest done again."""
        records = fetch.records
        values, stamps = [record.value for record in records], [record.timestamp for record in records]
        stamps_ms = np.array([NO_TIME if stamp is None else stamp for stamp in stamps], np.int64)
        inputs = Rows(stamps, [record.key for record in records], values, [record.headers for record in records])
        sources = np.repeat([run.partition for run in fetch.runs], [run.size for run in fetch.runs])
        refused: dict[int, Refusal] = {}
        while True:
            try:
                scored = score(annotator, values, stamps_ms)
            except MemoryError:
                raise
            except Exception:
                culprits = dict(_poison(annotator, values, stamps_ms, 0, len(values)))
                if culprits.keys() <= refused.keys():
                    raise
            else:
                parcels, culprits = self._annotations(scored, inputs, sources, output_partitions)
                if not culprits:
                    break
            refused |= culprits
            for row in culprits:
                values[row] = None
        if refused:
            scored = replace(
                scored,
                filtered=[entry for entry in scored.filtered if entry[0] not in refused],
                rejected=[*scored.rejected, *((row, *refusal) for row, refusal in refused.items())],
            )
        parcels += self._dead_letters(scored, fetch, sources)
        return Outcome(scored, parcels, stamps_ms[scored.annotated.posts.origins])

    def _annotations(
        self, scored: Scored, inputs: Rows, sources: Array, output_partitions: int
    ) -> tuple[list[Parcel], dict[int, Refusal]]:
        topic, origins = self.topics.annotated, scored.annotated.posts.origins
        if not np.array_equal(origins, np.arange(len(sources))):
            inputs = inputs.take(origins.tolist())
        rows, partitions = inputs._replace(values=scored.lines), sources[origins]
        if self.output_key:
            keys, partitions = rekey(scored.annotated, self.output_key, output_partitions, partitions)
            order = np.argsort(partitions, kind="stable")
            rows, partitions, origins = rows._replace(keys=keys).take(order.tolist()), partitions[order], origins[order]
        parcels, oversized, max_bytes = [], {}, self.max_bytes[topic]
        for start, end in pairwise([*np.flatnonzero(np.diff(partitions, prepend=-1)).tolist(), len(partitions)]):
            for row, batch in batches_of(rows.between(start, end), max_bytes):
                parcels.append(Parcel(topic, int(partitions[start]), batch))
                if batch.size() > max_bytes:
                    detail = f"its annotation takes {batch.size()} bytes, and {topic} allows {max_bytes}"
                    oversized[int(origins[start + row])] = Refusal("annotation_too_large", detail)
        return parcels, oversized

    def _dead_letters(self, scored: Scored, fetch: Fetch, sources: Array) -> Iterator[Parcel]:
        """One for each record, however many of its posts were rejected."""
        max_bytes = self.max_bytes[self.topics.dead]
        refusals = {row: Refusal(reason, detail) for row, reason, detail in reversed(scored.rejected)}
        letters: defaultdict[int, list[Letter]] = defaultdict(list)
        for row, refusal in sorted(refusals.items()):
            partition = int(sources[row])
            letters[partition].append(dead_letter(fetch.records[row], self.topics.input, partition, refusal, max_bytes))
        for partition, share in letters.items():
            for _, batch in batches_of(rows_of(share), max_bytes):
                yield Parcel(self.topics.dead, partition, batch)


def _poison(
    annotator: Annotator, values: list[bytes | None], stamps_ms: Array, start: int, end: int
) -> Iterator[tuple[int, Refusal]]:
    """The rows that fail on their own, found by halving."""
    try:
        score(annotator, values[start:end], stamps_ms[start:end])
    except Exception as error:
        if end - start > 1:
            middle = (start + end) // 2
            yield from _poison(annotator, values, stamps_ms, start, middle)
            yield from _poison(annotator, values, stamps_ms, middle, end)
        elif end > start:
            log.debug("a record broke the scorer", exc_info=True)
            _report_once(type(error).__name__)
            yield start, Refusal("internal_error", f"{type(error).__name__}: {error}")


@cache
def _report_once(kind: str) -> None:
    log.error("scoring a record raised %s, which is a bug in geochirp; such records go to the dead-letter topic", kind)
