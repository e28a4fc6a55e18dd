"""The hosts that this process owns, and its requests under way. It runs on the event loop, away from the store."""

from __future__ import annotations

import asyncio
import logging
from collections import deque
from collections.abc import Coroutine
from time import monotonic
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlproject.frontier import engine, errands
from crawlproject.frontier.buffer import Buffer
from crawlproject.frontier.faults import Postponed
from crawlproject.frontier.host import Host
from crawlproject.frontier.job import Job
from crawlproject.frontier.outcomes import outcome_of
from crawlproject.frontier.ticket import META_KEY, Purpose, Ticket
from crawlproject.model import HostRecord, Status
from crawlproject.policy.urls import host_of

logger = logging.getLogger(__name__)

SLOW_SECONDS = 10.0  # a host with a longer delay is given back between its requests
_TURNS_BEFORE_RETRY = 3
_BORROW_SECONDS = 60.0
_SETTLED = (Status.FETCHED, Status.GONE)  # an outage leaves the stored items as they are
_ATTRIBUTE = "crawlproject_frontier"


def frontier_of(crawler: Crawler) -> Frontier:
    frontier: Frontier = getattr(crawler, _ATTRIBUTE)
    return frontier


class Frontier:
    def __init__(self, crawler: Crawler, job: Job) -> None:
        self.job = job
        self.hosts: dict[str, Host] = {}
        self.ready: deque[Host] = deque()  # hosts that may have a request to hand out
        self.wanted: dict[str, asyncio.Event] = {}  # hosts that a request from outside the queues waits for
        self.needs_store = asyncio.Event()
        self.buffer = Buffer(self.needs_store.set)
        self.allowance: int | None = None if job.options.max_pages is None else 0  # drawn from `max_pages`
        self.in_flight = 0
        self.unfinished = 0
        self.error: Exception | None = None  # what stopped the run
        self.tasks: set[asyncio.Task[None]] = set()
        self._crawler = crawler
        setattr(crawler, _ATTRIBUTE, self)

    @property
    def is_closing(self) -> bool:
        return self.error is not None or engine.is_closing(self._crawler)

    @property
    def is_working(self) -> bool:
        return self.job.writer.has_lease and not self.is_closing

    # Requests from outside the queues.

    async def fetch(self, request: Request) -> Response:
        """Download a request made by `Ticket.request`, under every rule of the crawl. Redirects are not followed."""
        ticket: Ticket = request.meta[META_KEY]
        try:
            if self.is_closing:
                raise Postponed("the run is ending")
            return await self._crawler.engine.download_async(request)
        finally:
            ticket.leave_gate()

    async def host_for(self, ticket: Ticket, url: str) -> Host:
        """The URL's host, once this process owns it."""
        name = host_of(url)
        if ticket.place is not None and ticket.place.name == name and ticket.place.owned:
            return ticket.place
        ticket.leave_gate()
        deadline = monotonic() + _BORROW_SECONDS
        while name not in self.hosts:
            if self.is_closing or monotonic() > deadline:
                raise Postponed(f"another worker has {name}")
            self.needs_store.set()
            await self.wanted.setdefault(name, asyncio.Event()).wait()
        self.hosts[name].borrowed_at = monotonic()
        return self.hosts[name]

    def read_robots(self, host: Host, origin: str, admitted: bool = False) -> asyncio.Task[None]:
        if origin not in host.reading:
            ticket = Ticket(Purpose.ROBOTS)
            if admitted:
                ticket.take_place(host)
            host.reading[origin] = self._start(errands.read_robots(self, host, origin, ticket), host, ticket, origin)
        return host.reading[origin]

    def read_sitemap(self, host: Host) -> None:
        host.maps.busy, host.maps.last_turn = True, host.turns
        (ticket := Ticket(Purpose.SITEMAP)).take_place(host)
        self._start(errands.read_next_sitemap(self, host, ticket), host, ticket, "")

    def _start(self, errand: Coroutine[Any, Any, None], host: Host, ticket: Ticket, origin: str) -> asyncio.Task[None]:
        async def run() -> None:
            try:
                await errand
            except Exception:
                logger.exception("A request to %s for robots.txt or a sitemap went wrong", host.name)
            finally:
                if ticket.purpose is Purpose.ROBOTS:
                    del host.reading[origin]
                else:
                    host.maps.busy = False
                ticket.leave_gate()
                self.review(host)

        self.tasks.add(task := asyncio.create_task(run()))
        task.add_done_callback(self.tasks.discard)
        return task

    # The queues.

    def adopt(self, record: HostRecord) -> Host:
        if record.name not in self.hosts:
            self.hosts[record.name] = Host(self.job, record, self._count, self.review)
        return self.hosts[record.name]

    def let_go(self, host: Host) -> None:
        host.owned = False
        host.queue.clear()
        host.gate.turn_away(f"{host.name} has changed hands")
        self.give_up_retries(host)
        del self.hosts[host.name]

    def _count(self, change: int) -> None:
        self.in_flight += change

    def review(self, host: Host) -> None:
        """Something has changed, so the host may have a request to hand out."""
        if not host.listed and host.owned:
            host.listed = True
            self.ready.append(host)
        engine.wake(self._crawler)

    def high_water(self, host: Host) -> int:
        """How many rows to keep in the host's queue: enough to keep it busy, and few enough that scores count."""
        share = max(16_000 // len(self.hosts), 8) if self.hosts else 8
        return min(share, 1000, int(20 / host.gate.delay) + 4 if host.gate.delay else share)

    def low_water(self, host: Host) -> int:
        return self.high_water(host) // 2

    # Requests coming back.

    def try_again(self, ticket: Ticket, request: Request) -> None:
        """A downloader middleware has asked for another try."""
        host = self._come_back(ticket)
        host.again.append((host.turns + _TURNS_BEFORE_RETRY, request))
        if not host.owned:
            self.give_up_retries(host)

    def give_up_retries(self, host: Host) -> None:
        while host.again:
            ticket: Ticket = host.again.popleft()[1].meta[META_KEY]
            self._settle(ticket, host, ticket.answer if ticket.tries and not ticket.own_redirects else None)

    def finish(self, ticket: Ticket, answer: Response | BaseException) -> None:
        """The request is through the downloader, the spider and the pipelines."""
        host, ticket.finished = self._come_back(ticket), True
        self._settle(ticket, host, None if ticket.postponed or isinstance(answer, Postponed) else answer)

    def _come_back(self, ticket: Ticket) -> Host:
        assert ticket.home is not None
        ticket.leave_gate()
        ticket.home.unfinished -= 1
        self.unfinished -= 1
        self.review(ticket.home)
        return ticket.home

    def _settle(self, ticket: Ticket, host: Host, answer: Response | BaseException | None) -> None:
        assert ticket.row is not None
        ticket.answer = None  # which refers back to the ticket, and would keep the body until the next collection
        outcome = None if answer is None else outcome_of(self.job, ticket, answer)
        if self.allowance is not None and not (outcome.requested if outcome else ticket.tries):
            self.allowance += 1
        if outcome is not None:
            replaces = ticket.items is not None and ticket.row.fetched_at is not None and outcome.status in _SETTLED
            if ticket.items or replaces:
                self.buffer.add_items(ticket.row.key, ticket.items or [])
            self.buffer.add(outcome)
        elif host.owned:
            host.out.discard(ticket.row.key)
            host.queue.appendleft(ticket.row)
