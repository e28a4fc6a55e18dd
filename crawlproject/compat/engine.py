"""What we need of Scrapy's engine and responses beyond their public interface."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import partial

from pydispatch.dispatcher import getAllReceivers
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response, TextResponse
from scrapy.http.response.text import _NONE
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


def intercept_downloader_output(crawler: Crawler, handler: Callable[[Proceed, Output, Request], object]) -> None:
    """`Proceed` does what the engine would. It fires once the callback and pipelines are done, as no signal does."""
    engine = crawler.engine
    engine._handle_downloader_output = partial(handler, engine._handle_downloader_output)  # type: ignore[method-assign,assignment]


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


def drop_caches(response: Response) -> None:
    """Its text, tree and JSON take ten times the room of its body. Each is made again if it is asked for."""
    if isinstance(response, TextResponse):
        response._cached_ubody = response._cached_selector = None
        response._cached_decoded_json = _NONE
