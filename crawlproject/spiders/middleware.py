"""The spider middleware that gives a user's spider what the site spider has."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawlproject.compat.engine import drop_caches
from crawlproject.fetch.component import Component
from crawlproject.fetch.context import RunStatus
from crawlproject.fetch.errors import FetchError
from crawlproject.fetch.parsing import ResponseParser
from crawlproject.fetch.state import state_behind
from crawlproject.frontier.buffer import WriteBuffer
from crawlproject.frontier.serialize import notes_of
from crawlproject.frontier.sync.loop import StoreSync
from crawlproject.limits import KIB
from crawlproject.model import Page, Status, UrlRow
from crawlproject.policy.urls import key_of
from crawlproject.spiders import site

_NO_PAGE = (Status.REDIRECTED, Status.GONE, Status.RETRY, Status.FAILED)
_LARGE_BYTES = 64 * KIB


class OwnSpiderMiddleware(Component):
    """Its pages become documents, though only its own requests are followed."""

    def __init__(
        self, crawler: Crawler, status: RunStatus, buffer: WriteBuffer, parser: ResponseParser, sync: StoreSync
    ) -> None:
        if type(crawler.spider) is site.SiteSpider:
            raise NotConfigured
        self._status = status
        self._buffer = buffer
        self._parser = parser
        self._stored_row = sync.stored_row
        self._starting = asyncio.Lock()

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for request in start:
            while self._buffer.is_full and not self._status.is_closing:
                await asyncio.sleep(0.05)
            yield request

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        state, has_page = state_behind(response), False
        state.add_items([])
        if len(response.body) > _LARGE_BYTES:
            async with self._starting:  # or the callbacks of a burst of responses would all build their trees at once
                await asyncio.sleep(0)
        async for output in result:
            has_page = has_page or isinstance(output, Page)
            yield output
        drop_caches(response)  # it may have long to wait for a parsing process
        is_wanted = not (has_page or state.error or state.postponed) and 200 <= response.status < 300
        if state.row and is_wanted and await self._stands_for_url(state.row):
            with suppress(FetchError):  # the callback could read it, even if we cannot
                page = await self._parser.parse(state.row, state.capture(response), owner=state)
                page.links, page.scripts = [], []
                state.set_page(page)

    async def _stands_for_url(self, row: UrlRow) -> bool:
        """A URL has one document. A repeat gives it only if the first request gave no page, as before signing in."""
        if not notes_of(row).shares_url:
            return True
        first = await self._stored_row(key_of(row.url))
        return first is not None and first.status in _NO_PAGE and not first.document
