"""Shorter ways through Scrapy's middleware managers, for crawls in which they hold no code of the user's.

The managers check and wrap every result, which costs more than our middlewares do.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from inspect import isasyncgenfunction
from types import CoroutineType
from typing import Any

from scrapy import Request
from scrapy.core.downloader.middleware import DownloaderMiddlewareManager
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError, HttpErrorMiddleware
from twisted.internet.defer import Deferred, succeed

from crawlproject.compat.engine import Output

_BUILT_IN = ("scrapy.", "crawlproject.middlewares.", "crawlproject.render.")


def call_middlewares_directly(manager: DownloaderMiddlewareManager) -> None:
    if not all(type(middleware).__module__.startswith(_BUILT_IN) for middleware in manager.middlewares):
        return
    outward: list[Any] = list(manager.methods["process_request"])
    inward: list[Any] = list(manager.methods["process_response"])

    async def send(request: Request, download: Callable[[Request], Awaitable[Response]]) -> Any:
        for method in outward:
            answer = method(request)
            if answer := await answer if type(answer) is CoroutineType else answer:
                return answer
        return await download(request)

    async def receive(answer: Any, request: Request) -> Any:
        for method in inward:
            if isinstance(answer, Request):
                break
            answer = method(request, answer)
            answer = await answer if type(answer) is CoroutineType else answer
        return answer

    manager._process_request, manager._process_response = send, receive  # type: ignore[method-assign,assignment]


def call_spider_directly(crawler: Crawler) -> None:
    """Any spider but the site spider has a middleware of ours, and so goes Scrapy's way."""
    engine, spider = crawler.engine, crawler.spider
    scraper, proceed = engine.scraper, engine._handle_downloader_output
    kinds = list(map(type, scraper.spidermw.middlewares))
    if spider is None or kinds != [HttpErrorMiddleware] or not isasyncgenfunction(spider.parse):
        return
    [statuses] = scraper.spidermw.middlewares

    def handle(result: Output, request: Request) -> Deferred[None]:
        if not isinstance(result, Response) or request.callback or request.errback or result.request is not request:
            return proceed(result, request)
        try:
            statuses.process_spider_input(result)
        except HttpError as error:
            statuses.process_spider_exception(result, error)
            return succeed(None)
        outputs: Any = spider.parse(result)
        return Deferred.fromFuture(asyncio.create_task(scraper.handle_spider_output_async(outputs, request, result)))

    engine._handle_downloader_output = handle  # type: ignore[method-assign]
