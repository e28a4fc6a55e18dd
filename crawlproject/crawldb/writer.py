"""The one way in which rows are changed, so that the counts stay true through conflicts and crashes."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

from crawlproject.crawldb.ledger import Ledger
from crawlproject.store.connection import StoreFault
from crawlproject.store.crawls import Crawl
from crawlproject.store.workers import LEASE_SECONDS

_BEAT_SECONDS = 2.0
_MARGIN_SECONDS = 5.0


class Writer:
    """A process that changes a crawl. It holds a lease, renewed by a thread of its own, until it is closed."""

    def __init__(self, crawl: Crawl) -> None:
        self.crawl = crawl
        self.entry = crawl.entry()
        self.run_started = self.entry.run.started if self.entry.run else 0.0
        self.lost = False  # another worker has declared this one dead
        self._unsure: set[str] = set()  # hosts whose counts a failed commit may have left wrong
        self._closed = threading.Event()
        self.register()
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()

    def register(self) -> None:
        asked = time.monotonic()
        self.id = self.crawl.workers.register()
        self._touching: set[str] = set()
        self._valid_until = asked + LEASE_SECONDS - _MARGIN_SECONDS
        self.lost = False

    @property
    def has_lease(self) -> bool:
        """Is it certain that no other worker has taken this one's hosts?"""
        return time.monotonic() < self._valid_until and not self.lost

    def _beat(self) -> None:
        while not self._closed.wait(_BEAT_SECONDS):
            asked, worker = time.monotonic(), self.id
            with suppress(StoreFault):  # the lease runs out, and whoever is writing reports the fault
                if self.crawl.workers.renew(worker):
                    self._valid_until = asked + LEASE_SECONDS - _MARGIN_SECONDS
                elif worker == self.id:
                    self.lost = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """A worker that leaves anything in doubt stays on the books, for the next one to clear up."""
        self._closed.set()
        if not self._unsure:
            with suppress(StoreFault):
                self.crawl.hosts.seize(self.id, self.crawl.store.now())
                self.crawl.workers.remove(self.id)

    @contextmanager
    def locked(self) -> Iterator[None]:
        while not self.crawl.try_lock(self.id):
            time.sleep(0.05)
        try:
            yield
        finally:
            self.crawl.unlock(self.id)

    def commit(self, change: Callable[[Ledger], None], due_floor: float = 0.0) -> list[Ledger]:
        """Call `change` and write what it did, again if another writer got in between. Gives each attempt's ledger.

        `change` must be safe to repeat. `due_floor` is the place in the line of hosts for a host that gains work.
        """
        attempts: list[Ledger] = []
        while True:
            self.recount(self._unsure)
            self._unsure = set()
            attempts.append(ledger := Ledger(self.crawl))
            change(ledger)
            rows = list(ledger.changed(self.crawl.store.now(), self.run_started))
            self._unsure = {row.host for row in rows}
            if not self._unsure <= self._touching:
                self.crawl.workers.will_touch(self.id, self._unsure)
                self._touching = self._unsure
            landed = ledger.write(rows, due_floor)
            self.crawl.hosts.apply(ledger.hosts)
            self.entry = self.crawl.count(ledger.total_counts())
            self._unsure = set()
            if landed:
                return attempts

    def recount(self, hosts: Iterable[str]) -> None:
        if names := list(hosts):
            for name in names:
                self.crawl.hosts.set_counts(name, self.crawl.urls.count_states(name))
            self.crawl.note(counts=self.crawl.hosts.total_counts())

    def bury_the_dead(self) -> list[str]:
        """Free dead workers' hosts and mend their counts. Gives the workers that are running."""
        running, dead = self.crawl.workers.census()
        for worker, touching in dead.items():
            self.lost |= worker == self.id
            self.crawl.hosts.seize(worker, self.crawl.store.now())
            self.recount(touching)
            self.crawl.workers.remove(worker)
        return running
