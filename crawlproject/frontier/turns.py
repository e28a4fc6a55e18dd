"""Whose turn is next: which host, and then a retry, robots.txt, a sitemap or a page."""

from __future__ import annotations

from time import monotonic

from scrapy import Request, Spider

from crawlproject.frontier.faults import FetchError
from crawlproject.frontier.frontier import SLOW_SECONDS, Frontier
from crawlproject.frontier.host import Host
from crawlproject.frontier.outcomes import outcome_of
from crawlproject.frontier.requests import restore
from crawlproject.frontier.ticket import META_KEY, Purpose, Ticket
from crawlproject.model import UrlRow
from crawlproject.policy.urls import origin_of

_PARSING_PER_HOST = 8  # responses that may wait for the spider or the browser, besides those in flight


class Turns:
    def __init__(self, frontier: Frontier, spider: Spider) -> None:
        self._frontier = frontier
        self._job = frontier.job
        self._spider = spider

    def next_request(self) -> Request | None:
        while self._frontier.ready and self._has_room():
            host = self._frontier.ready.popleft()
            host.listed = False
            if not host.owned or host.reading:
                continue
            if not host.gate.is_open():
                if host.gate.opens_at - monotonic() > min(SLOW_SECONDS, self._job.options.max_wait):
                    self._frontier.needs_store.set()
                continue
            if step := self._next_step(host):
                host.listed = True
                self._frontier.ready.append(host)
                if isinstance(step, Request):
                    return step
            elif not host.unfinished or (not host.queue and len(host.out) > host.unfinished):
                self._frontier.needs_store.set()  # its stored outcomes may bring more rows, or else it can be released
        return None

    def _has_room(self) -> bool:
        frontier, most = self._frontier, self._job.options.concurrency
        busy = frontier.in_flight >= most or frontier.unfinished >= 2 * most + _PARSING_PER_HOST
        return not busy and not frontier.buffer.is_full and self._job.writer.has_lease and frontier.error is None

    def _next_step(self, host: Host) -> Request | bool:
        """A request for the engine, or else whether anything was done."""
        has_page = bool(host.queue) and not host.leaving and self._frontier.allowance != 0
        if host.again and (not has_page or host.again[0][0] <= host.turns):
            return self._hand_out(host, host.again.popleft()[1])
        if host.maps and self._is_sitemaps_turn(host):
            return self._start_sitemap(host)
        if not has_page or host.unfinished >= host.gate.width + _PARSING_PER_HOST:
            return False
        if host.lacks_robots(origin := origin_of(host.queue[0].url)):
            return bool(self._frontier.read_robots(host, origin, admitted=True))
        return self._start_page(host, host.queue.popleft())

    def _is_sitemaps_turn(self, host: Host) -> bool:
        """Sitemaps alternate with pages, but on a slow host they wait until no page is due."""
        if host.maps.busy or host.leaving:
            return False
        if host.queue and self._frontier.allowance == 0:
            return False
        no_pages = host.drained and not host.queue and not host.out
        return no_pages or (host.gate.delay <= SLOW_SECONDS and host.turns > host.maps.last_turn)

    def _start_sitemap(self, host: Host) -> bool:
        if host.maps.waiting:
            self._frontier.read_sitemap(host)
        elif host.lacks_robots(origin := host.maps.origins[0]):
            self._frontier.read_robots(host, origin, admitted=True)
        elif robots := host.robots(host.maps.origins.popleft()):
            host.maps.add(robots.sitemaps or ["/sitemap.xml"], origin, 0)
        return True

    def _start_page(self, host: Host, row: UrlRow) -> Request | bool:
        host.out.add(row.key)
        if len(host.queue) == self._frontier.low_water(host) and not host.drained:
            self._frontier.needs_store.set()
        ticket = Ticket(Purpose.PAGE, row, host)
        try:
            request = ticket.request(row.url) if row.request is None else restore(ticket, row, self._spider)
        except ValueError as error:
            self._frontier.buffer.add(outcome_of(self._job, ticket, FetchError("callback", str(error))))
            return True
        if self._frontier.allowance is not None:
            self._frontier.allowance -= 1
        return self._hand_out(host, request)

    def _hand_out(self, host: Host, request: Request) -> Request:
        request.meta[META_KEY].take_place(host)
        host.turns += 1
        host.unfinished += 1
        self._frontier.unfinished += 1
        return request
