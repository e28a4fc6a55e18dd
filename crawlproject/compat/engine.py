"""What we need of Scrapy's engine beyond its public interface."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator, Callable, Iterable
from functools import partial
from typing import Any

from pydispatch.dispatcher import getAllReceivers
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

logger = logging.getLogger(__name__)

Output = Request | Response | Failure
Proceed = Callable[[Output, Request], Deferred[None]]


def wake(crawler: Crawler) -> None:
    """Have the engine ask the scheduler now. Left alone, an idle engine asks every five seconds."""
    if (slot := crawler.engine._slot) is not None and slot.closing is None:
        slot.nextcall.schedule()


def stop(crawler: Crawler) -> None:
    """As Ctrl-C does. A crawler that is asked before its engine runs could never be stopped again."""
    if crawler.engine.running:
        deferred_from_coro(crawler.stop_async())


def is_closing(crawler: Crawler) -> bool:
    """No signal marks the start of closing, during which the engine waits for the requests under way."""
    slot = crawler.engine._slot
    return slot is None or slot.closing is not None


def is_heard(crawler: Crawler, signal: object) -> bool:
    return any(getAllReceivers(crawler, signal))


def after_each_download(crawler: Crawler, callback: Callable[[Request], None]) -> None:
    """No middleware method runs on every way out of the downloader."""
    downloader = crawler.engine.downloader
    fetch = downloader.fetch

    def left(result: Any, request: Request) -> Any:
        callback(request)
        return result

    downloader.fetch = lambda request, *more: fetch(request, *more).addBoth(left, request)  # type: ignore[method-assign]


def intercept_downloader_output(crawler: Crawler, handler: Callable[[Proceed, Output, Request], object]) -> None:
    """`Proceed` does what the engine would. It fires once the callback and pipelines are done, as no signal does."""
    engine = crawler.engine
    engine._handle_downloader_output = partial(handler, engine._handle_downloader_output)  # type: ignore[method-assign,assignment]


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


async def start_again(crawler: Crawler) -> None:
    """The engine calls `Spider.start` only once."""
    engine = crawler.engine
    try:
        async for output in await engine.scraper.spidermw.process_start() or as_async_generator(()):
            if isinstance(output, Request):
                engine.crawl(output)
            else:
                await engine.scraper.start_itemproc_async(output, response=None)
    except Exception:
        logger.exception("Error while reading start items and requests")
