"""A stored crawl, for a program to read."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from datetime import date, timedelta
from functools import cache
from typing import Any, TypeVar

from crawlproject.api.records import ChangeRecord, CrawlStatus, LinkRecord, UrlRecord, VersionRecord
from crawlproject.config import values
from crawlproject.config.values import read_when
from crawlproject.crawldb import migrate
from crawlproject.errors import UsageError
from crawlproject.model import Document, Status
from crawlproject.outputs.documents import documents_of
from crawlproject.outputs.history import History, documents_at, find_row, last_run_start
from crawlproject.outputs.listings.links import broken_link_records, link_records
from crawlproject.outputs.listings.records import url_record
from crawlproject.outputs.listings.status import status_record
from crawlproject.outputs.search.engine import Hit, search
from crawlproject.store import crawls
from crawlproject.store.connection import URI_VARIABLE, Store, StoreError, explain_store_error

T = TypeVar("T")
Record = TypeVar("Record", UrlRecord, LinkRecord, ChangeRecord, VersionRecord, CrawlStatus)
#: A time, a date, an age, or one of these as text.
When = str | date | timedelta

_MOST_HITS = 10_000


class Crawl:
    """Its methods read the store as it is when they are called, a batch at a time, even while a run is going on."""

    def __init__(self, stored: crawls.Crawl) -> None:
        self.name = stored.name
        self._stored = stored

    def __repr__(self) -> str:
        return f"<Crawl {self.name!r}>"

    def documents(self, *, host: str | None = None, at: When | None = None) -> Iterator[Document]:
        """The documents as `export` gives them: the current ones, or those of the time `at`."""
        rows = self._stored.urls.scan(documents=at is None, host=_host(host))
        if at is None:
            return self._streamed(document for _, document in documents_of(self._stored, rows))
        return self._streamed(document for _, document in documents_at(self._stored, read_when(at, '"at"'), rows))

    def show(self, url: str, *, at: When | None = None) -> Document | None:
        """One URL's document, now or at that time. None if it had none."""
        with _store_faults():
            moment = math.inf if at is None else read_when(at, '"at"')
            return History(self._stored).document_at(find_row(self._stored, url), moment)

    def history(self, url: str) -> Iterator[VersionRecord]:
        """The versions of a URL's document, oldest first."""
        with _store_faults():
            return self._records(VersionRecord, History(self._stored).version_records(find_row(self._stored, url)))

    def urls(self, *, status: str | Iterable[str] = (), host: str | None = None) -> Iterator[UrlRecord]:
        """The crawl database, or its rows of some statuses or of one host."""
        try:
            statuses = list(map(Status, [status] if isinstance(status, str) else status))
        except (ValueError, TypeError):
            raise UsageError(f'"status" is {status!r}. Expected some of {", ".join(Status)}.') from None
        return self._records(UrlRecord, map(url_record, self._stored.urls.scan(statuses=statuses, host=_host(host))))

    def links(self, *, broken: bool = False) -> Iterator[LinkRecord]:
        """The links of the stored pages. With `broken`, only those that end in an error."""
        return self._records(LinkRecord, (broken_link_records if broken else link_records)(self._stored))

    def changes(self, *, since: When | None = None, diff: bool = False) -> Iterator[ChangeRecord]:
        """The documents that are new, changed or gone since the last run began, or since that time."""
        with _store_faults():
            history = History(self._stored)
            moment = last_run_start(self._stored) if since is None else read_when(since, '"since"')
            if since is not None:
                history.check_reach(moment)
        return self._records(ChangeRecord, history.change_records(moment, diff))

    def search(self, query: str, *, limit: int = 20) -> list[Hit]:
        """The best documents first. The first search builds an index, and later ones bring it up to date."""
        if not isinstance(limit, int) or not 1 <= limit <= _MOST_HITS:
            raise UsageError(f'"limit" is {limit!r}. Expected a whole number from 1 to {_MOST_HITS:,}.')
        with _store_faults():
            self._stored.entry()
            return search([self._stored], query, limit).hits

    def status(self) -> CrawlStatus:
        with _store_faults():
            return next(self._records(CrawlStatus, [status_record(self._stored)]))

    def _records(self, kind: type[Record], rows: Iterable[Mapping[str, Any]]) -> Iterator[Record]:
        names = [field.name for field in fields(kind)]
        return self._streamed(kind(**{name: row[name] for name in names if name in row}) for row in rows)

    def _streamed(self, results: Iterable[T]) -> Iterator[T]:
        with _store_faults():
            self._stored.entry()  # a crawl that has been dropped is an error, and not an empty one
            yield from results


def open_crawl(name: str | None = None) -> Crawl:
    """Open a crawl that exists. The name may be left out while the store holds only one."""
    with _store_faults():
        store = _store(os.environ.get(URI_VARIABLE), os.environ.get("CRAWLPROJECT_HOME"), os.getpid())
        if store.managed:
            store.managed.start()
        return Crawl(migrate.open_crawl(store, name))


@cache
def _store(*_place: object) -> Store:
    """One connection serves all the crawls of a store. A forked process needs its own."""
    return Store()


def _host(name: str | None) -> str | None:
    try:
        return None if name is None else values.host(name)
    except (ValueError, TypeError):
        raise UsageError(f'"host" is {name!r}. Expected a name such as example.com.') from None


@contextmanager
def _store_faults() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise explain_store_error(error) from None
