"""The cluster as visitors see it. It is read on demand and let go when they leave, so no visitors means no cost."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from math import inf

from stream.errors import GeochirpError
from stream.web import metrics
from stream.web.backend import Backend, Progress, Worker
from stream.web.budget import CpuBudget
from stream.web.estimates import PublishedEstimates
from stream.web.feed import MAX_RATE, TICK_S, Subscription, decode_heading

IDLE_S = 120  # estimates unread for this long are read afresh, as Kafka keeps a tombstone only for a while
FRESH_S = 0.25
CATCH_UP_S = 20
MAX_STREAM_CLIENTS = 64

log = logging.getLogger(__name__)


class Unavailable(GeochirpError):
    """The request is sound, and worth making again soon."""


class ClusterView:
    def __init__(self, backend: Backend) -> None:
        self.budget = CpuBudget()
        self._backend = backend
        self._lock = asyncio.Lock()
        self._used_at = -inf
        self._estimates = PublishedEstimates()
        self._estimates_read_at = self._estimates_whole_at = -inf
        self._subscriptions: set[Subscription] = set()
        self._subscribed = asyncio.Event()

    @property
    def worker(self) -> Worker:
        return self._backend.worker

    def require_ready(self) -> None:
        if problem := self.worker.readiness_problem():
            raise Unavailable(f"the worker is not ready: {problem}")

    async def progress(self) -> Progress:
        async with self._reading() as backend:
            return await backend.progress()

    async def estimates(self) -> PublishedEstimates:
        """All that had been published a moment ago."""
        deadline = time.monotonic() + CATCH_UP_S
        while (now := time.monotonic()) - self._estimates_whole_at > FRESH_S:
            if now > deadline:
                raise Unavailable("still reading the published estimates")
            await self.budget.turn()
            async with self._reading() as backend:
                afresh = time.monotonic() - self._estimates_read_at > IDLE_S
                changes = await backend.estimate_changes(afresh)
                if afresh:
                    self._estimates = PublishedEstimates()
                self._estimates.apply(changes)
                self._estimates_read_at = time.monotonic()
                if changes.caught_up:
                    self._estimates_whole_at = self._estimates_read_at
                    break
        await self.budget.turn()  # or all who waited here would do their work back to back
        return self._estimates

    @asynccontextmanager
    async def subscribed(self, subscription: Subscription) -> AsyncIterator[None]:
        """Offers the subscription every annotation that is written from now on."""
        async with self._reading() as backend:
            if len(self._subscriptions) >= MAX_STREAM_CLIENTS:
                raise Unavailable(f"this worker already has {MAX_STREAM_CLIENTS} stream clients")
            if not self._subscriptions:
                await backend.skip_annotations()
            self._subscriptions.add(subscription)
        self._subscribed.set()
        try:
            with metrics.STREAM_CLIENTS.track_inprogress():
                yield
        finally:
            self._subscriptions.remove(subscription)

    async def run(self) -> None:
        """Feeds the subscriptions and closes an unused backend, until cancelled."""
        try:
            while True:
                try:
                    await asyncio.wait_for(self._subscribed.wait(), IDLE_S / 4)
                    await self._feed_subscriptions()
                except TimeoutError:
                    await self._close_if_idle()
        finally:
            await self._backend.close()

    async def _feed_subscriptions(self) -> None:
        fed_at = time.monotonic()
        while self._subscriptions:
            await asyncio.sleep(TICK_S)
            await self.budget.turn()
            elapsed_s, fed_at = time.monotonic() - fed_at, time.monotonic()
            try:
                await self._feed_once(elapsed_s)
            except Exception as error:  # the clients stay connected through an outage
                log.debug("could not read annotations for the stream's clients: %s", error)
                await asyncio.sleep(1)
        self._subscribed.clear()

    async def _feed_once(self, elapsed_s: float) -> None:
        rate = max((MAX_RATE if each.filters else each.rate for each in self._subscriptions), default=1)
        async with self._reading() as backend:
            lines, skipped = await backend.new_annotations(rate)  # a second's worth, to ride out a burst
        headings = list(map(decode_heading, lines)) if any(each.filters for each in self._subscriptions) else []
        for each in self._subscriptions:
            wanted = [lines[row] for row, post in enumerate(headings) if each.wanted(post)] if each.filters else lines
            each.offer(wanted, skipped, elapsed_s)

    async def _close_if_idle(self) -> None:
        async with self._lock:
            if time.monotonic() - self._used_at > IDLE_S:
                self._estimates, self._estimates_read_at = PublishedEstimates(), -inf
                await self._backend.close()

    @asynccontextmanager
    async def _reading(self) -> AsyncIterator[Backend]:
        self.require_ready()  # before that the topics may not exist, and asking for one can make Kafka create it
        async with self._lock:
            self._used_at = time.monotonic()
            try:
                yield self._backend
            except GeochirpError as error:
                raise Unavailable(str(error)) from error
