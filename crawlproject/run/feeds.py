"""Scrapy's feeds. They get the crawl's documents from the store, once duplicates and withdrawals are settled."""

from __future__ import annotations

from typing import Any

from scrapy import Spider
from scrapy.extensions.feedexport import FeedExporter

from crawlproject.frontier.frontier import frontier_of
from crawlproject.model import Page
from crawlproject.outputs.documents import documents_of
from crawlproject.spiders.site import SiteSpider


class DocumentFeeds(FeedExporter):
    def open_spider(self, spider: Spider) -> None:
        super().open_spider(spider)
        job = frontier_of(self.crawler).job
        self._since = min(job.crawl.entry().unfed_since or job.run.started, job.run.started)
        job.crawl.note(unfed_since=self._since)  # should this run be killed, the next one feeds what it found

    def item_scraped(self, item: Any, spider: Spider) -> None:
        if not isinstance(item, Page):
            super().item_scraped(item, spider)

    async def close_spider(self, spider: Spider) -> None:
        frontier = frontier_of(self.crawler)
        if frontier.error is None:
            if isinstance(spider, SiteSpider):
                self._feed_documents(spider)
            await super().close_spider(spider)
            frontier.job.crawl.note(unfed_since=None)

    def _feed_documents(self, spider: Spider) -> None:
        """A feed that is overwritten gets them all. One that is appended to gets those that are new or changed."""
        crawl = frontier_of(self.crawler).job.crawl
        whole = [slot for slot in self.slots if slot.feed_options.get("overwrite")]
        news = [slot for slot in self.slots if slot not in whole]
        done = []
        for slots, rows in ((whole, crawl.urls.scan(documents=True)), (news, crawl.urls.revised_since(self._since))):
            self.slots = slots
            for _, document in documents_of(crawl, rows) if slots else ():
                super().item_scraped(document, spider)
            done += self.slots
        self.slots = done
