"""Sends small pages to a parsing process in batches.

A trip costs as much as such a page. And pages that come back together are finished, and replaced by new requests, while
that code is still in the processor's cache.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from cachetools import TTLCache

from crawlproject.extract import jobs
from crawlproject.extract.pool.pool import QUICK_SECONDS, Tier, shared_pool

T = TypeVar("T")

BATCH_PAGES = 32
_BATCHES = 3  # under way at once
_PATIENCE_SECONDS = 0.1  # for a batch that is not full, behind one that is slow
_HOSTS_KEPT = 1000


class _Job(NamedTuple):
    work: Callable[[], Any]
    host: str
    result: asyncio.Future[Any]


class SmallJobs:
    """A host that was in a failed batch is left out for a while, so that its pages hold up no other host's."""

    def __init__(self, may_start: Callable[[], bool] | None = None) -> None:
        self._may_start = may_start
        self._batches = 0
        self._sent = 0  # the jobs in those
        self._timer: asyncio.TimerHandle | None = None
        self._waiting: deque[_Job] = deque()
        self._left_out: TTLCache[str, bool] = TTLCache(_HOSTS_KEPT, ttl=60)

    @property
    def backlog(self) -> int:
        """How many more responses than usual the scheduler may let wait, so that batches fill."""
        return min(len(self._waiting) + self._sent, _BATCHES * BATCH_PAGES)

    async def run(self, work: Callable[[], T], host: str) -> T | None:
        """None if the caller is to run it alone, which shows whether it is at fault."""
        if host in self._left_out:
            return None
        result: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Job(work, host, result))
        self._send()
        return await result

    def _send(self, is_overdue: bool = False) -> None:
        """While a batch is under way, the next one waits until it is full."""
        if is_overdue:
            self._timer = None
        is_ready = is_overdue or not self._batches or len(self._waiting) >= BATCH_PAGES
        if self._waiting and is_ready and self._batches < _BATCHES:
            self._start([self._waiting.popleft() for _ in range(min(len(self._waiting), BATCH_PAGES))])
        if self._waiting and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._send, True)

    def _start(self, batch: list[_Job]) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
        self._batches += 1
        self._sent += len(batch)
        work = partial(jobs.run_each, [job.work for job in batch])
        sent = shared_pool().submit(work, QUICK_SECONDS, Tier.QUICK, may_start=self._may_start, may_move_up=False)
        asyncio.wrap_future(sent).add_done_callback(partial(self._deliver, batch))

    def _deliver(self, batch: list[_Job], sent: asyncio.Future[list[Any]]) -> None:
        self._batches -= 1
        self._sent -= len(batch)
        self._send()
        results = [None] * len(batch) if sent.cancelled() or sent.exception() else sent.result()
        for job, result in zip(batch, results, strict=True):
            if result is None:
                self._left_out[job.host] = True
            if not job.result.done():
                job.result.set_result(result)
