"""The downloader's side of rendering. It comes after the rules, and before the gate."""

from __future__ import annotations

from scrapy import Request
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import Response

from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.fetch.component import Component
from crawlproject.fetch.errors import Refused
from crawlproject.fetch.state import Purpose, state_of
from crawlproject.limits import MIB
from crawlproject.model import Rejection, Role, SkipReason, UrlRow, Via
from crawlproject.policy.cookies import merge_cookies
from crawlproject.policy.media import is_asset, media_type
from crawlproject.policy.urls import without_fragment
from crawlproject.render.cache import capture_for_browser
from crawlproject.render.chromium import render_modes
from crawlproject.render.decide.pages import needs_body
from crawlproject.render.loads import PAGE_COOKIES
from crawlproject.render.renderer import Renderer

_LARGEST_DATA = MIB  # so that downloads do not push scripts out of the cache


class RenderMiddleware(Component):
    """Shares scripts and data between the browser's loads and the crawl's rows, and sends gates' cookies."""

    def __init__(self, config: CrawlConfig, renderer: Renderer) -> None:
        options = config.options
        if config.plugins.in_passes or render_modes(options) == {"off"}:
            raise NotConfigured
        self._options = options
        self._cache = renderer.cache
        self._wall_cookies = renderer.wall_cookies

    def process_request(self, request: Request) -> Response | None:
        state = state_of(request)
        if state.purpose is Purpose.LOAD and state.postponed:
            raise IgnoreRequest("the page that asked for it has been closed")
        if cookies := request.meta.get(PAGE_COOKIES):
            request.headers[b"Cookie"] = merge_cookies(request.headers.get(b"Cookie") or b"", cookies.encode())
        if self._wall_cookies and (
            header := self._wall_cookies.add_to(request.headers.get(b"Cookie") or b"", request.url)
        ):
            request.headers[b"Cookie"] = header
        if (row := state.row) is None or row.request is not None:
            return None
        if row.digest is not None and needs_body(row, self._options.render_mode(row.host)):
            request.headers.pop(b"If-None-Match", None)
            request.headers.pop(b"If-Modified-Since", None)
        if state.tries or not _is_loaded(row) or (capture := self._cache.for_row(request.url)) is None:
            return None
        media = media_type(capture.header("content-type"))
        if not self._options.assets and row.role is not Role.SCRIPT and is_asset(media):
            raise Refused(Rejection(SkipReason.ASSET, "assets = false"), capture.status, media)
        return Response(
            request.url, status=capture.status, headers=capture.headers, body=capture.body, flags=["cached"]
        )

    def process_response(self, request: Request, response: Response) -> Response:
        row = state_of(request).row
        if row is None or row.request is not None or not _is_loaded(row) or "cached" in response.flags:
            return response
        if row.role is Role.SCRIPT or len(response.body) <= _LARGEST_DATA:
            self._cache.keep(without_fragment(request.url), capture_for_browser(response), has_row="#" not in row.url)
        return response


def _is_loaded(row: UrlRow) -> bool:
    """Not a page that markup links to: a script that asks for the same URL may get something else."""
    return row.role is Role.SCRIPT or row.via in (Via.DOM, Via.JS, Via.ASSET) or "#" in row.url
