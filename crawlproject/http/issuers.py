"""Downloads the intermediate certificates that servers fail to send."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from functools import partial

from cachetools import TTLCache
from scrapy import Request
from scrapy.http import Response

from crawlproject import limits
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.fetch.errors import FetchError, Refused
from crawlproject.fetch.responses import follow_redirects
from crawlproject.fetch.state import Purpose, RequestState
from crawlproject.http.connection import Connection, Deadline
from crawlproject.http.messages import build_response, request_bytes
from crawlproject.http.proxies import Route
from crawlproject.http.reader import ResponseReader
from crawlproject.policy.urls import resolve

logger = logging.getLogger(__name__)

_MOST_BYTES = 64 * limits.KIB
_MOST_REDIRECTS = 3
_URLS_KEPT, _LIFETIME_SECONDS = 256, 3600

#: Connects for a request, by its proxy and under the `private` guard.
Open = Callable[[Request], Awaitable[tuple[Route, Connection, Deadline]]]


class IssuerDownloader:
    """This is part of a handshake, and no page. So scope and robots.txt do not apply, but the guards do."""

    def __init__(self, config: CrawlConfig, open_connection: Open) -> None:
        self._config = config
        self._open = open_connection
        self._known: TTLCache[str, bytes] = TTLCache(_URLS_KEPT, _LIFETIME_SECONDS)

    async def fetch(self, page: Request, is_private: bool, reference: str) -> bytes:
        """Empty if it fails. It takes the same way as the `page` that needs it, which may be private."""
        if (url := resolve(reference)) is None:
            return b""
        if (body := self._known.get(url)) is not None:
            return body
        try:
            response = await follow_redirects(url, partial(self._get, page, is_private), _stays_plain, _MOST_REDIRECTS)
        except (FetchError, Refused) as error:
            logger.debug("The certificate %s was not fetched: %s", url, error)
            return b""
        if response.status != 200:
            return b""
        self._known[url] = response.body
        return response.body

    async def _get(self, page: Request, from_private: bool, url: str) -> Response:
        if rejection := self._config.rules.judge_port(url):
            raise Refused(rejection)
        state = RequestState(Purpose.LOAD, from_private=from_private)
        request = state.request(url, headers={"User-Agent": self._config.options.user_agent})
        request.headers.setlist("Proxy-Authorization", page.headers.getlist("Proxy-Authorization"))
        request.meta.update({name: page.meta[name] for name in ("proxy", "bindaddress") if name in page.meta})
        route, connection, deadline = await self._open(request)
        reader = ResponseReader(True, lambda *_: _MOST_BYTES)
        await connection.exchange(request_bytes(request, url, route, compressed=False), reader, deadline)
        connection.close()
        assert reader.head is not None
        return build_response(request, connection, reader.head, bytes(reader.body[:_MOST_BYTES]), [])


def _stays_plain(_: Response, target: str) -> bool:
    """An https server could lack an intermediate certificate in turn."""
    return target.startswith("http:")
