"""The spider that crawls whole sites."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any

from scrapy import Spider
from scrapy.http import Response

from crawlproject.fetch.errors import FetchError
from crawlproject.fetch.parsing import ResponseParser
from crawlproject.fetch.state import state_behind
from crawlproject.render.renderer import Renderer


class SiteSpider(Spider):
    """Yields a `Page` for each response. Its links go to the frontier as plain data, with no `Request` for each."""

    name = "site"
    conditional_requests = True

    def __init__(self, name: str | None = None, **arguments: Any) -> None:
        super().__init__(name, **arguments)
        self.arguments = arguments

    def equip(self, parser: ResponseParser, renderer: Renderer) -> None:
        """Scrapy makes a spider before its add-ons, so the add-on calls this."""
        self._response_parser, self._renderer = parser, renderer

    async def parse(self, response: Response, **_: Any) -> AsyncIterator[Any]:
        state = state_behind(response)
        if state.row is None:
            return
        try:
            static = await self._response_parser.parse(state.row, state.capture(response), owner=state)
        except FetchError as error:
            state.fail(error)
            return
        if (page := await self._renderer.complete(state, response, static)) is not None:
            yield page
