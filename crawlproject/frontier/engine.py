"""All that we need of Scrapy's engine beyond its public interface. Check this file when upgrading Scrapy."""

from __future__ import annotations

from collections.abc import Callable

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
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
