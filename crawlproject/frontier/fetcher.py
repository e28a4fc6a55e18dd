"""Requests that have no row: robots.txt, sitemaps, and what a page or a cookie wall needs."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

from scrapy import Request
from scrapy.http import Response

from crawlproject.fetch.budgets import ByteBudget
from crawlproject.fetch.context import RunStatus
from crawlproject.fetch.errors import Postponed
from crawlproject.fetch.state import RequestState
from crawlproject.frontier.hosts.host import Host
from crawlproject.frontier.hosts.politeness import Politeness
from crawlproject.frontier.hosts.pool import HostPool

logger = logging.getLogger(__name__)

Fetch = Callable[[str], Awaitable[Response]]


class Fetcher:
    def __init__(
        self,
        download: Callable[[Request], Awaitable[Response]],
        hosts: HostPool,
        politeness: Politeness,
        status: RunStatus,
        memory: ByteBudget,
    ) -> None:
        self._download = download
        self._hosts = hosts
        self._politeness = politeness
        self._status = status
        self._memory = memory
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks)

    async def fetch(self, request: Request) -> Response:
        """Download a request made by `RequestState.request`, under every rule. Redirects are not followed."""
        if self._status.is_closing:
            raise Postponed("the run is ending")
        request.meta["dont_redirect"] = True
        return await self._download(request)

    def start(
        self, work: Callable[[Fetch], Coroutine[Any, Any, None]], host: Host, first: RequestState, reserve: bool
    ) -> asyncio.Task[None]:
        """Run `work` in the background. With `reserve`, its `first` request takes the turn that the host has now."""
        states: list[RequestState] = []
        if reserve:
            self._politeness.reserve(first, host)

        def fetch(url: str) -> Awaitable[Response]:
            states.append(RequestState(first.purpose, from_private=states[-1].is_private) if states else first)
            return self.fetch(states[-1].request(url))

        task = asyncio.create_task(work(fetch))
        self._tasks.add(task)
        task.add_done_callback(partial(self._ended, host, first, states))
        return task

    def _ended(self, host: Host, first: RequestState, states: list[RequestState], task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        for state in states or [first]:
            self._politeness.leave(state)
            self._memory.release(state)
        self._hosts.mark_ready(host)
        if not task.cancelled() and (error := task.exception()):
            logger.error("A request to %s for robots.txt or a sitemap went wrong", host.name, exc_info=error)

    async def wait(self) -> None:
        await asyncio.gather(*self._tasks, return_exceptions=True)
