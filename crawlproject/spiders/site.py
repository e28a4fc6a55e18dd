"""The spider that crawls whole sites."""

from __future__ import annotations

from collections.abc import AsyncIterator
from functools import cached_property
from typing import Any

from scrapy import Spider
from scrapy.http import Response

from crawlproject.frontier.frontier import frontier_of
from crawlproject.frontier.parsing import parse_response
from crawlproject.frontier.ticket import ticket_behind
from crawlproject.render.renderer import Renderer


class SiteSpider(Spider):
    """Yields a `Page` for each response. Its links go to the frontier as plain data, with no `Request` for each."""

    name = "site"
    conditional_requests = True

    def __init__(self, name: str | None = None, **arguments: Any) -> None:
        super().__init__(name, **arguments)
        self.arguments = arguments

    @cached_property
    def renderer(self) -> Renderer:
        return Renderer(self.crawler)

    async def parse(self, response: Response, **_: Any) -> AsyncIterator[Any]:
        ticket = ticket_behind(response)
        page = await parse_response(frontier_of(self.crawler).job, ticket, response)
        if page is not None and (page := await self.renderer.complete(ticket, response, page)) is not None:
            yield page
