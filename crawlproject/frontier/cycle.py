"""Keeps the frontier and the store in step: at least twice a second, and at once when the frontier runs dry."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

from crawlproject.frontier.exchange import Delivery, Exchange, Order, Refill
from crawlproject.frontier.frontier import SLOW_SECONDS, Frontier
from crawlproject.frontier.host import Host

_LONGEST_GAP = 0.4
_BUSY_GAP = 0.1  # while there is plenty to fetch, so that batches grow
_BUSY_REQUESTS = 8
_SAVE_SECONDS = 15.0
_TENURE_SECONDS = 120.0  # when hosts are queueing for a place
_LONGEST_TENURE = 900.0  # on being claimed again, it is seen whether its sitemaps have fallen due
_LOAN_SECONDS = 3.0
_HOSTS_PER_CONNECTION = 4  # most hosts are waiting out their delay at any moment
_CLAIMS_AT_ONCE = 100


class Cycle:
    def __init__(self, frontier: Frontier, before: Callable[[], object], on_change: Callable[[], None]) -> None:
        self.engine_idle = False
        self.done = False
        self._frontier = frontier
        self._job = frontier.job
        self._before = before
        self._on_change = on_change
        self._exchange = Exchange(frontier.job, lambda: frontier.is_closing)
        self._thread = ThreadPoolExecutor(1, "store")
        self._capacity = max(_HOSTS_PER_CONNECTION * frontier.job.options.concurrency, 64)
        self._out_of_pages = False
        self._stopped = False

    async def run(self) -> None:
        frontier, loop = self._frontier, asyncio.get_running_loop()
        try:
            while not self._stopped:
                began = monotonic()
                frontier.needs_store.clear()
                self._before()
                order = self._order()
                self._take(order, await loop.run_in_executor(self._thread, self._exchange.carry_out, order))
                del order
                alarm = loop.call_later(began + _LONGEST_GAP - monotonic(), frontier.needs_store.set)
                if frontier.in_flight >= _BUSY_REQUESTS and not frontier.buffer.is_full:
                    await asyncio.sleep(began + _BUSY_GAP - monotonic())
                await frontier.needs_store.wait()
                alarm.cancel()
            self._before()
            await loop.run_in_executor(self._thread, self._exchange.carry_out, self._last_order())
        finally:
            self._thread.shutdown(wait=False)

    def stop(self) -> None:
        """`run` returns once everything is written."""
        self._stopped = True
        self._frontier.needs_store.set()

    def turn_everyone_away(self) -> None:
        for host in list(self._frontier.hosts.values()):
            host.gate.turn_away("the run is ending")
        self._answer_borrowers()

    def _order(self) -> Order:
        frontier, now = self._frontier, monotonic()
        closing, lost = frontier.is_closing, self._job.writer.lost
        leavers = [host for host in list(frontier.hosts.values()) if lost or self._is_over(host, now)]
        releases = {host.name: host.drained and not host.queue for host in leavers}
        for host in leavers:
            frontier.let_go(host)
        order = Order(frontier.buffer.take(), set(frontier.hosts), [host.snapshot() for host in leavers], releases)
        written = {outcome.row.key for outcome in order.batch.outcomes}
        for host in frontier.hosts.values():
            if host.conduct.news or now - host.saved_at > _SAVE_SECONDS:
                order.saves.append(host.snapshot())
            hungry = not host.drained or not written.isdisjoint(host.out) or bool(order.batch.listings)
            if hungry and len(host.queue) <= frontier.low_water(host) and not host.leaving and not closing:
                passing = [*(host.out - written), *(row.key for row in host.queue)]
                order.refills[host.name] = Refill(frontier.high_water(host) - len(host.queue), passing, host.drained)
        order.capacity, order.borrows = self._capacity, set(frontier.wanted) - order.held
        if len(frontier.ready) < self._job.options.concurrency and not closing and not self._out_of_pages:
            order.claims = _CLAIMS_AT_ONCE
        if frontier.allowance is not None:
            queued = sum(len(host.queue) for host in frontier.hosts.values())
            order.pages = min(queued, 2 * self._job.options.concurrency) - frontier.allowance
            frontier.allowance += min(order.pages, 0)
        order.idle, order.rejoin = self.engine_idle and not closing, lost
        return order

    def _is_over(self, host: Host, now: float) -> bool:
        """Is it time to give the host back?"""
        wait, max_wait = host.gate.opens_at - now, self._job.options.max_wait
        if wait > max_wait and (pause := host.conduct.pause_reason()):
            host.gate.turn_away(f"{host.name} is paused: {pause}")
            return host.is_quiet
        if not host.is_quiet or host.again:
            return False
        if host.leaving or (wait > SLOW_SECONDS and not host.maps.waiting):
            return True
        lent = now - host.borrowed_at < _LOAN_SECONDS and (self._frontier.unfinished or self._frontier.tasks)
        return host.drained and not (host.queue or host.out or host.maps or lent)

    def _take(self, order: Order, delivery: Delivery) -> None:
        frontier, hosts = self._frontier, self._frontier.hosts
        frontier.buffer.written()
        stirred = {record.name: frontier.adopt(record) for record in delivery.claimed}
        for outcome in order.batch.outcomes:
            if host := hosts.get(outcome.row.host):
                host.out.discard(outcome.row.key)
                stirred[host.name] = host
        for name in delivery.woken & hosts.keys():
            hosts[name].drained = False
        for name in delivery.traps.keys() & hosts.keys():
            hosts[name].traps = delivery.traps[name]
        for name, (rows, drained) in delivery.rows.items():
            if host := hosts.get(name):
                host.queue.extend(rows)
                host.drained = drained
                stirred[name] = host
        if frontier.allowance is not None and order.pages:
            frontier.allowance += max(delivery.pages, 0)
            self._out_of_pages = delivery.pages < order.pages
        self._share_out(delivery)
        self._answer_borrowers()
        for host in hosts.values() if delivery.pages > 0 else stirred.values():
            frontier.review(host)
        if delivery.again or any(
            not hosts[name].queue for name in (delivery.woken & hosts.keys()) - delivery.rows.keys()
        ):
            frontier.needs_store.set()
        if len(delivery.claimed) >= _CLAIMS_AT_ONCE:
            frontier.needs_store.set()
        at_limit = self._out_of_pages and frontier.allowance == 0 and not any(host.again for host in hosts.values())
        self.done = (delivery.done or (at_limit and not frontier.unfinished)) and not frontier.buffer
        self._on_change()

    def _share_out(self, delivery: Delivery) -> None:
        hosts = self._frontier.hosts
        for name in hosts.keys() & set(delivery.asked_for):
            hosts[name].leaving = True
        staying, now = [host for host in hosts.values() if not host.leaving], monotonic()
        for host in staying[delivery.share :]:
            host.leaving = now - host.borrowed_at > _LOAN_SECONDS and now - host.claimed_at > _LONGEST_GAP
        crowded = len(staying) >= self._capacity or len(self._frontier.ready) >= self._job.options.concurrency
        for host in staying[:_CLAIMS_AT_ONCE]:
            if now - host.claimed_at > (_TENURE_SECONDS if crowded else _LONGEST_TENURE) and not host.maps:
                host.leaving = True

    def _answer_borrowers(self) -> None:
        """Those whose host has not come will ask again, after a while."""
        frontier = self._frontier
        for name in list(frontier.wanted):
            if name in frontier.hosts or frontier.is_closing:
                frontier.wanted.pop(name).set()
                if name in frontier.hosts:
                    frontier.hosts[name].borrowed_at = monotonic()
            else:
                asyncio.get_running_loop().call_later(_LONGEST_GAP, frontier.wanted.pop(name).set)

    def _last_order(self) -> Order:
        frontier, hosts = self._frontier, list(self._frontier.hosts.values())
        releases = {host.name: host.drained and not host.queue and not host.again for host in hosts}
        for host in hosts:
            frontier.let_go(host)
        saves = [host.snapshot() for host in hosts]
        return Order(frontier.buffer.take(), set(), saves, releases, pages=-(frontier.allowance or 0), last=True)
