"""Scrapy's feeds. Documents come from the store, once duplicates are settled. A user's items are fed as they come."""

from __future__ import annotations

import asyncio
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any, Self
from urllib.parse import urlsplit

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.exporters import CsvItemExporter
from scrapy.extensions.feedexport import FeedExporter, FeedSlot
from w3lib.url import file_uri_to_path

from crawlproject import signals
from crawlproject.batching import sized_batches
from crawlproject.config.environment import is_child_worker
from crawlproject.config.scrapy_settings import check_feed
from crawlproject.errors import CrawlError
from crawlproject.fetch.component import call_with_parts
from crawlproject.fetch.context import RunContext, RunStatus
from crawlproject.frontier.buffer import WriteBuffer
from crawlproject.frontier.serialize import unpack
from crawlproject.limits import MIB
from crawlproject.model import Document, Page, UrlRow
from crawlproject.outputs.documents import documents_of
from crawlproject.outputs.listings.formats import csv_cell
from crawlproject.spiders.site import SiteSpider
from crawlproject.store.connection import StoreError, explain_store_error
from crawlproject.store.deliveries import Deliveries, Position
from crawlproject.store.workers import LEASE_SECONDS

_WATCH_SECONDS = 2.0
_BATCH_ITEMS, _BATCH_CHARACTERS = 100, 4 * MIB


class DocumentFeeds(FeedExporter):
    """A feed that is overwritten gets all that the crawl holds. One that is appended to gets what is new or changed."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        feeds = super().from_crawler(crawler)
        call_with_parts(crawler, feeds._equip)
        return feeds

    def _equip(self, context: RunContext, status: RunStatus, buffer: WriteBuffer) -> None:
        self._context, self._status, self._feeder = context, status, secrets.token_hex(6)
        buffer.note_feeder(self._feeder)

    def __init__(self, crawler: Crawler) -> None:
        if is_child_worker():
            raise NotConfigured  # its parent feeds what it stores
        super().__init__(crawler)
        for uri in self.feeds:
            check_feed(uri, "The feed ")

    def open_spider(self, spider: Spider) -> None:
        super().open_spider(spider)
        self._spider = spider
        crawl, started = self._context.crawl, self._context.run.started
        crawl.note_unfed(started)  # should this run be killed, the next one feeds what it found
        self._began = crawl.entry().unfed_since or started
        appended = [uri for uri, options in self.feeds.items() if not options.get("overwrite")]
        self._places = [Deliveries(crawl, f"feed {_path_of(uri) or uri.rpartition('@')[2]}") for uri in appended]
        self._since = min([self._began, *filter(None, (place.position().since for place in self._places))])
        self._note_fed(self._since)
        self._fed_at = monotonic()
        for path in filter(None, map(_path_of, appended)):
            _end_torn_line(path)
        self._feeding: asyncio.Task[None] | None = None
        self.crawler.signals.connect(self._before_commit, signals.committing)

    def item_scraped(self, item: Any, spider: Spider) -> None:
        if not isinstance(item, Page):
            super().item_scraped(item, spider)

    async def close_spider(self, spider: Spider) -> None:
        status, crawl = self._status, self._context.crawl
        if self._feeding is not None:
            await self._feeding
        try:
            if status.error is None:
                until = self._settled()
                await self._feed(True, self._documents(crawl.urls.scan(documents=True)))
                await self._feed(True, map(unpack, crawl.items.not_fed_by(self._feeder)))
                await self._feed(False, self._documents(crawl.urls.revised_since(self._since)))
                await self._feed(False, map(unpack, crawl.items.unfed_since(self._began)))
        except StoreError as error:
            status.fail(explain_store_error(error))
        except OSError as error:
            status.fail(CrawlError(f"A feed could not be written: {error}. The crawl is stored: run again."))
        if status.error is not None:
            self.slots = [slot for slot in self.slots if slot.itemcount]  # or the last run's file would be emptied
        await super().close_spider(spider)
        if status.error is None and any("feedexport/failed" in key for key in self.crawler.stats.get_stats()):
            status.fail(CrawlError("A feed could not be written. The crawl is stored: run again to write it."))
        elif status.error is None:
            with suppress(StoreError):  # the next run then feeds some documents again
                self._note_fed(until)
                crawl.note(unfed_since=None)

    def _note_fed(self, until: float) -> None:
        """Each feed that is appended to has a position of its own, so it misses no run that was made without it."""
        for place in self._places:
            place.save(Position(since=until))

    def _settled(self) -> float:
        """A time before which every revision is in the store, if none of this process's commits is under way."""
        has_others = self._context.crawl.workers.any_registered(self._context.writer.id)
        return self._context.now() - (LEASE_SECONDS if has_others else 0)

    def _before_commit(self) -> None:
        """A URL is marked done only after its items have left this process."""
        with suppress(OSError):  # closing the feed reports what is wrong with it
            self._flush()
        idle = self._feeding is None or self._feeding.done()
        if self._context.options.watch and idle and monotonic() - self._fed_at > _WATCH_SECONDS:
            until = self._context.now()  # none of this process's commits is under way
            self._feeding, self._fed_at = asyncio.create_task(self._feed_news(until)), monotonic()

    def _flush(self) -> None:
        for slot in self.slots:
            with suppress(ValueError, AttributeError):  # it is not open
                slot.file.flush()  # type: ignore[union-attr]

    async def _feed_news(self, until: float) -> None:
        crawl = self._context.crawl
        with suppress(StoreError, OSError):  # the next turn covers the same ground
            if await asyncio.to_thread(crawl.workers.any_registered, self._context.writer.id):
                until -= LEASE_SECONDS  # another writer's commit may be
            rows = (row for row in crawl.urls.revised_since(self._since) if (row.revised or 0) < until)
            await self._feed(False, self._documents(rows))
            self._since = max(until, self._since)
            self._flush()
            await asyncio.to_thread(self._note_fed, self._since)
            await asyncio.to_thread(crawl.note, unfed_since=self._since)

    def _documents(self, rows: Iterable[UrlRow]) -> Iterator[Document]:
        if isinstance(self._spider, SiteSpider):
            yield from (document for _, document in documents_of(self._context.crawl, rows))

    async def _feed(self, overwritten: bool, items: Iterable[Any]) -> None:
        def is_meant(slot: FeedSlot) -> bool:
            return bool(slot.feed_options.get("overwrite")) == overwritten

        pending = sized_batches(items, _size_of, _BATCH_CHARACTERS, _BATCH_ITEMS)
        while any(map(is_meant, self.slots)) and (batch := await asyncio.to_thread(next, pending, None)):
            others = [slot for slot in self.slots if not is_meant(slot)]
            self.slots = list(filter(is_meant, self.slots))
            try:
                for item in batch:
                    super().item_scraped(item, self._spider)
            finally:
                self.slots += others


def _path_of(uri: str) -> str | None:
    """None unless the feed is a local file."""
    if uri.startswith("file:"):
        return file_uri_to_path(uri)
    return os.path.abspath(uri) if len(urlsplit(uri).scheme) < 2 else None


def _end_torn_line(path: str) -> None:
    """A full disk may have cut the last record short, and the next one must not be joined to it."""
    if not path.endswith((".jsonl", ".jl", ".ndjson", ".csv")) or not os.path.isfile(path):
        return
    with suppress(OSError), open(path, "rb+") as file:
        file.seek(-1, os.SEEK_END)
        if file.read(1) == b"\n":
            return
        file.seek(0)
        quotes = sum(piece.count(b'"') for piece in iter(partial(file.read, MIB), b"")) if path.endswith(".csv") else 0
        file.seek(0, os.SEEK_END)
        file.write(b'"\n' if quotes % 2 else b"\n")


def _size_of(item: object) -> int:
    return len(item.text) if isinstance(item, Document) else 0


class CsvExporter(CsvItemExporter):
    """Scrapy's, with no cell that a spreadsheet would run."""

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        cell = super().serialize_field(field, name, value)
        return csv_cell(cell) if isinstance(cell, str | dict) else cell
