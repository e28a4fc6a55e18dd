"""The download handler for a spider that sets up scrapy-playwright itself."""

from __future__ import annotations

from scrapy import Request
from scrapy.core.downloader.handlers import DownloadHandlerProtocol
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.misc import build_from_crawler, load_object

from crawlproject.http.handler import HttpHandler

#: The setting that holds the user's handler for each scheme.
USERS_HANDLERS = "CRAWLPROJECT_PLAYWRIGHT_HANDLERS"


class PlaywrightRouter(BaseDownloadHandler):
    """Only requests with `playwright` go to the user's handler. It would send the rest without our guards."""

    scheme = "http"

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        kind = load_object(crawler.settings[USERS_HANDLERS][self.scheme])
        self._browser: DownloadHandlerProtocol = build_from_crawler(kind, crawler)
        self._plain = build_from_crawler(HttpHandler, crawler)

    async def download_request(self, request: Request) -> Response:
        return await (self._browser if request.meta.get("playwright") else self._plain).download_request(request)

    async def close(self) -> None:
        await self._plain.close()
        await self._browser.close()


class HttpsPlaywrightRouter(PlaywrightRouter):
    scheme = "https"
