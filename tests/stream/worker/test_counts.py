"""Counts stay exact whatever is replayed, merged, expired or compacted."""

import base64
import json
import random
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream.errors import GeochirpError
from stream.worker.counts.coverage import Coverage
from stream.worker.counts.ledger import MERGE_RECORDS
from stream.worker.counts.segments import Span
from tests.support.changelog import DAY_MS, Writer, compacted, expected, folded, held

HOUR_MS = 3_600_000
SPANS = st.tuples(st.integers(0, 30), st.integers(1, 8)).map(lambda pair: (pair[0], sum(pair)))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(SPANS, max_size=8), SPANS)
def test_coverage_is_a_set_of_offsets(added, asked):
    coverage, offsets = Coverage(), set()
    for span in added:
        coverage.add(*span)
        offsets.update(range(*span))
    assert coverage.lacks(np.arange(40)).tolist() == [offset not in offsets for offset in range(40)]
    assert coverage.covers(*asked) == offsets.issuperset(range(*asked))
    assert coverage.overlaps(*asked) == (not offsets.isdisjoint(range(*asked)))


def crashing_log(city, seed, per_partition, partitions=2):
    """Writers that often die before they commit, so that their successors cover the same offsets in other steps."""
    chance, log, committed = random.Random(seed), [], [0] * partitions
    writer, reached = Writer(city, partitions), list(committed)
    while min(committed) < per_partition:
        for partition in chance.choices(range(partitions), k=3):
            end = min(reached[partition] + chance.randint(1, 12), per_partition)
            if end > reached[partition]:
                writer.process(partition, reached[partition], end)
                reached[partition] = end
        changes = writer.flush()
        if chance.random() < 0.02:
            log += changes[: chance.randint(0, len(changes))]
            writer, reached = Writer(city, partitions), list(committed)
        else:
            log += changes
            committed = list(reached) if chance.random() < 0.7 else committed
    return log


@pytest.mark.parametrize("seed", range(3))
def test_replays_count_once_in_any_order_and_after_compaction(city, seed):
    log = crashing_log(city, seed, per_partition=1500)
    assert any(value is None for _, value in log), "nothing was merged"
    shuffled = random.Random(seed).sample(compacted(log), len(compacted(log)))
    for changes in (log, compacted(log), shuffled, log + log):
        counts = folded(changes)
        assert held(counts) == expected(city, 3000, counts.window.start_ms)


def test_a_slow_feed_leaves_few_records(city):
    writer = Writer(city)
    log = [change for offset in range(4 * MERGE_RECORDS) for change in writer.process(0, offset, offset + 1).flush()]
    assert len(compacted(log)) == len(folded(log).table) == 4


def test_a_large_flush_is_split_to_fit_the_topic(city):
    log = Writer(city, max_bytes=5000).process(0, 0, 2000).flush()
    assert len(log) > 4 and max(len(value) for _, value in log) <= 5000
    counts = folded(log)
    assert held(counts) == expected(city, 2000, counts.window.start_ms)


def test_expiry_bounds_the_table_and_a_cold_worker_gets_the_same_window(city):
    writer, live, log, sizes = Writer(city, window_ms=3 * HOUR_MS), folded([], 3 * HOUR_MS), [], []
    for start in range(0, 8000, 200):
        log += (changes := writer.process(0, start, start + 200).flush())
        live.fold(changes)
        log += (tombstones := [(key, None) for key in live.expired_keys()])
        live.fold(tombstones)
        sizes.append(len(live.table))
    assert max(sizes) < 12
    assert live.table_bytes == sum(len(value) for _, value in compacted(log))
    assert held(live) == held(folded(compacted(log), 3 * HOUR_MS)) == expected(city, 8000, live.window.start_ms)


def test_a_recreated_topic_adds_to_the_counts_though_its_offsets_repeat(city):
    old, new = (Writer(city, source=source).process(0, 0, 300).flush() for source in ("old", "new"))
    once, twice = held(folded(old))[0], held(folded(old + new))[0]
    assert once and twice == {use: 2 * count for use, count in once.items()}


@pytest.mark.parametrize(
    ("worker", "step"),
    [
        ({"resolution": 9}, "run with --resolution 8, or"),
        ({"window_ms": 2 * DAY_MS}, "24h, not 48h; run with --window"),
    ],
)
def test_other_settings_are_refused_with_the_step_to_take(city, worker, step):
    with pytest.raises(GeochirpError, match=step):
        folded(Writer(city).process(0, 0, 10).flush(), **worker)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        (Span("id", 0, 0, 1).key, msgspec.msgpack.encode([2, "anything"]), "format 2; upgrade"),
        (Span("id", 0, 0, 1).key, msgspec.msgpack.encode([1, 8, DAY_MS, 0, b"no zstd"]), "did not write"),
        (Span("id", 0, 0, 1).key, b"{}", "did not write"),
        (None, b"hello", "did not write"),
    ],
)
def test_a_foreign_record_is_refused(key, value, cause):
    with pytest.raises(GeochirpError, match=cause):
        folded([(key, value)])


@pytest.mark.parametrize("file", sorted(Path(__file__).parent.glob("fixtures/changelog-*.json")), ids=lambda f: f.stem)
def test_every_released_format_still_opens(file):
    """Made from a simulated city. Add a file for a new format; never change one."""
    stored = json.loads(file.read_text())
    counts = folded([(key.encode(), value and base64.b64decode(value)) for key, value in stored["records"]])
    assert held(counts) == (stored["uses"], stored["places"])
    place, text = stored["newest_visit"]
    assert counts.activity.posts_at(place)[1][0].text == text
