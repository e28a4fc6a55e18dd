"""Asks for a stored page only if it has changed, and spares the parse of one that comes back as it was."""

from __future__ import annotations

import re

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from xxhash import xxh3_128

from crawlproject.config.plugins import class_name
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.fetch.component import Component
from crawlproject.fetch.state import UNCHANGED, RequestState, capture_of, state_of
from crawlproject.policy.validators import if_none_match, needs_full_response
from crawlproject.render.decide.pages import needs_body

_IN_FULL = "crawlproject_in_full"
_PARSED_HEADER = re.compile(rb"content-(?!security|length)|x-robots|link|refresh|tdm", re.I).match
_CONDITIONS = (b"If-None-Match", b"If-Modified-Since")


class ConditionalMiddleware(Component):
    def __init__(self, crawler: Crawler, config: CrawlConfig) -> None:
        if not getattr(crawler.spider, "conditional_requests", False):
            raise NotConfigured  # an ordinary spider's callbacks need the body
        self._config = config
        # A subclass's `parse`, or a user's parser, may make something new of the same body.
        has_own_code = class_name(type(crawler.spider)) in config.plugins.page_editors or config.plugins.parsers
        self._setup = None if has_own_code else config.parsing_hash()

    def process_request(self, request: Request) -> None:
        row = state_of(request).row
        if row is None or row.digest is None or row.request is not None or _IN_FULL in request.meta:
            return
        if row.etag:
            request.headers[b"If-None-Match"] = if_none_match(row.etag).encode("latin-1")
        if row.last_modified:
            request.headers[b"If-Modified-Since"] = row.last_modified.encode("latin-1")

    def process_response(self, request: Request, response: Response) -> Request | Response:
        """If a 304's headers change what becomes of the page, the page is fetched in full and parsed with them."""
        if response.status == 200 and self._setup:
            return self._compared(state_of(request), response, self._setup)
        if response.status != 304 or not any(name in request.headers for name in _CONDITIONS):
            return response
        row = state_of(request).row
        if row is None or _IN_FULL in request.meta or not needs_full_response(row, capture_of(response).headers):
            return response
        again = request.copy()
        again.meta[_IN_FULL] = True
        for name in _CONDITIONS:
            again.headers.pop(name, None)
        return again

    def _compared(self, state: RequestState, response: Response, setup: str) -> Response:
        """The response, or a 304 in its place if nothing that its parse depends on has changed."""
        row = state.row
        if row is None or row.request is not None:
            return response
        headers = sorted((name, values) for name, values in dict.items(response.headers) if _PARSED_HEADER(name))
        digest = xxh3_128(f"{setup} {row.role} {row.base} {headers}".encode())
        digest.update(response.body)
        state.note_response_hash(digest.hexdigest())
        if state.response_hash != row.response_hash or needs_body(row, self._config.options.render_mode(row.host)):
            return response
        return Response(response.url, 304, response.headers, flags=[UNCHANGED], request=response.request)
