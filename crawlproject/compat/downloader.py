"""Scrapy's downloader, which also tells the frontier when a request leaves it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from scrapy import Request, Spider
from scrapy.core import downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.internet.defer import Deferred


class Downloader(downloader.Downloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        #: Called for each request that leaves. No middleware method runs on every way out.
        self.on_leaving: Callable[[Request], None] = lambda _: None

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        return super().fetch(request).addBoth(self._leave, request)

    def _leave(self, result: Any, request: Request) -> Any:
        self.on_leaving(request)
        return result
