"""One exchange with the store: write what was fetched, and bring back what to fetch. Runs on a thread of its own."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain, zip_longest

from crawlproject.crawldb.inject import inject
from crawlproject.crawldb.rejudge import rejudge
from crawlproject.crawldb.rounds import next_round
from crawlproject.crawldb.updatedb import Updater
from crawlproject.frontier.buffer import Batch
from crawlproject.frontier.job import Job
from crawlproject.model import HostRecord, UrlRow
from crawlproject.store.connection import StoreFault, explain_fault, is_full, is_passing
from crawlproject.store.hosts import Selection
from crawlproject.terminal import say

_CENSUS_SECONDS = 1.0
_DISK_SECONDS = 10.0
_PATIENCE_SECONDS = 300.0
_CLOSING_PATIENCE_SECONDS = 15.0
_FIRST_ROWS = 16  # for a host just claimed


@dataclass(frozen=True, slots=True)
class Refill:
    wanted: int
    passing: list[str]  # the keys of rows that are queued or under way
    drained: bool  # look only if this exchange gives the host more


@dataclass(slots=True)
class Order:
    batch: Batch
    held: set[str] = field(default_factory=set)  # the hosts that the frontier keeps
    saves: list[tuple[HostRecord, bool]] = field(default_factory=list)
    releases: dict[str, bool] = field(default_factory=dict)  # for each host, whether its queue ran dry
    refills: dict[str, Refill] = field(default_factory=dict)
    borrows: set[str] = field(default_factory=set)
    capacity: int = 0  # the most hosts to own
    claims: int = 0  # the most hosts to take on now
    pages: int = 0  # to draw from `max_pages`, or to give back if negative
    idle: bool = False  # the engine has nothing left but to wait for the frontier
    rejoin: bool = False  # other workers took this one for dead
    last: bool = False


@dataclass(slots=True)
class Delivery:
    claimed: list[HostRecord] = field(default_factory=list)
    rows: dict[str, tuple[list[UrlRow], bool]] = field(default_factory=dict)  # each with whether that was all
    woken: set[str] = field(default_factory=set)
    traps: dict[str, set[str]] = field(default_factory=dict)
    asked_for: list[str] = field(default_factory=list)  # hosts that other workers want to borrow
    share: int = 0  # this worker's fair number of hosts
    pages: int = 0
    again: bool = False  # there may be work now that there was not when hosts were claimed
    done: bool = False


class Exchange:
    def __init__(self, job: Job, is_closing: Callable[[], bool]) -> None:
        self._job = job
        self._crawl = job.crawl
        self._is_closing = is_closing
        self._updater = Updater(job.writer, job.policies)
        self._counted = self._measured = -math.inf
        self._share = 0

    def carry_out(self, order: Order) -> Delivery:
        """Waits out an election or a restart of the store. Raises CrawlError if it cannot."""
        store, began = self._crawl.store, None
        while True:
            try:
                if began is not None:
                    store.revive()
                    self._disown_strays(order)
                if order.rejoin:
                    self._job.writer.register()
                    self._crawl.workers.join(self._job.writer.id, self._job.run.id)
                delivery = self._exchange(order)
            except StoreFault as fault:
                if began is None and is_passing(fault) and not is_full(fault):
                    say("The store is not answering. The crawl waits for it, and loses nothing.")
                began = began or time.monotonic()
                patience = _CLOSING_PATIENCE_SECONDS if order.last or self._is_closing() else _PATIENCE_SECONDS
                if not is_passing(fault) or is_full(fault) or time.monotonic() - began > patience:
                    raise explain_fault(fault) from None
                time.sleep(0.2)
                continue
            if began is not None:
                say("The store is back.")
                delivery.woken |= order.held  # an earlier attempt may have given them rows
            return delivery

    def _disown_strays(self, order: Order) -> None:
        """Give back the hosts that a failed attempt claimed, since the frontier never heard of them."""
        worker, hosts = self._job.writer.id, self._crawl.hosts
        strays = set(hosts.owned_by(worker)) - order.held - order.releases.keys()
        hosts.release(worker, dict.fromkeys(strays, 0.0), {})

    def _exchange(self, order: Order) -> Delivery:
        job, delivery = self._job, Delivery()
        if job.run.mode == "rounds" and not (order.held or order.releases or order.batch.outcomes):
            job.run = self._crawl.entry().run or job.run  # another worker may have begun the next round
        selection = job.selection()
        self._write(order.batch, selection, delivery)
        self._crawl.hosts.save(job.writer.id, order.saves)
        self._release(order.releases, selection)
        if order.pages and job.options.max_pages:
            delivery.pages = self._crawl.draw_pages(order.pages, job.options.max_pages)
        if order.last:
            self._updater.finish()
            return delivery
        self._look_around(order, selection, delivery)
        self._claim(order, selection, delivery)
        for name, refill in order.refills.items():
            if not refill.drained or name in delivery.woken:
                delivery.rows[name] = self._rows(name, selection, refill.wanted, refill.passing)
        if order.idle and not order.held and not delivery.claimed:
            self._when_idle(selection, delivery)
        return delivery

    def _write(self, batch: Batch, selection: Selection, delivery: Delivery) -> None:
        job = self._job
        if batch.seeds:
            list(inject(job.writer, job.policies, batch.seeds))
        self._crawl.items.write(batch.items, job.now(), job.feeder)
        if batch.outcomes or batch.listings:
            committed = self._updater.commit(batch.outcomes, batch.listings, job.segment, selection.cutoff)
            delivery.woken, delivery.traps = committed.woken, committed.traps

    def _release(self, releases: dict[str, bool], selection: Selection) -> None:
        if not releases:
            return
        worker, hosts = self._job.writer.id, self._crawl.hosts
        hosts.clear_due(worker, list(releases))
        dues = {name: self._crawl.urls.next_due(name) for name in releases}
        done = {name: selection.segment for name, dry in releases.items() if dry and selection.segment}
        # A host with work left goes behind those that have not had their turn.
        hosts.release(
            worker, {name: due if due is None else max(due, selection.cutoff) for name, due in dues.items()}, done
        )

    def _look_around(self, order: Order, selection: Selection, delivery: Delivery) -> None:
        job = self._job
        if time.monotonic() - self._counted >= _CENSUS_SECONDS:
            self._counted, self._share = time.monotonic(), order.capacity
            if (workers := len(job.writer.bury_the_dead())) > 1:
                busy = self._crawl.hosts.count_busy(selection, job.now(), workers * order.capacity)
                self._share = max(math.ceil(busy / workers), 1)
                delivery.asked_for = self._crawl.hosts.wanted_from(job.writer.id, job.now())
            job.policies.load_seeds(self._crawl)
        if time.monotonic() - self._measured >= (_CENSUS_SECONDS if self._crawl.store.managed else _DISK_SECONDS):
            self._measured = time.monotonic()
            self._crawl.store.check_room()
        delivery.share = self._share

    def _claim(self, order: Order, selection: Selection, delivery: Delivery) -> None:
        job, hosts = self._job, self._crawl.hosts
        if job.writer.lost:
            return
        if order.borrows:
            delivery.claimed += hosts.borrow(job.writer.id, order.borrows, job.now())
        if (room := min(order.claims, self._share - len(order.held))) > 0:
            delivery.claimed += hosts.claim(job.writer.id, selection, job.now(), room)
        if delivery.claimed:
            job.policies.load_seeds(self._crawl)  # the host may be here because someone has just injected it
        for record in delivery.claimed:
            delivery.rows[record.name] = self._rows(record.name, selection, _FIRST_ROWS, [])

    def _rows(self, host: str, selection: Selection, wanted: int, passing: list[str]) -> tuple[list[UrlRow], bool]:
        urls = self._crawl.urls
        if selection.segment:
            rows = urls.in_segment(host, selection.segment, wanted, passing)
            return rows, len(rows) < wanted
        new = urls.best_new(host, wanted, passing)
        known = urls.most_overdue(host, selection.cutoff, wanted, passing)
        # They alternate, so that neither starves the other.
        rows = [row for row in chain.from_iterable(zip_longest(new, known)) if row is not None]
        return rows[:wanted], len(rows) < wanted

    def _when_idle(self, selection: Selection, delivery: Delivery) -> None:
        job = self._job
        self._updater.finish()
        if self._crawl.hosts.has_work(selection, job.now() + job.options.max_wait):
            return
        entry = self._crawl.entry()
        if entry.judged_roots != entry.roots_version:  # seeds came during the run, and may have widened its scope
            with job.writer.locked():
                rejudge(job.writer, job.policies, only_skipped=True)
            delivery.again = True
        elif job.run.mode == "rounds":
            job.run = next_round(job.writer, job.options, job.run)
            delivery.again = job.run.segment is not None
        delivery.done = not delivery.again and not job.options.watch
