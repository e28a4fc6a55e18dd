"""Scrapy's downloader, without its queue for each host unless something needs that. The gates do its work."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import cached_property
from typing import Any

from scrapy import Request, Spider, signals
from scrapy.core import downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.internet.defer import Deferred

from crawlproject import settings
from crawlproject.compat.engine import is_heard

_SLOT_SIGNALS = (signals.request_reached_downloader, signals.response_downloaded, signals.request_left_downloader)


class Downloader(downloader.Downloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        #: Called for each request that leaves. No middleware method runs on every way out.
        self.on_leaving: Callable[[Request], None] = lambda _: None

    @cached_property
    def _uses_slots(self) -> bool:
        """A user's spider may set DOWNLOAD_DELAY or use AutoThrottle, which then slow it further."""
        narrowed = self.ip_concurrency or self.domain_concurrency < settings.CONCURRENT_REQUESTS_PER_DOMAIN
        watched = any(is_heard(self.crawler, signal) for signal in _SLOT_SIGNALS)
        return bool(narrowed or watched or self.per_slot_settings or self.settings.getfloat("DOWNLOAD_DELAY"))

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        if self._uses_slots:
            return super().fetch(request).addBoth(self._leave, request)
        self.active.add(request)
        return Deferred.fromFuture(asyncio.get_running_loop().create_task(self._fetch(request)))

    def _leave(self, result: Any, request: Request) -> Any:
        self.on_leaving(request)
        return result

    async def _fetch(self, request: Request) -> Response | Request:
        try:
            return await self.middleware.download_async(self.handlers.download_request_async, request)
        finally:
            self.active.remove(request)
            self.on_leaving(request)
