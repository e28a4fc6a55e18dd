"""Chooses what is requested next: which host, and then a retry, robots.txt, a sitemap or a page."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import monotonic

from scrapy import Request

from crawlproject.fetch.budgets import ByteBudget, PageBudget
from crawlproject.fetch.context import RunContext, RunStatus
from crawlproject.fetch.errors import FetchError
from crawlproject.fetch.small_jobs import SmallJobs
from crawlproject.fetch.state import RequestState
from crawlproject.frontier.buffer import WriteBuffer
from crawlproject.frontier.hosts.host import SLOW_SECONDS, Host
from crawlproject.frontier.hosts.politeness import Politeness
from crawlproject.frontier.hosts.pool import HostPool
from crawlproject.frontier.robots_reader import RobotsReader
from crawlproject.frontier.sitemap_reader import SitemapReader
from crawlproject.frontier.tracker import RequestTracker
from crawlproject.policy.scope import is_from_private
from crawlproject.policy.urls import origin_of

_PARSING_PER_HOST = 8  # responses that may wait for the spider or the browser, besides those in flight

#: Makes a row's request. It raises FetchError if it cannot.
Build = Callable[[RequestState], Request]


@dataclass
class RequestSelector:
    _context: RunContext
    _status: RunStatus
    _hosts: HostPool
    _politeness: Politeness
    _tracker: RequestTracker
    _budget: PageBudget
    _buffer: WriteBuffer
    _memory: ByteBudget
    _small_jobs: SmallJobs
    _robots: RobotsReader
    _sitemaps: SitemapReader
    _request_sync: Callable[[], None]

    def next_request(self, build: Build) -> Request | None:
        while self._hosts.ready_count and self._has_room() and (host := self._hosts.next_ready()):
            if host.robots.is_reading or host.health.has_given_up:
                continue
            if not host.gate.is_open():
                if host.gate.opens_at - monotonic() > min(SLOW_SECONDS, self._context.options.max_wait):
                    self._request_sync()
                continue
            if not self._politeness.bad_hosts.has_room_for(host, partial(self._hosts.mark_ready, host)):
                continue
            if step := self._next_step(host, build):
                self._hosts.mark_ready(host, wake=False)
                if isinstance(step, Request):
                    return step
            elif not host.queue.active or (not host.queue and host.queue.has_unstored_outcomes):
                self._request_sync()  # its stored outcomes may bring more rows, or else it can be released
        return None

    @property
    def _most_waiting(self) -> int:
        return _PARSING_PER_HOST + self._small_jobs.backlog

    def _has_room(self) -> bool:
        is_busy = self._tracker.active >= 2 * self._context.options.concurrency + self._most_waiting
        is_full = self._buffer.is_full or self._memory.is_full
        return not is_busy and not is_full and self._politeness.has_room() and self._status.is_working

    def _next_step(self, host: Host, build: Build) -> Request | bool:
        """A request for the engine, or else whether anything was done."""
        has_page = bool(host.queue) and not host.is_leaving and self._budget.allows_page
        has_page = has_page and not host.samples.is_closed(host.queue, self._context.config.rules, host.lessons)
        if retry := host.queue.take_retry(early=not has_page):
            return self._tracker.dispatch(retry.state, retry.request)
        if host.sitemaps and self._is_sitemaps_turn(host):
            self._start_sitemap(host)
            return True
        if not has_page or host.brake.is_on or host.queue.active >= host.gate.width + self._most_waiting:
            return False
        origin = origin_of(host.queue.peek().url)
        if host.robots.lacks(origin):
            self._robots.read(host, origin, is_from_private(host.queue.peek()), reserve=True)
            return True
        return self._start_page(host, build)

    def _is_sitemaps_turn(self, host: Host) -> bool:
        """Sitemaps alternate with pages, but on a slow host they wait until no page is due."""
        if host.sitemaps.is_reading or host.is_leaving or (host.queue and not self._budget.allows_page):
            return False
        return host.queue.is_done or (host.gate.delay <= SLOW_SECONDS and host.queue.turns > host.sitemaps.last_turn)

    def _start_sitemap(self, host: Host) -> None:
        origin = host.sitemaps.next_origin
        if origin is None:
            self._sitemaps.read_next(host)
        elif host.robots.lacks(origin):
            self._robots.read(host, origin, host.health.is_private, reserve=True)
        else:
            rules = host.robots.rules(origin)
            host.sitemaps.expand_origin((rules.sitemaps or ["/sitemap.xml"]) if rules else ())

    def _start_page(self, host: Host, build: Build) -> Request | bool:
        state = self._tracker.begin(host)
        if len(host.queue) == self._hosts.queue_target(host) // 2 and not host.queue.is_drained:
            self._request_sync()
        try:
            request = build(state)
        except FetchError as error:
            self._tracker.finish(state, error)
            return True
        return self._tracker.dispatch(state, request)
