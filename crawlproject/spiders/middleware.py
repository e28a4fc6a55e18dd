"""The spider middleware that gives a user's spider what the site spider has."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawlproject.frontier.frontier import Frontier, frontier_of
from crawlproject.frontier.parsing import parse_response
from crawlproject.frontier.scheduler import current_ticket
from crawlproject.frontier.ticket import ticket_behind
from crawlproject.frontier.values import pack
from crawlproject.model import Page
from crawlproject.spiders import site

logger = logging.getLogger(__name__)


class OwnSpiderMiddleware:
    """Its pages become documents, though only its own requests are followed, and its items are stored."""

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._warned = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if type(crawler.spider) is site.SiteSpider:
            raise NotConfigured
        middleware = cls(frontier_of(crawler))
        crawler.signals.connect(middleware._keep_item, signals.item_scraped)
        return middleware

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for request in start:
            while self._frontier.buffer.is_full and not self._frontier.is_closing:
                await asyncio.sleep(0.05)
            yield request

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        ticket, has_page = ticket_behind(response), False
        ticket.items = []
        async for output in result:
            has_page = has_page or isinstance(output, Page)
            yield output
        if not has_page and ticket.fault is None and not ticket.postponed and 200 <= response.status < 300:
            ticket.page = await parse_response(self._frontier.job, ticket, response)
            ticket.fault = None  # the callback could read it, even if we cannot
            if ticket.page is not None:
                ticket.page.links, ticket.page.scripts = [], []

    def _keep_item(self, item: Any) -> None:
        if isinstance(item, Page) or (ticket := current_ticket()) is None:
            return
        try:
            packed = pack(item)
        except ValueError as why:
            if not self._warned:
                logger.warning("Some items reach only this process's feeds and pipelines, because %s.", why)
            self._warned = True
            return
        ticket.items = ticket.items or []
        ticket.items.append(packed)
