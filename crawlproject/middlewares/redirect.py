"""Follows the redirects that lead back to the same row: a cookie gate, or a session id added to the URL.

Any other redirect gives its target a row of its own.
"""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import Self
from weakref import WeakValueDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawlproject.frontier.faults import FetchError, PassingError, Postponed
from crawlproject.frontier.frontier import Frontier, frontier_of
from crawlproject.frontier.outcomes import redirect_target
from crawlproject.frontier.ticket import Purpose, Ticket, ticket_of
from crawlproject.model import Status, UrlRow, Via
from crawlproject.policy.urls import key_of, normalize, without_fragment

_MOST = 3
_GATE_HOPS = 5
_DEAD_ENDS_KEPT = 10_000
_TEMPORARY = (302, 303, 307)


class OwnRedirectMiddleware:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._dead_ends: set[str] = set()  # the keys of URLs that looked like gates, and did not lead back
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(frontier_of(crawler))

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if (target := redirect_target(response)) is None or request.method != "GET":
            return response
        ticket = ticket_of(request)
        if (row := ticket.row) is None or ticket.own_redirects >= _MOST or request.meta.get("dont_redirect"):
            return response
        if not self._names(row, target):
            target = await self._through_gate(row, request, response, target)
        elif target == request.url and b"Set-Cookie" not in response.headers:
            target = None  # asking again would change nothing
        if target is None:
            return response
        ticket.own_redirects += 1
        return request.replace(url=target)

    def _final_form(self, url: str) -> str:
        return self._frontier.job.policies.final_form(normalize(url) or url)

    def _names(self, row: UrlRow, url: str) -> bool:
        return self._final_form(url) == without_fragment(row.url)

    async def _through_gate(self, row: UrlRow, request: Request, response: Response, url: str) -> str | None:
        """A gate that has had its turn gets no other, but each run needs its cookie. So it is passed here.

        Gives the URL that it leads back to. A gate that is met for the first time is left to the crawl database.
        """
        key = key_of(self._final_form(url))
        is_hop = row.via is Via.REDIRECT and row.digest is None
        if response.status not in _TEMPORARY or is_hop or key in self._dead_ends:
            return None
        gate = await asyncio.to_thread(self._frontier.job.crawl.urls.get, key)
        if gate is None or gate.status is not Status.REDIRECTED:
            return None
        if not gate.sets_cookie and b"Set-Cookie" not in response.headers and row.digest is None:
            return None
        async with self._turns.setdefault(key, asyncio.Lock()):  # or every page would find out for itself
            is_futile = key in self._dead_ends or ticket_of(request).own_redirects > 1
            back = None if is_futile else await self._follow(row, request, url)
            if back is None and len(self._dead_ends) < _DEAD_ENDS_KEPT:
                self._dead_ends.add(key)
        return back

    async def _follow(self, row: UrlRow, request: Request, url: str) -> str | None:
        for _ in range(_GATE_HOPS):
            if self._frontier.job.policies.rules.judge(replace(row, url=self._final_form(url), via=Via.REDIRECT)):
                return None
            hop = Ticket(Purpose.LOAD).request(url)
            hop.meta.update({name: request.meta[name] for name in ("cookiejar", "proxy") if name in request.meta})
            try:
                target = redirect_target(await self._frontier.fetch(hop))
            except (Postponed, PassingError):
                raise
            except (IgnoreRequest, FetchError):
                return None
            if target is None or self._names(row, target):
                return target
            url = target
        return None
