"""The one way in which rows are changed, so that the counts stay true through conflicts and crashes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, closing, suppress
from typing import Self

from crawlproject.crawldb.unit_of_work import UnitOfWork
from crawlproject.errors import CrawlError
from crawlproject.store.connection import StoreError
from crawlproject.store.crawls import Crawl
from crawlproject.store.lease import Lease


class Writer:
    """A process that changes a crawl. It holds a lease until it is closed."""

    def __init__(self, crawl: Crawl) -> None:
        crawl.raise_format()
        self.crawl = crawl
        self.entry = crawl.entry()
        self.run_started = self.entry.run.started if self.entry.run else 0.0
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
        """A worker that leaves anything in doubt stays registered, for the next one to clear up."""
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
            attempts.append(unit := UnitOfWork(self.crawl, self.run_started))
            change(unit)
            rows = list(unit.changed(self.crawl.store.now()))
            self._unsure = {row.host for row in rows} | {row.host for row in unit.skipped.values()}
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
        """Another writer may be between its rows and its counts, so the result is provisional until none is left."""
        if names := list(hosts):
            self.crawl.hosts.mark_provisional(names)
            self._correct(names)

    def _correct(self, names: list[str]) -> None:
        """Only differences are written, so that nothing that another writer adds is overwritten."""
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
