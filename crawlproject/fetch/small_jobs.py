"""Sends small pages to a parsing process several at a time, since a trip costs as much as such a page."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from cachetools import TTLCache

from crawlproject.extract import jobs
from crawlproject.extract.worker import QUICK_SECONDS, Tier, shared_pool

T = TypeVar("T")

_BATCHES = 3  # under way at once. Only what arrives beyond these waits for company
_MOST_JOBS = 16
_HOSTS_KEPT = 1000


class _Job(NamedTuple):
    work: Callable[[], Any]
    host: str
    result: asyncio.Future[Any]


class SmallJobs:
    """A host that was in a failed batch is left out for a while, so that its pages hold up no other host's."""

    def __init__(self) -> None:
        self._batches = 0
        self._waiting: deque[_Job] = deque()
        self._left_out: TTLCache[str, bool] = TTLCache(_HOSTS_KEPT, ttl=60)

    async def run(self, work: Callable[[], T], host: str) -> T | None:
        """None if the caller is to run it alone, which shows whether it is at fault."""
        if host in self._left_out:
            return None
        result: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Job(work, host, result))
        self._send()
        return await result

    def _send(self) -> None:
        if self._waiting and self._batches < _BATCHES:
            batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), _MOST_JOBS))]
            self._batches += 1
            work = partial(jobs.run_each, [job.work for job in batch])
            sent = asyncio.wrap_future(shared_pool().submit(work, QUICK_SECONDS, Tier.QUICK))
            sent.add_done_callback(partial(self._deliver, batch))

    def _deliver(self, batch: list[_Job], sent: asyncio.Future[list[Any]]) -> None:
        self._batches -= 1
        self._send()
        results = [None] * len(batch) if sent.cancelled() or sent.exception() else sent.result()
        for job, result in zip(batch, results, strict=True):
            if result is None:
                self._left_out[job.host] = True
            if not job.result.done():
                job.result.set_result(result)
