"""aiokafka's clients, without their Python work for each record."""

import math
from collections import OrderedDict
from collections.abc import Sequence
from itertools import count, takewhile
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.consumer.fetcher import FetchResult
from aiokafka.producer.message_accumulator import BatchBuilder

_UNCOMPRESSED = 0


class LeanConsumer(AIOKafkaConsumer):
    """Returns the parser's own records (`fetch.Record`), rather than copying each into a ConsumerRecord."""

    async def start(self) -> None:
        await super().start()
        self._fetcher._records = _LeanResults()

    def positions(self) -> dict[TopicPartition, int]:
        """Where each partition stands now. Unlike `position`, it never lets a rebalance in between."""
        if self._subscription.reassignment_in_progress:  # the old positions may be past a fetch that was dropped
            return {}
        assignment = self._subscription.subscription.assignment
        states = {place: assignment.state_value(place) for place in assignment.tps} if assignment else {}
        return {place: state.position for place, state in states.items() if state.has_valid_position}


class _LeanResults(OrderedDict[TopicPartition, Any]):
    def __setitem__(self, place: TopicPartition, result: Any) -> None:
        if isinstance(result, FetchResult):
            result._partition_records._consumer_record = lambda _, record: record
        super().__setitem__(place, result)


class PatientProducer(AIOKafkaProducer):
    """Holds a batch for as long as its partition has no leader. aiokafka would fail it after the request timeout."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(enable_idempotence=True, **settings)
        self._message_accumulator._batch_ttl = math.inf


class Batch(BatchBuilder):
    """As many leading rows as fit in `max_bytes`, and always the first."""

    def __init__(self, max_bytes: int, *columns: Sequence[Any]) -> None:
        """The columns are timestamps, keys, values and headers."""
        super().__init__(max_bytes, _UNCOMPRESSED)
        self._relative_offset = len(list(takewhile(bool, map(self._builder.append, count(), *columns))))
        self.close()
