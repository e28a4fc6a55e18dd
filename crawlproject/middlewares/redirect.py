"""Follows the redirects that lead back to the same row: a cookie wall, or a session id added to the URL.

Any other redirect gives its target a row of its own.
"""

from __future__ import annotations

import asyncio
from dataclasses import replace
from weakref import WeakValueDictionary

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.fetch.component import Component
from crawlproject.fetch.errors import FetchError, Postponed, TransientError
from crawlproject.fetch.responses import follow_redirects, redirect_target
from crawlproject.fetch.state import Purpose, RequestState, state_of
from crawlproject.frontier.fetcher import Fetcher
from crawlproject.frontier.sync.loop import StoreSync
from crawlproject.middlewares.cookies import WALL_HOP
from crawlproject.model import Status, UrlRow, Via
from crawlproject.policy.urls import key_of, normalize, without_fragment
from crawlproject.render.renderer import Renderer

_MOST = 3
_WALL_HOPS = 5
_DEAD_ENDS_KEPT = 10_000
_TEMPORARY = (302, 303, 307)


class OwnRedirectMiddleware(Component):
    def __init__(self, config: CrawlConfig, fetcher: Fetcher, sync: StoreSync, renderer: Renderer) -> None:
        self._config = config
        self._fetcher = fetcher
        self._renderer = renderer
        self._stored_row = sync.stored_row
        self._dead_ends: set[str] = set()  # the keys of URLs that looked like walls, and did not lead back
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if (target := redirect_target(response)) is None or request.method != "GET":
            return response
        state = state_of(request)
        if (row := state.row) is None or state.own_redirects >= _MOST or request.meta.get("dont_redirect"):
            return response
        if not self._names(row, target):
            target = await self._through_wall(row, request, response, target)
        elif target == request.url and b"Set-Cookie" not in response.headers:
            target = None  # asking again would change nothing
        if target is None:
            return response
        state.note_own_redirect()
        return request.replace(url=target)

    def _final_form(self, url: str) -> str:
        return self._config.final_form(normalize(url) or url)

    def _names(self, row: UrlRow, url: str) -> bool:
        return self._final_form(url) == without_fragment(row.url)

    async def _through_wall(self, row: UrlRow, request: Request, response: Response, url: str) -> str | None:
        """A wall that has had its turn gets no other, but each run needs its cookie. So it is passed here.

        Gives the URL that it leads back to. A wall that is met for the first time is left to the crawl database.
        """
        key = key_of(self._final_form(url))
        is_hop = row.via is Via.REDIRECT and row.digest is None
        if response.status not in _TEMPORARY or is_hop or key in self._dead_ends:
            return None
        wall = await self._stored_row(key)
        if wall is None or wall.status is not Status.REDIRECTED:
            return None
        if not wall.sets_cookie and b"Set-Cookie" not in response.headers and row.digest is None:
            return None
        async with self._locks.setdefault(key, asyncio.Lock()):  # or every page would find out for itself
            is_futile = key in self._dead_ends or state_of(request).own_redirects > 1
            back = None if is_futile else await self._follow(row, request, url)
            if back is None and len(self._dead_ends) < _DEAD_ENDS_KEPT:
                self._dead_ends.add(key)
        return back

    async def _follow(self, row: UrlRow, request: Request, url: str) -> str | None:
        state = state_of(request)

        async def fetch(url: str) -> Response:
            nonlocal state
            state = RequestState(Purpose.LOAD, from_private=state.is_private)
            wall = replace(row, url=self._final_form(url), via=Via.REDIRECT, from_private=state.from_private)
            if self._config.rules.judge(wall):
                raise IgnoreRequest
            hop = state.request(url)
            hop.meta[WALL_HOP] = True
            hop.meta.update({name: request.meta[name] for name in ("cookiejar", "proxy") if name in request.meta})
            return await self._renderer.follow_wall(await self._fetcher.fetch(hop))

        try:
            last = await follow_redirects(url, fetch, lambda _, target: not self._names(row, target), _WALL_HOPS - 1)
        except (Postponed, TransientError):
            raise
        except (IgnoreRequest, FetchError):
            return None
        return target if (target := redirect_target(last)) and self._names(row, target) else None
