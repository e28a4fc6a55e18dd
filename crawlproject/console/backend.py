"""What the console's routes share: the store, the background queries, and the ways to steer a crawl."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

from flask import abort
from scrapy.settings import BaseSettings

from crawlproject.console.background import BackgroundQueries
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.migrate import open_crawl
from crawlproject.crawldb.suspects import accept_changes
from crawlproject.crawldb.undo import Undone, undo
from crawlproject.errors import CrawlError, UsageError
from crawlproject.report.stored_rules import stored_config
from crawlproject.run.arguments import sources_from
from crawlproject.run.steering import apply_to_store, read_values, request_options, request_state, wait_until_obeyed
from crawlproject.store.connection import Store
from crawlproject.store.crawls import Crawl, crawl_names
from crawlproject.store.steering import RunState

T = TypeVar("T")

COMMANDS = {"pause": RunState.PAUSED, "resume": RunState.RUNNING, "stop": RunState.STOPPING}


class Backend:
    def __init__(self, settings: BaseSettings) -> None:
        self._settings = settings
        self._queries = BackgroundQueries()
        self._store: Store | None = None
        self._was_lost = False
        self._connecting = threading.Lock()

    @property
    def store(self) -> Store:
        """It connects on first use, so the console can be started before the store."""
        with self._connecting:
            try:
                if self._store is None:
                    self._store = Store()
                elif self._was_lost:
                    self._store.revive()
            except CrawlError as error:
                abort(503, str(error))
            self._was_lost = False
            return self._store

    def note_store_lost(self) -> None:
        self._was_lost = True
        self._queries.forget()

    def crawl(self, name: str) -> Crawl:
        try:
            return open_crawl(self.store, name)
        except UsageError as error:
            abort(404, str(error))

    def crawls(self) -> list[Crawl]:
        return [open_crawl(self.store, name) for name in crawl_names(self.store)]

    def slowly(self, crawl: Crawl, key: Hashable, work: Callable[[], T], **patience: float) -> T | None:
        """For work that grows with the crawl. None means that it is still going on."""
        return self._queries.result((crawl.id, key), work, **patience)

    def documents(self, crawl: Crawl, **patience: float) -> int | None:
        return self.slowly(crawl, "documents", crawl.urls.count_documents, **patience)

    def config(self, crawl: Crawl, **options: object) -> CrawlConfig:
        """The last run's, with these options on top."""
        settings = self._settings.copy()  # a crawl's profile adds to them
        return stored_config(crawl, sources_from(settings, options), settings)

    def command(self, crawl: Crawl, name: str) -> int:
        """Gives the number of workers that obeyed and are still running."""
        return wait_until_obeyed(crawl, request_state(crawl, COMMANDS[name]))

    def accept_changes(self, crawl: Crawl, host: str) -> None:
        if not accept_changes(crawl, host):
            raise CrawlError(f'The host "{host}" is not suspect, so it has no changes to accept.')
        self._queries.forget()

    def undo(self, crawl: Crawl, run_id: str) -> Undone:
        run = crawl.entry().run
        if run is None or run.id != run_id:
            raise CrawlError("Another run has begun since this page was shown, so nothing was undone.")
        tally = undo(crawl, run.started)
        self._queries.forget()
        return tally

    def set_options(self, crawl: Crawl, given: Mapping[str, Any], host: str | None) -> int:
        """Gives the number of workers that obeyed. The stored URLs may take longer to be judged by a new rule."""
        steering = request_options(crawl, read_values(given, host), host)
        workers = wait_until_obeyed(crawl, steering)

        def apply() -> None:
            apply_to_store(crawl, steering, lambda: self.config(crawl))
            self._queries.forget()

        self.slowly(crawl, ("set", steering.version), apply)
        return workers
