"""The downloader's side of rendering. It comes after the rules, and before the gate."""

from __future__ import annotations

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import Response

from crawlproject.frontier.faults import Refused
from crawlproject.frontier.frontier import frontier_of
from crawlproject.frontier.ticket import Purpose, ticket_of
from crawlproject.limits import MIB
from crawlproject.model import Rejection, Role, SkipReason, UrlRow, Via
from crawlproject.policy.media import is_asset, media_type
from crawlproject.policy.rendering import needs_body
from crawlproject.policy.urls import without_fragment
from crawlproject.render.cache import capture_for_browser
from crawlproject.render.chromium import render_modes
from crawlproject.render.loads import PAGE_COOKIES
from crawlproject.render.renderer import Renderer

_LARGEST_DATA = MIB  # so that downloads do not push scripts out of the cache


class RenderMiddleware:
    """Shares scripts and data between the browser's loads and the crawl's rows."""

    def __init__(self, crawler: Crawler, renderer: Renderer) -> None:
        self._options = frontier_of(crawler).job.options
        self._cache = renderer.cache

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        renderer = getattr(crawler.spider, "renderer", None)
        if not isinstance(renderer, Renderer) or render_modes(frontier_of(crawler).job.options) == {"off"}:
            raise NotConfigured
        return cls(crawler, renderer)

    def process_request(self, request: Request) -> Response | None:
        ticket = ticket_of(request)
        if ticket.purpose is Purpose.LOAD and ticket.postponed:
            raise IgnoreRequest("the page that asked for it has been closed")
        if cookies := request.meta.get(PAGE_COOKIES):
            _add_cookies(request, cookies.encode())
        if (row := ticket.row) is None or row.request is not None:
            return None
        if row.digest is not None and needs_body(row, self._options.render_mode(row.host)):
            request.headers.pop(b"If-None-Match", None)
            request.headers.pop(b"If-Modified-Since", None)
        if ticket.tries or not _is_loaded(row) or (answer := self._cache.for_row(request.url)) is None:
            return None
        media = media_type(answer.header("content-type"))
        if not self._options.assets and row.role is not Role.SCRIPT and is_asset(media):
            raise Refused(Rejection(SkipReason.ASSET, "assets = false"), answer.status, media)
        if ticket.home is not None and row.fetched_at is None:
            ticket.home.record.spent += 1
        return Response(request.url, status=answer.status, headers=answer.headers, body=answer.body, flags=["cached"])

    def process_response(self, request: Request, response: Response) -> Response:
        row = ticket_of(request).row
        if row is None or row.request is not None or not _is_loaded(row) or "cached" in response.flags:
            return response
        if row.role is Role.SCRIPT or len(response.body) <= _LARGEST_DATA:
            self._cache.keep(without_fragment(request.url), capture_for_browser(response), has_row="#" not in row.url)
        return response


def _is_loaded(row: UrlRow) -> bool:
    """Not a page that markup links to: a script that asks for the same URL may get something else."""
    return row.role is Role.SCRIPT or row.via in (Via.DOM, Via.JS, Via.ASSET) or "#" in row.url


def _add_cookies(request: Request, cookies: bytes) -> None:
    """Those that the page's scripts have set, beside the crawl's."""
    pairs = [*cookies.split(b"; "), *(request.headers.get(b"Cookie") or b"").split(b"; ")]
    request.headers[b"Cookie"] = b"; ".join({pair.partition(b"=")[0]: pair for pair in pairs if pair}.values())
