"""Sends a busy host's small pages to a parsing process several at a time, since a trip costs as much as such a page."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

from crawlproject.extract import jobs
from crawlproject.extract.worker import QUICK_SECONDS, Tier, shared_pool

T = TypeVar("T")

_BATCHES_PER_HOST = 3  # under way at once. Only what arrives beyond these waits for company
_MOST_JOBS = 16


class _Job(NamedTuple):
    work: Callable[[], Any]
    result: asyncio.Future[Any]


@dataclass(slots=True)
class _HostJobs:
    batches: int = 0
    waiting: list[_Job] = field(default_factory=list)


class SmallJobs:
    def __init__(self) -> None:
        self._hosts: dict[str, _HostJobs] = {}

    async def run(self, work: Callable[[], T], host: str) -> T | None:
        """None if its batch failed. The caller then runs it alone, which shows whether it was at fault."""
        result: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
        self._hosts.setdefault(host, _HostJobs()).waiting.append(_Job(work, result))
        self._send(host)
        return await result

    def _send(self, host: str) -> None:
        own = self._hosts[host]
        if own.waiting and own.batches < _BATCHES_PER_HOST:
            batch, own.waiting = own.waiting[:_MOST_JOBS], own.waiting[_MOST_JOBS:]
            own.batches += 1
            work = partial(jobs.run_each, [job.work for job in batch])
            sent = asyncio.wrap_future(shared_pool().submit(work, QUICK_SECONDS, Tier.QUICK, host))
            sent.add_done_callback(partial(self._deliver, host, batch))
        elif not own.batches:
            del self._hosts[host]

    def _deliver(self, host: str, batch: list[_Job], sent: asyncio.Future[list[Any]]) -> None:
        self._hosts[host].batches -= 1
        self._send(host)
        results = [None] * len(batch) if sent.cancelled() or sent.exception() else sent.result()
        for job, result in zip(batch, results, strict=True):
            if not job.result.done():
                job.result.set_result(result)
