"""Tells a user's code how a download is going, as Scrapy's handlers do, and lets that code stop it."""

from __future__ import annotations

import logging
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from twisted.python.failure import Failure

from crawlproject.compat.engine import is_heard
from crawlproject.http.messages import headers_of
from crawlproject.http.reader import Head

logger = logging.getLogger(__name__)


class DownloadSignals:
    """For one response. Both methods raise the StopDownload of a signal's handler."""

    def __init__(self, crawler: Crawler, request: Request, warnsize: int) -> None:
        self._crawler = crawler
        self._request = request
        self._warnsize = warnsize
        self._received = 0

    def headers_received(self, head: Head, length: int | None) -> None:
        if is_heard(self._crawler, signals.headers_received):
            self._send(signals.headers_received, headers=headers_of(head), body_length=length)
        self._warn_if_large("Expected to receive", length or 0)

    def bytes_received(self, data: bytes) -> None:
        self._received += len(data)
        if is_heard(self._crawler, signals.bytes_received):
            self._send(signals.bytes_received, data=data)
        self._warn_if_large("Received", self._received)

    def _send(self, signal: object, **arguments: Any) -> None:
        crawler = self._crawler
        for _, result in crawler.signals.send_catch_log(
            signal, request=self._request, spider=crawler.spider, **arguments
        ):
            if isinstance(result, Failure) and isinstance(result.value, StopDownload):
                raise result.value

    def _warn_if_large(self, verb: str, size: int) -> None:
        if 0 < self._warnsize < size:
            message = "%s %d bytes which is larger than download warn size (%d) in request %s."  # Scrapy's words
            logger.warning(message, verb, size, self._warnsize, self._request)
            self._warnsize = 0
