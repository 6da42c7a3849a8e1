"""A Faust app whose agent gets one event for each fetch, and whose commits never pass unfinished work.

As shipped, Faust commits past failed sends, and can drop fetched records during a rebalance and commit past those too.
Here a fetch is offered until the agent has it, and the only offsets committed are the ends of finished fetches.
"""

import asyncio
import time
from collections.abc import AsyncIterable, Callable, Iterable
from contextlib import suppress
from itertools import chain
from typing import Any, Protocol

import faust
from aiokafka import TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage
from mode.threads import WorkerThread

from stream.worker.fetch import Fetch, Run
from stream.worker.internals.aiokafka import LeanConsumer

COMMIT_EVERY_S = 2.0
MAX_UNCOMMITTED_S = 4.0  # past this, posts wait for the commit, which bounds both memory and what a crash repeats
MAX_FETCH_RECORDS = 4096
MIN_FETCH_GAP_S = 0.015  # each fetch has a fixed cost, which a steady trickle would otherwise pay for every post
_OFFER_AGAIN_S = 0.25


class Job(Protocol):
    def polled(self, lag: dict[int, int]) -> None:
        """Told after every poll, empty or not, how many records each partition has left."""

    async def process(self, fetch: Fetch) -> None: ...

    async def flush(self) -> None:
        """Returns once all that was processed before the call is safe in Kafka."""


class _DaemonThread(WorkerThread):
    """Lets the process end while the consumer is stuck on an absent broker."""

    def start(self) -> None:
        self.daemon = True
        super().start()

    def run(self) -> None:
        with suppress(Exception, asyncio.CancelledError):  # it has crashed the app, or came of stopping with no broker
            super().run()


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    Worker = _DaemonThread

    def __post_init__(self) -> None:
        super().__post_init__()
        self._reached: dict[TopicPartition, int] = {}
        self._reached_in = 0

    def _create_consumer(self, loop: asyncio.AbstractEventLoop) -> LeanConsumer:
        """Faust's own reads aborted transactions, and its assignor can leave a worker idle."""
        return self.app.open_consumer()

    def on_crash(self, *report: Any, **settings: Any) -> None:
        """Prints no traceback: the worker explains the app's crash in one line."""

    async def poll(self) -> tuple[Fetch, dict[int, int]]:
        consumer = self._consumer
        records = await consumer.getmany(timeout_ms=1000, max_records=MAX_FETCH_RECORDS)
        rebalance = self.app.rebalancing_count
        if self._reached_in != rebalance:
            self._reached, self._reached_in = {}, rebalance
        runs, shares, lag = [], [], {}
        for place, end in consumer.positions().items():
            share = records.get(place, [])
            if share or end != self._reached.get(place):
                first = share[0].offset if share else end
                runs.append(Run(place.partition, min(first, self._reached.get(place, first)), end, len(share)))
                shares.append(share)
            self._reached[place] = end
            lag[place.partition] = max(0, (consumer.last_stable_offset(place) or 0) - end)
        return Fetch(runs, list(chain.from_iterable(shares)), rebalance), lag

    async def _commit(self, offsets: dict[int, int]) -> bool:
        """A commit that a rebalance overtakes is dropped: the next owner repeats the work."""
        with suppress(CommitFailedError, IllegalStateError):
            await self._consumer.commit({TopicPartition(self.app.source, at): end for at, end in offsets.items()})
            return True
        return False


class _BatchConsumer(driver.Consumer):
    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._offered: Fetch | None = None
        self._dealt_with = asyncio.Event()
        self._processing = asyncio.Lock()
        self._committing = asyncio.Lock()
        self._finished: dict[int, int] = {}
        self._finished_since = self._committing_since = float("inf")
        self._assigned_in = 0
        self.closing = False

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def subscribe(self, topics: Iterable[str]) -> None:
        """Leaves out the changelog, which every worker follows whole, so that a failover waits for no recovery."""
        await super().subscribe([self.app.source])
        await self.app._fetcher.maybe_start()  # only a poll reports a refusal to join the group

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        await super().on_partitions_assigned(assigned, generation_id)
        self._assigned_in = self.app.rebalancing_count

    async def perform_seek(self) -> None:
        """aiokafka starts each assignment at the committed offsets; seeking later would repeat fetches."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's check only logs, and reads the consumer's state from the wrong thread. The worker has its own."""

    async def _drain_messages(self, fetcher: Any) -> None:
        while not self.closing:
            fetch, lag = await self._thread.call_thread(self._thread.poll)
            next_poll = time.monotonic() + MIN_FETCH_GAP_S
            self.app.job.polled(lag)
            if fetch.runs:
                await self._offer(fetch)
            if len(fetch.records) < MAX_FETCH_RECORDS and not any(lag.values()):
                await asyncio.sleep(next_poll - time.monotonic())

    async def _offer(self, fetch: Fetch) -> None:
        """Faust empties its queues at several steps of a rebalance, so offering once is not enough."""
        self._offered = fetch
        self._dealt_with.clear()
        place = TP(self.app.source, fetch.runs[0].partition)
        while self._is_current(fetch) and not self._dealt_with.is_set():
            if self._offered and self._assigned_in == fetch.rebalance:
                generation = self.app.consumer_generation_id
                await self.callback(
                    ConsumerMessage(*place, 0, 0.0, 0, None, None, fetch, None, 0, 0, place, generation_id=generation)
                )
            with suppress(TimeoutError):
                async with asyncio.timeout(_OFFER_AGAIN_S):
                    await self._dealt_with.wait()

    def _is_current(self, fetch: Fetch) -> bool:
        return fetch.rebalance == self.app.rebalancing_count and not self.closing

    async def process(self, fetch: Fetch) -> None:
        if time.monotonic() - min(self._finished_since, self._committing_since) > MAX_UNCOMMITTED_S:
            await self.commit()
        async with self._processing:
            if fetch is self._offered and self._is_current(fetch):
                self._offered = None
                await self.app.job.process(fetch)
                self._finished |= {run.partition: run.end for run in fetch.runs}
                self._finished_since = min(self._finished_since, time.monotonic())
                self._dealt_with.set()

    async def commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        """Faust calls this on its timer, before it gives up partitions, and when it stops."""
        async with self._committing:
            if self.app.crashed:
                return False
            offsets, self._finished, rebalance = self._finished, {}, self.app.rebalancing_count
            self._committing_since, self._finished_since = self._finished_since, float("inf")
            try:
                await self.app.job.flush()
                if offsets and await self._commit(offsets):
                    return True
                if self._assigned_in == rebalance == self.app.rebalancing_count:
                    self._finished = offsets | self._finished  # refused with no rebalance, so nobody will redo them
                return False
            except Exception as error:
                await self.app.crash(error)
                return False
            finally:
                self._committing_since = float("inf")

    async def wait_empty(self) -> None:
        async with self._processing:
            if self._finished or self._committing.locked():
                await self.commit()


class _BatchTransport(driver.Transport):
    Consumer = _BatchConsumer


class _WholeFetch(faust.Schema):
    def loads_key(self, app: Any, message: ConsumerMessage, **settings: Any) -> None:
        return None

    def loads_value(self, app: Any, message: ConsumerMessage, **settings: Any) -> Fetch:
        return message.value


class BatchApp(faust.App):
    """Feeds the `source` topic to `job`. Any failure crashes the app, after which nothing more is committed."""

    job: Job  # set before the app starts, once its tables exist

    class BootStrategy(faust.App.BootStrategy):
        enable_kafka_producer = False  # it sends a record at a time and is not idempotent; the job brings its own
        enable_web = False  # it would serve the table's contents on every address

    def __init__(self, app_id: str, source: str, open_consumer: Callable[[], LeanConsumer], **settings: Any) -> None:
        super().__init__(
            app_id,
            store="memory://",
            broker_commit_interval=COMMIT_EVERY_S,
            stream_recovery_delay=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            **settings,
        )
        self.source, self.open_consumer = source, open_consumer
        self.agent(self.topic(source, schema=_WholeFetch(), acks=False), name="annotate")(self._annotate)

    async def on_first_start(self) -> None:
        """Makes no folders: the table is in memory."""

    async def finish(self) -> None:
        """Takes no more posts, and commits those that are done."""
        self.consumer.closing = True
        await self.consumer.wait_empty()

    async def leave(self) -> None:
        """Leaves the group, so that the other workers need not wait for the session to time out."""
        self.consumer.closing = True
        service = self.consumer._thread
        with suppress(RuntimeError):  # after a crash, the thread may have ended by itself
            service._stopped_set()
        while service._thread and service._thread.is_alive():
            await asyncio.sleep(0.02)

    def _crash(self, reason: BaseException) -> None:
        """Keeps the first reason, which the failures that follow from it would overwrite."""
        super()._crash(self.crash_reason or reason)

    def _new_transport(self) -> _BatchTransport:
        return _BatchTransport(self.conf.broker_consumer, self)

    async def _annotate(self, fetches: AsyncIterable[Fetch]) -> None:
        async for fetch in fetches:
            try:
                await self.consumer.process(fetch)
            except Exception as error:  # left to Faust, the agent would be restarted past the failed fetch
                await self.crash(error)
