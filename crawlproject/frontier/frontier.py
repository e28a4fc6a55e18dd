"""The hosts that this process owns, and whose turn is next. It lives on the event loop and never calls the store."""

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
from crawlproject.frontier.faults import FetchError, Postponed
from crawlproject.frontier.host import Host
from crawlproject.frontier.job import Job
from crawlproject.frontier.outcomes import outcome_of
from crawlproject.frontier.requests import restore
from crawlproject.frontier.ticket import META_KEY, Purpose, Ticket
from crawlproject.model import HostRecord, Status, UrlRow
from crawlproject.policy.urls import host_of, origin_of

logger = logging.getLogger(__name__)

SLOW_SECONDS = 10.0  # a host with a longer delay is given back between its requests
_TURNS_BEFORE_RETRY = 3
_PARSING_PER_HOST = 8  # responses that may wait for the spider or the browser, besides those in flight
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
        self._concurrency = job.options.concurrency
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

    def next_request(self) -> Request | None:
        while self.ready and self._has_room():
            host = self.ready.popleft()
            host.listed = False
            if not host.owned or host.reading:
                continue
            if not host.gate.is_open():
                if host.gate.opens_at - monotonic() > min(SLOW_SECONDS, self.job.options.max_wait):
                    self.needs_store.set()
                continue
            if step := self._next_step(host):
                host.listed = True
                self.ready.append(host)
                if isinstance(step, Request):
                    return step
            elif not host.unfinished or (not host.queue and len(host.out) > host.unfinished):
                self.needs_store.set()  # its stored outcomes may bring more rows, or else it can be released
        return None

    def _has_room(self) -> bool:
        busy = self.in_flight >= self._concurrency or self.unfinished >= 2 * self._concurrency + _PARSING_PER_HOST
        return not busy and not self.buffer.is_full and self.job.writer.has_lease and self.error is None

    def _next_step(self, host: Host) -> Request | bool:
        """A request for the engine, or else whether anything was done."""
        has_page = bool(host.queue) and not host.leaving and self.allowance != 0
        if host.again and (not has_page or host.again[0][0] <= host.turns):
            return self._hand_out(host, host.again.popleft()[1])
        if host.maps and self._is_sitemaps_turn(host):
            return self._start_sitemap(host)
        if not has_page or host.unfinished >= host.gate.width + _PARSING_PER_HOST:
            return False
        if host.lacks_robots(origin := origin_of(host.queue[0].url)):
            return bool(self.read_robots(host, origin, admitted=True))
        return self._start_page(host, host.queue.popleft())

    def _is_sitemaps_turn(self, host: Host) -> bool:
        """Sitemaps alternate with pages, but on a slow host they wait until no page is due."""
        if host.maps.busy or host.leaving:
            return False
        if host.queue and self.allowance == 0:
            return False
        no_pages = host.drained and not host.queue and not host.out
        return no_pages or (host.gate.delay <= SLOW_SECONDS and host.turns > host.maps.last_turn)

    def _start_sitemap(self, host: Host) -> bool:
        if host.maps.waiting:
            host.maps.busy, host.maps.last_turn = True, host.turns
            (ticket := Ticket(Purpose.SITEMAP)).take_place(host)
            self._start(errands.read_next_sitemap(self, host, ticket), host, ticket, "")
        elif host.lacks_robots(origin := host.maps.origins[0]):
            self.read_robots(host, origin, admitted=True)
        elif robots := host.robots(host.maps.origins.popleft()):
            host.maps.add(robots.sitemaps or ["/sitemap.xml"], origin, 0)
        return True

    def _start_page(self, host: Host, row: UrlRow) -> Request | bool:
        host.out.add(row.key)
        if len(host.queue) == self.low_water(host) and not host.drained:
            self.needs_store.set()
        ticket, spider = Ticket(Purpose.PAGE, row, host), self._crawler.spider
        assert spider is not None
        try:
            request = ticket.request(row.url) if row.request is None else restore(ticket, row, spider)
        except ValueError as error:
            self.buffer.add(outcome_of(self.job, ticket, FetchError("callback", str(error))))
            return True
        if self.allowance is not None:
            self.allowance -= 1
        return self._hand_out(host, request)

    def _hand_out(self, host: Host, request: Request) -> Request:
        request.meta[META_KEY].take_place(host)
        host.turns += 1
        host.unfinished += 1
        self.unfinished += 1
        return request

    def high_water(self, host: Host) -> int:
        """How many rows to keep in the host's queue: enough to keep it busy, and few enough that scores count."""
        share = max(30_000 // len(self.hosts), 8) if self.hosts else 8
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
