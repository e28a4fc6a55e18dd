"""One exchange with the store: write what was fetched, and bring back what to fetch. Runs on a thread of its own."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, zip_longest

from crawlproject.crawldb.generate import next_round
from crawlproject.crawldb.inject import inject
from crawlproject.crawldb.refilter import refilter
from crawlproject.crawldb.steering import refilter_for_steering, steered
from crawlproject.crawldb.suspects import OutageGuard
from crawlproject.crawldb.updatedb import Committed, Updater
from crawlproject.crawldb.usage import apply_new_files
from crawlproject.fetch.context import RunContext
from crawlproject.frontier.buffer import Batch
from crawlproject.model import HostRecord, Outcome, SkipReason, UrlRow
from crawlproject.policy.seed_scope import SeedScope
from crawlproject.store.activity import Activity
from crawlproject.store.connection import StoreError, explain_store_error, is_full, is_transient
from crawlproject.store.crawls import RunRecord
from crawlproject.store.hosts import Selection
from crawlproject.store.steering import Steering
from crawlproject.store.workers import WorkerReport
from crawlproject.terminal import say

_SURVEY_SECONDS = 1.0
_REPORT_SECONDS = 1.0
_DISK_SECONDS = 10.0
_PATIENCE_SECONDS = 300.0
_CLOSING_PATIENCE_SECONDS = 15.0
_FIRST_ROWS = 16  # for a host just claimed


@dataclass(frozen=True, slots=True)
class Refill:
    wanted: int
    in_hand: list[str]  # the keys of rows that are queued or under way
    drained: bool  # look only if this exchange gives the host more


@dataclass(slots=True)
class SyncRequest:
    batch: Batch
    steering: Steering
    owned: set[str] = field(default_factory=set)  # the hosts that the frontier keeps
    saves: list[HostRecord] = field(default_factory=list)
    releases: dict[str, bool] = field(default_factory=dict)  # for each host, whether its queue ran dry
    refills: dict[str, Refill] = field(default_factory=dict)
    borrows: set[str] = field(default_factory=set)
    capacity: int = 0  # the most hosts to own
    claims: int = 0  # the most hosts to take on now
    pages: int = 0  # to draw from `max_pages`, or to give back if negative
    idle: bool = False  # the engine has nothing left but to wait for the frontier
    rejoin: bool = False  # other workers took this one for dead
    last: bool = False
    suspects: dict[str, str] = field(default_factory=dict)  # hosts that were marked suspect, with the reasons
    report: WorkerReport = field(default_factory=WorkerReport)


@dataclass(slots=True)
class SyncResult:
    run: RunRecord
    seed_scope: SeedScope
    claimed: list[HostRecord] = field(default_factory=list)
    rows: dict[str, tuple[list[UrlRow], bool]] = field(default_factory=dict)  # each with whether that was all
    committed: Committed = field(default_factory=Committed)
    suspects: dict[str, str] = field(default_factory=dict)  # with the reasons
    spot_checked: set[str] = field(default_factory=set)
    asked_for: list[str] = field(default_factory=list)  # hosts that other workers want to borrow
    share: int = 0  # this worker's fair number of hosts
    pages: int = 0  # drawn from `max_pages`
    has_drawn: bool = False
    again: bool = False  # there may be work now that there was not when hosts were claimed
    done: bool = False


class StoreExchange:
    def __init__(self, context: RunContext, is_closing: Callable[[], bool]) -> None:
        self._context = context
        self._crawl = context.crawl
        self._is_closing = is_closing
        self._updater = Updater(context.writer, context.config)
        self._guard = OutageGuard(context.writer, context.config, self._updater, context.run.id)
        self._counted = self._measured = self._reported_at = -math.inf
        self._steering = Steering(version=-1)
        self._reported = WorkerReport()
        self._activity = Activity(context.crawl)
        self._share = 0
        self._seed_urls = cache(lambda host, _roots_version: context.crawl.urls.seed_origins(host))

    def carry_out(self, request: SyncRequest) -> SyncResult:
        """Waits out an election or a restart of the store. Raises CrawlError if it cannot."""
        store, began = self._crawl.store, None
        # One result serves every attempt, so that what a failed attempt did is neither lost nor done twice.
        result = SyncResult(self._context.run, self._context.config.rules.seed_scope)
        self._activity.add(request.batch.outcomes)
        self._obey(request.steering)
        while True:
            try:
                if began is not None:
                    store.revive()
                    self._release_unreported(request)
                    result.claimed, result.rows = [], {}
                if request.rejoin:
                    self._context.writer.register()
                    self._crawl.workers.join(self._context.writer.id, self._context.run.id)
                    self._reported = WorkerReport()
                self._exchange(request, result)
            except StoreError as error:
                if began is None and is_transient(error) and not is_full(error):
                    say("The store is not answering. The crawl waits for it, and loses nothing.")
                began = began or time.monotonic()
                patience = _CLOSING_PATIENCE_SECONDS if request.last or self._is_closing() else _PATIENCE_SECONDS
                if not is_transient(error) or is_full(error) or time.monotonic() - began > patience:
                    raise explain_store_error(error) from None
                time.sleep(0.2)
                continue
            if began is not None:
                say("The store is back.")
                result.committed.woken |= request.owned  # an earlier attempt may have given them rows
            return result

    def _release_unreported(self, request: SyncRequest) -> None:
        """Give back the hosts that a failed attempt claimed, since the frontier never heard of them."""
        worker, hosts = self._context.writer.id, self._crawl.hosts
        unreported = set(hosts.owned_by(worker)) - request.owned - request.releases.keys()
        hosts.release(worker, dict.fromkeys(unreported, 0.0), {})

    def _exchange(self, request: SyncRequest, result: SyncResult) -> None:
        context = self._context
        if context.run.mode == "rounds" and not (request.owned or request.releases or request.batch.outcomes):
            context.run = self._crawl.entry().run or context.run  # another worker may have begun the next round
        selection = context.selection()
        self._write(request.batch, selection, result)
        apply_new_files(context.writer, context.config, request.saves)
        self._crawl.hosts.save(context.writer.id, request.saves)
        self._review(request, selection, result)
        self._release(request.releases, selection, result.spot_checked)
        if request.pages and context.options.max_pages and not result.has_drawn:
            result.pages = self._crawl.draw_pages(request.pages, context.options.max_pages)
            result.has_drawn = True
        self._report(request)
        if request.last:
            self._updater.finish(is_last=True)
            return
        self._survey(request, selection, result)
        self._claim(request, selection, result)
        for name, refill in request.refills.items():
            if not refill.drained or name in result.committed.woken:
                result.rows[name] = self._rows(name, selection, refill.wanted, refill.in_hand)
        if request.idle and not request.owned and not result.claimed:
            self._when_idle(selection, result)
        result.run, result.seed_scope = context.run, context.config.rules.seed_scope

    def _obey(self, steering: Steering) -> None:
        if steering.version != self._steering.version:
            self._context.config.set_options(steered(self._context.options, steering))
            self._steering = steering

    def _report(self, request: SyncRequest) -> None:
        report = replace(request.report, commits_by=self._steering.version)
        is_awaited = request.last or report.commits_by != self._reported.commits_by
        if is_awaited or time.monotonic() - self._reported_at >= _REPORT_SECONDS:
            self._activity.write(self._context.now())
            if report != self._reported and not request.last:
                self._crawl.workers.report(self._context.writer.id, report)
            self._reported, self._reported_at = report, time.monotonic()

    def _write(self, batch: Batch, selection: Selection, result: SyncResult) -> None:
        context = self._context
        for write in batch.first_writes:
            write()
        if batch.seeds:
            list(inject(context.writer, context.config, batch.seeds))
        self._crawl.items.write(batch.items, context.now(), batch.fed_by)
        if batch.outcomes or batch.link_batches:
            admitted = self._guard.admit(self._without_excluded(batch.outcomes))
            result.committed.merge(
                self._updater.commit(admitted, batch.link_batches, context.segment, selection.cutoff)
            )

    def _without_excluded(self, outcomes: list[Outcome]) -> list[Outcome]:
        """A response that was under way when `set` excluded its URL must not become a document afterwards."""
        if "exclude" not in self._steering.options:
            return outcomes
        verdicts = (
            (outcome, outcome.requested and self._context.config.rules.judge(outcome.row)) for outcome in outcomes
        )
        return [outcome for outcome, verdict in verdicts if not verdict or verdict.reason is not SkipReason.EXCLUDE]

    def _review(self, request: SyncRequest, selection: Selection, result: SyncResult) -> None:
        review = self._guard.review(selection, self._context.segment, request.releases, request.suspects, request.last)
        result.committed.merge(review)
        result.suspects |= review.suspects
        result.spot_checked |= review.spot_checked

    def _release(self, releases: dict[str, bool], selection: Selection, spot_checked: set[str]) -> None:
        if not releases:
            return
        worker, hosts = self._context.writer.id, self._crawl.hosts
        hosts.clear_due(worker, list(releases))
        dues = {name: self._crawl.urls.next_due(name) for name in releases}
        done = {name: selection.segment for name, dry in releases.items() if dry and selection.segment}
        done = {name: segment for name, segment in done.items() if name not in spot_checked}
        # A host with work left goes behind those that have not had their turn.
        hosts.release(
            worker, {name: due if due is None else max(due, selection.cutoff) for name, due in dues.items()}, done
        )

    def _survey(self, request: SyncRequest, selection: Selection, result: SyncResult) -> None:
        context = self._context
        if time.monotonic() - self._counted >= _SURVEY_SECONDS:
            self._counted, self._share = time.monotonic(), request.capacity
            workers = len(context.writer.reap_dead_workers())
            if workers > 1:
                busy = self._crawl.hosts.count_busy(selection, context.now(), workers * request.capacity)
                self._share = max(math.ceil(busy / workers), 1)
                result.asked_for = self._crawl.hosts.wanted_from(context.writer.id, context.now())
            context.config.load_seeds(self._crawl)
        if time.monotonic() - self._measured >= (_SURVEY_SECONDS if self._crawl.store.managed else _DISK_SECONDS):
            self._measured = time.monotonic()
            self._crawl.store.check_room()
        result.share = self._share

    def _claim(self, request: SyncRequest, selection: Selection, result: SyncResult) -> None:
        context, hosts = self._context, self._crawl.hosts
        if context.writer.lease.is_lost:
            return
        if request.borrows:
            result.claimed += hosts.borrow(context.writer.id, request.borrows, context.now())
        room = min(request.claims, self._share - len(request.owned))
        if room > 0:
            result.claimed += hosts.claim(context.writer.id, selection, context.now(), room)
        if result.claimed:
            context.config.load_seeds(self._crawl)  # the host may be here because someone has just injected it
        for record in result.claimed:
            if any(map(context.config.rules.is_signed_in, (f"http://{record.name}/", f"http://www.{record.name}/"))):
                record.seed_urls = self._seed_urls(record.name, context.config.roots_version)
            result.rows[record.name] = self._rows(record.name, selection, _FIRST_ROWS, [])

    def _rows(self, host: str, selection: Selection, wanted: int, in_hand: list[str]) -> tuple[list[UrlRow], bool]:
        urls = self._crawl.urls
        if selection.segment:
            rows = urls.in_segment(host, selection.segment, wanted, in_hand)
            return rows, len(rows) < wanted
        new = urls.best_new(host, wanted, in_hand)
        known = urls.most_overdue(host, selection.cutoff, wanted, in_hand)
        # They alternate, so that neither starves the other.
        rows = [row for row in chain.from_iterable(zip_longest(new, known)) if row is not None]
        return rows[:wanted], len(rows) < wanted

    def _when_idle(self, selection: Selection, result: SyncResult) -> None:
        context = self._context
        self._updater.finish()
        if self._crawl.hosts.has_work(selection, context.now() + context.options.max_wait):
            return
        if self._steering.needs_refilter:  # `set` is still at it, or could not do it
            if self._reported.commits_by == self._steering.version:  # or `set` would have to wait for all of this
                refilter_for_steering(context.writer, context.config)
            return
        entry = self._crawl.entry()
        if entry.judged_roots != entry.roots_version:  # seeds came during the run, and may have widened its scope
            with context.writer.locked():
                refilter(context.writer, context.config, only_skipped=True)
            result.again = True
        elif context.run.mode == "rounds":
            context.run = next_round(context.writer, context.options, context.run)
            result.again = context.run.segment is not None
        result.done = not result.again and not context.options.watch
