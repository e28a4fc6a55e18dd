"""What we need of Scrapy's engine beyond its public interface. Check this and downloader.py when upgrading Scrapy."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

Scrape = Callable[[Response | Failure, Request], Deferred[None]]


def wake(crawler: Crawler) -> None:
    """Have the engine ask the scheduler now. Left alone, an idle engine asks every five seconds."""
    if (slot := crawler.engine._slot) is not None and slot.closing is None:
        slot.nextcall.schedule()


def is_closing(crawler: Crawler) -> bool:
    """No signal marks the start of closing, during which the engine waits for the requests under way."""
    slot = crawler.engine._slot
    return slot is None or slot.closing is not None


def wrap_scraping(crawler: Crawler, wrapper: Callable[[Scrape], Scrape]) -> None:
    """No signal says that a response's callback has ended and its items have passed the pipelines."""
    scraper = crawler.engine.scraper
    scraper.enqueue_scrape = wrapper(scraper.enqueue_scrape)  # type: ignore[method-assign,assignment]


def take_output_in_turn(crawler: Crawler) -> None:
    """With CONCURRENT_ITEMS = 1, Scrapy still starts two tasks and a queue for each response. A loop does the same."""
    scraper = crawler.engine.scraper

    async def handle(
        outputs: Iterable[Any] | AsyncIterator[Any], request: Request, response: Response | Failure
    ) -> None:
        try:
            async for output in outputs if isinstance(outputs, AsyncIterator) else as_async_generator(outputs):
                await scraper._process_spidermw_output_async(output, response)
        except Exception:
            scraper.handle_spider_error(Failure(), request, response)  # type: ignore[no-untyped-call]

    if scraper.concurrent_items == 1:
        scraper.handle_spider_output_async = handle  # type: ignore[method-assign,assignment]
