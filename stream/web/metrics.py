"""Every metric, declared once. docs/monitoring.md lists them, and a test holds the two together."""

from collections import Counter as Occurrences
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics

from stream.link.links import Links
from stream.posts.reasons import FILTER_REASONS, REJECT_REASONS
from stream.web.histogram import BatchHistogram

disable_created_metrics()
REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

STAGES = ("decode", "annotate", "encode", "produce", "count", "flush", "fold")
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_METRES = (5, 10, 20, 35, 50, 75, 100, 150, 250, 500, 1000)
_TENTHS = [tenths / 10 for tenths in range(1, 11)]


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(f"geochirp_{name}", meaning, labels, registry=REGISTRY)


def _gauge(name: str, meaning: str, *labels: str) -> Gauge:
    return Gauge(f"geochirp_{name}", meaning, labels, registry=REGISTRY)


def _timer(name: str, meaning: str, *labels: str) -> Histogram:
    return Histogram(f"geochirp_{name}", meaning, labels, registry=REGISTRY, buckets=_SECONDS)


def _spread(name: str, meaning: str, buckets: Sequence[float]) -> BatchHistogram:
    return BatchHistogram(f"geochirp_{name}", meaning, buckets, REGISTRY)


RECORDS = _counter("records_total", "Input records by outcome: annotated, filtered or rejected.", "outcome", "reason")
STAGE_SECONDS = _timer("stage_seconds", "Time that one batch spends in a stage.", "stage")
LATENCY_SECONDS = _spread("latency_seconds", "From a post's Kafka timestamp to its annotation's delivery.", _SECONDS)
CONSUMER_LAG = _gauge("consumer_lag_records", "Input records not yet processed, by assigned partition.", "partition")
ASSIGNED_PARTITIONS = _gauge("assigned_partitions", "Input partitions that this worker holds.")
REBALANCES = _counter("rebalances_total", "Times that the group's partitions were shared out.")

WATERMARK = _gauge("watermark_timestamp_seconds", "The event time that the window has reached.")
LATE_POSTS = _counter("late_posts_total", "Posts whose time had already left the window.")
TABLE_RECORDS = _gauge("table_records", "Changelog records that this worker holds.")
TABLE_BYTES = _gauge("table_bytes", "Size of the changelog records that this worker holds.")

LEADER = _gauge("leader", "1 on the worker that runs the re-clustering job.")
RECLUSTER_SECONDS = _timer("recluster_seconds", "Time to cluster, estimate and publish.")
RECLUSTER_SUCCESS = _gauge("recluster_success_timestamp_seconds", "When the job last ended well on this worker.")
RECLUSTER_FAILURES = _counter("recluster_failures_total", "Runs of the re-clustering job that failed.")
WINDOW_CELLS = _gauge("window_cells", "Cells given an estimate by this worker's last run.")
COMMUNITIES = _gauge("communities", "Communities found by this worker's last run.")

MODEL_RELOAD_FAILURES = _counter("model_reload_failures_total", "New model versions that were refused.")
_MODEL = _gauge("model_info", "1 for the model version in use.", "version")
_MODEL_LOADED = _gauge("model_loaded_timestamp_seconds", "When the model in use was loaded.")
_RELATED = _counter("related_posts_total", "Posts judged to be about a place, catalogued or not.")
_LINKED = _counter("linked_posts_total", "Posts linked to a catalogued place.")
_CONFIDENCE = _spread("link_confidence", "Confidence of each link.", _TENTHS)
_DISTANCE = _spread("link_distance_meters", "Distance from a post to its linked place.", _METRES)
_WORDS = _counter("words_total", "Words in annotated posts.")
_UNKNOWN_WORDS = _counter("unknown_words_total", "Words that training never saw.")
_UNKNOWN_USERS = _counter("unknown_user_posts_total", "Posts by users that training never saw.")

HTTP_REQUESTS = _counter("http_requests_total", "HTTP requests by route and status.", "route", "status")
STREAM_CLIENTS = _gauge("stream_clients", "Clients connected to /v1/stream.")

_ANNOTATED = RECORDS.labels("annotated", "none")
for _outcome, _reasons in (("filtered", FILTER_REASONS), ("rejected", REJECT_REASONS)):
    for _reason in _reasons:
        RECORDS.labels(_outcome, _reason)
for _stage in STAGES:
    STAGE_SECONDS.labels(_stage)


def observe_annotations(links: Links) -> None:
    linked = np.flatnonzero(links.place >= 0)
    _ANNOTATED.inc(len(links.place))
    _RELATED.inc(int(np.count_nonzero(links.related)))
    _LINKED.inc(len(linked))
    _CONFIDENCE.observe_all(links.confidence[linked])
    _DISTANCE.observe_all(links.distance_m[linked])
    _WORDS.inc(int(links.words.sum()))
    _UNKNOWN_WORDS.inc(int(links.unknown_words.sum()))
    _UNKNOWN_USERS.inc(int(np.count_nonzero(links.unknown_user)))


def count_dropped(outcome: str, rows: Iterable[tuple[Any, ...]]) -> None:
    """Counts filtered or rejected records, each given as (origin, reason, ...)."""
    for reason, count in Occurrences(row[1] for row in rows).items():
        RECORDS.labels(outcome, reason).inc(count)


def set_model(version: str) -> None:
    _MODEL.clear()
    _MODEL.labels(version).set(1)
    _MODEL_LOADED.set_to_current_time()
