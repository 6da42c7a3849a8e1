"""A Prometheus histogram that takes a whole array at once, which the client library's cannot."""

from collections.abc import Iterator, Sequence
from threading import Lock

import numpy as np
from prometheus_client import CollectorRegistry
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from stream.arrays import Array


class BatchHistogram(Collector):
    def __init__(self, name: str, documentation: str, buckets: Sequence[float], registry: CollectorRegistry) -> None:
        self._name = name
        self._documentation = documentation
        self._bounds = np.array([*buckets, np.inf])
        self._counts = np.zeros(len(self._bounds), np.int64)
        self._sum = 0.0
        self._lock = Lock()
        registry.register(self)

    def observe_all(self, values: Array) -> None:
        """Values below zero, as from a clock that runs ahead, count as zero: the sum must never fall."""
        values = np.fmax(values, 0.0)
        counts = np.bincount(self._bounds.searchsorted(values), minlength=len(self._bounds))
        with self._lock:
            self._counts += counts
            self._sum += float(values.sum())

    def collect(self) -> Iterator[HistogramMetricFamily]:
        with self._lock:
            buckets = list(zip(map(floatToGoString, self._bounds), self._counts.cumsum().tolist(), strict=True))
            total = self._sum
        yield HistogramMetricFamily(self._name, self._documentation, buckets=buckets, sum_value=total)
