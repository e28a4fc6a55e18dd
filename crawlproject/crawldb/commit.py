"""The one way in which rows are changed: in a safe order, and with counts that outlast conflicts and crashes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import fields, replace
from operator import attrgetter
from typing import Self

from crawlproject.config.sources import last_options
from crawlproject.errors import CrawlError
from crawlproject.model import Status, UrlRow
from crawlproject.policy.history import record_revision
from crawlproject.policy.lifecycle import has_document
from crawlproject.store.connection import StoreError
from crawlproject.store.crawls import Crawl
from crawlproject.store.hosts import HostChange
from crawlproject.store.lease import Lease

# Rows are written after all that follows from them, so that a commit that is cut short is completed by its repeat.
DEMOTED = -1  # an original that has become a copy, after its own copies
LAST = -2  # a fetched URL's own row

_VALUES = attrgetter(*(entry.name for entry in fields(UrlRow)))


class Writer:
    """A process that changes a crawl. It holds a lease until it is closed."""

    def __init__(self, crawl: Crawl) -> None:
        self.crawl = crawl
        self.entry = crawl.entry()
        self.run_started = self.entry.run.started if self.entry.run else 0.0
        self.history = last_options(self.entry.options).history  # a run sets its own
        self.lease = Lease(crawl.workers)
        self._unsure: set[str] = set()  # hosts whose counts a failed commit may have left wrong
        self._touching: set[str] = set()

    @property
    def id(self) -> str:
        return self.lease.id

    def register(self) -> None:
        self.lease.register()
        self._touching = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release this writer's hosts and lease.

        After a failed commit it stays registered, so that the next writer counts those hosts again.
        """
        self.lease.stop_renewing()
        if not self._unsure:
            with suppress(StoreError, CrawlError):
                self.crawl.hosts.seize(self.id, self.crawl.store.now())
                self.lease.close()
                self._recount_if_alone()

    def locked(self) -> AbstractContextManager[None]:
        return self.crawl.lock(self.lease)

    def commit(self, change: Callable[[UnitOfWork], None], due_floor: float = 0.0) -> list[UnitOfWork]:
        """Call `change` and write what it did, again if another writer got in between. Gives each attempt.

        `change` must be safe to repeat. `due_floor` is the place in the line of hosts for a host that gains work.
        """
        attempts: list[UnitOfWork] = []
        while True:
            self.recount(self._unsure)
            self._unsure = set()
            unit = UnitOfWork(self.crawl, self.run_started, self.history)
            attempts.append(unit)
            change(unit)
            rows = list(unit.changed(self.crawl.store.now()))
            self._unsure = {row.host for row in rows}
            if not self._unsure <= self._touching:
                self.crawl.workers.will_touch(self.id, self._unsure)
                self._touching = self._unsure
            landed = unit.write(rows, due_floor)
            self.crawl.hosts.apply(unit.hosts)
            self.entry = self.crawl.count(unit.total_counts())
            self._unsure = set()
            if landed:
                return attempts

    def recount(self, hosts: Iterable[str]) -> None:
        """Count these hosts' rows again.

        Another writer may be between its rows and its counts, so the result is provisional until none is left.
        """
        if names := list(hosts):
            self.crawl.hosts.mark_provisional(names)
            self._correct(names)

    def _correct(self, names: list[str]) -> None:
        """Bring the counts into line with the rows. Only differences are written, so no other writer's are lost."""
        for name in names:
            self.crawl.hosts.correct(name, *self.crawl.urls.count_states(name))
        difference = Counter(self.crawl.hosts.total_counts())
        difference.subtract(self.crawl.stored_counts())
        self.crawl.count(difference)

    def _recount_if_alone(self) -> None:
        if not self.crawl.workers.any_registered() and (names := self.crawl.hosts.provisional()):
            with closing(Lease(self.crawl.workers)) as lease, self.crawl.lock(lease):
                self._correct(names)
                if not self.crawl.workers.any_registered(besides=lease.id):
                    self.crawl.hosts.mark_provisional(names, False)

    def reap_dead_workers(self) -> list[str]:
        """Free dead workers' hosts and mend their counts. Gives the workers that are running."""
        running, dead = self.crawl.workers.census()
        for worker, touching in dead.items():
            if worker == self.id:
                self.lease.note_lost()
            self.crawl.hosts.seize(worker, self.crawl.store.now())
            self.recount(touching)
            self.crawl.workers.remove(worker)
        return running


class UnitOfWork:
    """The rows that one commit reads and changes. Change the rows that it hands out, then call `write`."""

    def __init__(self, crawl: Crawl, run_started: float, history: float) -> None:
        self._history = history
        self.crawl = crawl
        self.run_started = run_started
        self.rows: dict[str, UrlRow] = {}
        self.before: dict[str, UrlRow] = {}  # absent for new rows
        self.waves: dict[str, int] = {}  # how far a new depth had spread when it reached the row; highest first
        self.stages: dict[str, int] = {}  # DEMOTED or LAST
        self.hosts: defaultdict[str, HostChange] = defaultdict(HostChange)
        self.demoted: list[UrlRow] = []  # former originals with more copies than one commit takes
        self.written: list[UrlRow] = []
        self._absent: set[str] = set()

    def load(self, keys: Iterable[str]) -> None:
        wanted = {key for key in keys if key not in self.rows and key not in self._absent}
        for row in self.crawl.urls.get_many(wanted):
            self.adopt(row)
        self._absent |= wanted

    def get(self, key: str) -> UrlRow | None:
        if key not in self.rows:
            self.load([key])
        return self.rows.get(key)

    def adopt(self, row: UrlRow) -> UrlRow:
        """Take in a row that was read elsewhere. Gives its own copy, which may have changed already."""
        if row.key not in self.rows:
            self.rows[row.key] = row
            self.before[row.key] = UrlRow(*_VALUES(row))
        return self.rows[row.key]

    def add(self, row: UrlRow) -> None:
        self.rows[row.key] = row

    def changed(self, now: float) -> Iterator[UrlRow]:
        for key, row in self.rows.items():
            before = self.before.get(key)
            if before is None and not row.readable:
                yield row
            elif before is None or _VALUES(before) != _VALUES(row):
                row.document = has_document(row)
                record_revision(row, before, now, self.run_started, self._history)
                yield row

    def write(self, rows: list[UrlRow], due_floor: float) -> bool:
        """Write the rows, wave by wave. False if someone else changed one first, which ends the writing."""
        waves: defaultdict[int, list[UrlRow]] = defaultdict(list)
        for row in rows:
            waves[self.stages.get(row.key) or self.waves.get(row.key, 0)].append(row)
            if row.key in self.stages and row.key in self.waves:
                waves[self.waves[row.key]].append(self._moved(row))
        for wave in sorted(waves, reverse=True):
            lost = self.crawl.urls.write([(self.before.get(row.key), row) for row in waves[wave]])
            for row in waves[wave]:
                if row.key in lost:
                    continue
                if row is not self.rows[row.key]:
                    self.before[row.key] = row
                else:
                    self._account(row, due_floor)
            if lost:
                return False
        return True

    def unwritten_keys(self) -> set[str]:
        """The keys of new rows that are not known to have been written."""
        return self.rows.keys() - self.before.keys() - {row.key for row in self.written}

    def _moved(self, row: UrlRow) -> UrlRow:
        """The row with only its new place in the graph, which is written first: a repeat may not come that way."""
        place = {name: getattr(row, name) for name in ("depth", "referrer", "via", "role", "method", "base")}
        return replace(self.before[row.key], **place)

    def _account(self, row: UrlRow, due_floor: float) -> None:
        self.written.append(row)
        before, host = self.before.get(row.key), self.hosts[row.host]
        host.counts[row.state] += 1
        if before is not None:
            host.counts[before.state] -= 1
        if row.fetched_at is not None and (before is None or before.fetched_at is None):
            host.spent += 1
        if before is not None and row.belief != before.belief:
            host.rates.update(dict(enumerate(row.belief or b"")))
            host.rates.subtract(dict(enumerate(before.belief or b"")))
        if row.fetched_at is not None and (before is None or before.fetched_at != row.fetched_at):
            host.visited_at = max(host.visited_at, row.fetched_at)
        if host.due > due_floor and row.status is not Status.SKIPPED:
            host.due = min(host.due, max(row.due, due_floor))

    def total_counts(self) -> Counter[str]:
        total: Counter[str] = Counter()
        for host in self.hosts.values():
            total.update(host.counts)
        return total
