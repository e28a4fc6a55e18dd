"""Keeps the frontier and the store in step: at least twice a second, and at once when the frontier runs dry."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from time import monotonic

from crawlproject.fetch.budgets import HOSTS_PER_CONNECTION, PageBudget
from crawlproject.fetch.context import RunContext, RunStatus
from crawlproject.frontier.buffer import WriteBuffer
from crawlproject.frontier.fetcher import Fetcher
from crawlproject.frontier.hosts.host import SLOW_SECONDS, Host
from crawlproject.frontier.hosts.politeness import Politeness
from crawlproject.frontier.hosts.pool import HostPool
from crawlproject.frontier.sync.exchange import Refill, StoreExchange, SyncRequest, SyncResult
from crawlproject.frontier.sync.steering import SteeringFollower
from crawlproject.frontier.tracker import RequestTracker
from crawlproject.model import UrlRow
from crawlproject.store.workers import WorkerReport

_LONGEST_GAP = 0.4
_BUSY_GAP = 0.1  # while there is plenty to fetch, so that batches grow
_BUSY_REQUESTS = 8
_SAVE_SECONDS = 15.0
_SOONER_SAVE_SECONDS = 2.0  # while there are few hosts, so that the console keeps up
_FEW_HOSTS = 32
_TENURE_SECONDS = 120.0  # when hosts are queueing for a place
_LONGEST_TENURE = 900.0  # on being claimed again, it is seen whether its sitemaps have fallen due
_LOAN_SECONDS = 3.0
_PAGES_PER_CONNECTION = 4  # drawn from `max_pages` ahead, to outlast a long commit
_CLAIMS_AT_ONCE = 100


@dataclass
class StoreSync:
    """Only values cross to the store's thread: a `SyncRequest` one way, and a `SyncResult` the other."""

    _context: RunContext
    _status: RunStatus
    _hosts: HostPool
    _politeness: Politeness
    _tracker: RequestTracker
    _fetcher: Fetcher
    _budget: PageBudget
    _buffer: WriteBuffer
    _due: asyncio.Event
    _on_change: Callable[[], None]

    def __post_init__(self) -> None:
        self._exchange = StoreExchange(self._context.fork(), lambda: self._status.is_closing)
        self._thread = ThreadPoolExecutor(1, "store")
        self._steering = SteeringFollower(self._context, self._status, self._hosts, self._politeness)
        self._is_idle = self._is_done = self._is_stopped = False

    @property
    def is_done(self) -> bool:
        """The run has nothing left to fetch, and all that it fetched is stored."""
        return self._is_done and not self._buffer

    def note_idle(self) -> None:
        """The spider's start requests have run out."""
        if not self._is_idle:
            self._is_idle = True
            self._due.set()

    async def stored_row(self, key: str) -> UrlRow | None:
        return await asyncio.to_thread(self._context.crawl.urls.get, key)

    async def run(self, before_each: Callable[[], object]) -> None:
        loop = asyncio.get_running_loop()
        await self._steering.begin()
        steering = asyncio.create_task(self._steering.run())
        try:
            while not self._is_stopped:
                began = monotonic()
                self._due.clear()
                before_each()
                request = self._request()
                self._apply(request, await loop.run_in_executor(self._thread, self._exchange.carry_out, request))
                del request
                alarm = loop.call_later(began + _LONGEST_GAP - monotonic(), self._due.set)
                if self._politeness.in_flight >= _BUSY_REQUESTS and not self._buffer.is_full:
                    await asyncio.sleep(began + _BUSY_GAP - monotonic())
                await self._due.wait()
                alarm.cancel()
            before_each()
            request = self._releasing(list(self._hosts))
            request.pages, request.last = self._budget.order(0), True
            await loop.run_in_executor(self._thread, self._exchange.carry_out, request)
        finally:
            steering.cancel()
            self._thread.shutdown(wait=False)

    def stop(self) -> None:
        """`run` returns once everything is written."""
        self._is_stopped = True
        self._due.set()

    @property
    def _capacity(self) -> int:
        usual = max(HOSTS_PER_CONNECTION * self._context.options.concurrency, 64)
        return usual + min(sum(host.health.is_bad for host in self._hosts), usual)  # they must not keep others out

    def _releasing(self, leavers: list[Host]) -> SyncRequest:
        releases = {host.name: host.queue.is_dry for host in leavers}
        reports = {host.name: reason for host in self._hosts if (reason := host.take_report())}
        for host in leavers:
            self._hosts.release(host)
            self._tracker.abandon_retries(host)
        owned, saves = {host.name for host in self._hosts}, [host.snapshot() for host in leavers]
        self._is_done = self._is_done and not self._buffer
        return SyncRequest(self._buffer.take(), self._steering.steering, owned, saves, releases, suspects=reports)

    def _request(self) -> SyncRequest:
        now, concurrency = monotonic(), self._context.options.concurrency
        closing, lost = self._status.is_closing, self._context.writer.lease.is_lost
        request = self._releasing([host for host in self._hosts if lost or self._is_over(host, now)])
        written = {outcome.row.key for outcome in request.batch.outcomes}
        save_seconds = _SOONER_SAVE_SECONDS if len(self._hosts) <= _FEW_HOSTS else _SAVE_SECONDS
        for host in self._hosts:
            if host.health.has_news or now - host.saved_at > save_seconds:
                request.saves.append(host.snapshot())
            queue = host.queue
            if closing or host.is_leaving or not (request.batch.link_batches or queue.may_gain_from(written)):
                continue
            if len(queue) <= (target := self._hosts.queue_target(host)) // 2:
                request.refills[host.name] = Refill(target - len(queue), queue.keys_in_hand(written), queue.is_drained)
        request.capacity, request.borrows = self._capacity, self._hosts.wanted
        if not closing and not self._budget.is_drained:
            request.claims = max(_CLAIMS_AT_ONCE, 2 * len(self._hosts))  # few at first, so that fetching starts soon
        queued = sum(len(host.queue) for host in self._hosts)
        request.pages = self._budget.order(min(queued + len(request.refills), _PAGES_PER_CONNECTION * concurrency))
        request.report = WorkerReport(len(self._hosts), queued, self._politeness.in_flight)
        request.idle, request.rejoin = self._is_idle and not closing, lost
        return request

    def _is_over(self, host: Host, now: float) -> bool:
        """Is it time to give the host back?"""
        wait = host.gate.opens_at - now
        if host.health.has_given_up:
            return host.is_quiet
        if wait > self._context.options.max_wait and (pause := host.gate.why_closed()):
            host.gate.turn_away(f"{host.name} is paused: {pause}")
            return host.is_quiet
        if not host.is_quiet or host.queue.has_retries:
            return False
        if host.is_leaving or (wait > SLOW_SECONDS and not host.sitemaps.has_waiting):
            return True
        is_lent = now - host.borrowed_at < _LOAN_SECONDS and (self._tracker.active or self._fetcher.is_busy)
        return host.queue.is_done and not (host.sitemaps or is_lent)

    def _apply(self, request: SyncRequest, result: SyncResult) -> None:
        hosts = self._hosts
        self._buffer.note_written()
        self._context.adopt(result.run, result.seed_scope)
        stirred = dict.fromkeys(map(hosts.adopt, result.claimed))
        for outcome in request.batch.outcomes:
            if host := hosts.get(outcome.row.host):
                host.queue.note_stored(outcome.row.key)
                host.brake.note_stored(outcome.row.key)
                stirred[host] = None
        woken = list(filter(None, map(hosts.get, result.committed.woken)))
        for host in woken:
            host.queue.note_new_rows()
        for name, lessons in result.committed.lessons.items():
            if host := hosts.get(name):
                host.lessons = lessons
        for name, (rows, drained) in result.rows.items():
            if host := hosts.get(name):
                host.queue.refill(rows, drained)
                stirred[host] = None
        for host in filter(None, map(hosts.get, result.spot_checked)):
            host.queue.reload()
            self._due.set()
        for host in filter(None, map(hosts.get, result.suspects)):
            host.stop_as_suspect(result.suspects[host.name])
        self._budget.receive(request.pages, result.pages)
        self._share_out(result)
        self._politeness.bad_hosts.note_hosts_changed()
        hosts.answer_borrowers(0.0 if self._status.is_closing else _LONGEST_GAP)
        for host in hosts if result.pages > 0 else stirred:
            hosts.mark_ready(host, wake=False)
        is_starved = any(not host.queue and host.name not in result.rows for host in woken)
        has_rows = any(rows for rows, _ in result.rows.values())
        lacks_pages = has_rows and not (self._budget.allows_page or self._budget.is_drained)
        if result.again or is_starved or lacks_pages or len(result.claimed) >= _CLAIMS_AT_ONCE:
            self._due.set()
        at_limit = self._budget.is_exhausted and not any(host.queue.has_retries for host in hosts)
        self._is_done = result.done or (at_limit and not self._tracker.active)
        self._on_change()

    def _share_out(self, result: SyncResult) -> None:
        for host in filter(None, map(self._hosts.get, result.asked_for)):
            host.begin_leaving()
        staying, now = [host for host in self._hosts if not host.is_leaving], monotonic()
        for host in staying[result.share :]:
            if now - host.borrowed_at > _LOAN_SECONDS and now - host.claimed_at > _LONGEST_GAP:
                host.begin_leaving()
        is_crowded = len(staying) >= self._capacity or self._hosts.ready_count >= self._context.options.concurrency
        for host in staying[:_CLAIMS_AT_ONCE]:
            if now - host.claimed_at > (_TENURE_SECONDS if is_crowded else _LONGEST_TENURE) and not host.sitemaps:
                host.begin_leaving()
