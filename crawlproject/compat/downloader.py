"""Scrapy's downloader, without its queue for each host unless something needs that. The gates do its work."""

from __future__ import annotations

import asyncio
from functools import cached_property

from scrapy import Request, Spider, signals
from scrapy.core import downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.internet.defer import Deferred

from crawlproject import settings
from crawlproject.compat.engine import is_heard
from crawlproject.compat.shortcuts import call_middlewares_directly

_SLOT_SIGNALS = (signals.request_reached_downloader, signals.response_downloaded, signals.request_left_downloader)


class Downloader(downloader.Downloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        call_middlewares_directly(self.middleware)

    @cached_property
    def _uses_slots(self) -> bool:
        """A user's spider may set DOWNLOAD_DELAY or use AutoThrottle, which then slow it further."""
        narrowed = self.ip_concurrency or self.domain_concurrency < settings.CONCURRENT_REQUESTS_PER_DOMAIN
        watched = any(is_heard(self.crawler, signal) for signal in _SLOT_SIGNALS)
        return bool(narrowed or watched or self.per_slot_settings or self.settings.getfloat("DOWNLOAD_DELAY"))

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        if self._uses_slots:
            return super().fetch(request)
        self.active.add(request)
        return Deferred.fromFuture(asyncio.get_running_loop().create_task(self._fetch(request)))

    async def _fetch(self, request: Request) -> Response | Request:
        try:
            return await self.middleware.download_async(self.handlers.download_request_async, request)
        finally:
            self.active.remove(request)
