"""A stored crawl, for a program to read."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from typing import Any, TypeVar

from crawlproject.api.records import ChangeRecord, CrawlStatus, LinkRecord, UrlRecord
from crawlproject.config import values
from crawlproject.crawldb import migrate
from crawlproject.errors import UsageError
from crawlproject.model import Document, Status
from crawlproject.outputs.documents import documents_of
from crawlproject.outputs.listings.links import broken_link_records, link_records
from crawlproject.outputs.listings.records import change_record, url_record
from crawlproject.outputs.listings.status import status_record
from crawlproject.outputs.search.engine import Hit, search
from crawlproject.store import crawls
from crawlproject.store.connection import URI_VARIABLE, Store, StoreError, explain_store_error

T = TypeVar("T")
Record = TypeVar("Record", UrlRecord, LinkRecord, ChangeRecord, CrawlStatus)

_MOST_HITS = 10_000


class Crawl:
    """Its methods read the store as it is when they are called, a batch at a time, even while a run is going on."""

    def __init__(self, stored: crawls.Crawl) -> None:
        self.name = stored.name
        self._stored = stored

    def __repr__(self) -> str:
        return f"<Crawl {self.name!r}>"

    def documents(self, *, host: str | None = None) -> Iterator[Document]:
        """The current documents, as `export` gives them."""
        rows = self._stored.urls.scan(documents=True, host=_host(host))
        return self._streamed(document for _, document in documents_of(self._stored, rows))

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

    def changes(self) -> Iterator[ChangeRecord]:
        """The documents that the last run found to be new, changed or gone."""
        with _store_faults():
            run = self._stored.entry().run
        rows = self._stored.urls.revised_since(run.started) if run else ()
        return self._records(ChangeRecord, (change_record(row) for row in rows if row.change))

    def search(self, query: str, *, limit: int = 20) -> list[Hit]:
        """The best documents first. The first search builds an index, and later ones bring it up to date."""
        if not isinstance(limit, int) or not 1 <= limit <= _MOST_HITS:
            raise UsageError(f'"limit" is {limit!r}. Expected a whole number from 1 to {_MOST_HITS:,}.')
        with _store_faults():
            self._stored.entry()
            return search(self._stored, query, limit).hits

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
