"""Runs the user's item pipelines with no crawl, so that `reparse` brings back nothing that they remove."""

from __future__ import annotations

import asyncio
from typing import Self

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.pipelines import ItemPipelineManager
from scrapy.settings import BaseSettings, Settings
from scrapy.statscollectors import MemoryStatsCollector

from crawlproject.config.plugins import own_components
from crawlproject.errors import CrawlError
from crawlproject.model import Page
from crawlproject.pipelines.edits import EditChecker


class OfflinePipelines:
    """A context manager, which opens and closes them as a run does."""

    def __init__(self, settings: BaseSettings) -> None:
        own = own_components(settings, "ITEM_PIPELINES")
        self.names = list(own)
        self._edits = EditChecker(own)
        self._settings = Settings(settings)
        orders = {key: settings["ITEM_PIPELINES"][key] for key in own.values()}
        self._settings.setdict({"ITEM_PIPELINES": orders, "TWISTED_REACTOR_ENABLED": False}, 100)
        self._runner = asyncio.Runner()

    def __enter__(self) -> Self:
        if self.names:
            self._runner.run(self._open())
        return self

    async def _open(self) -> None:
        crawler = Crawler(Spider, self._settings)
        crawler.stats, crawler.spider = MemoryStatsCollector(crawler), Spider.from_crawler(crawler, "site")
        try:
            self._manager = ItemPipelineManager.from_crawler(crawler)
            await self._manager.open_spider_async()
        except Exception as error:
            raise CrawlError(
                f"{' or '.join(self.names)} cannot be opened without a crawl: {error!r}. Use `run --refresh`."
            ) from None

    def __exit__(self, *_: object) -> None:
        if self.names:
            self._runner.run(self._manager.close_spider_async())
        self._runner.close()

    def process(self, page: Page) -> Page:
        """Raises whatever a pipeline does."""
        if not self.names:
            return page
        url = page.url
        try:
            edited = self._runner.run(self._manager.process_item_async(page))
        except DropItem:
            return self._edits.dropped(page)
        if not isinstance(edited, Page):
            return self._edits.dropped(page)
        self._edits.take_in(edited, url)
        return edited
