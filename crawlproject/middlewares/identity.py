"""Says who is asking, in every request."""

from __future__ import annotations

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from crawlproject.frontier.frontier import frontier_of


class IdentityMiddleware:
    """It replaces any other User-Agent, since robots.txt is read for this name alone."""

    def __init__(self, user_agent: str) -> None:
        self._user_agent = user_agent.encode()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(frontier_of(crawler).job.options.user_agent)

    def process_request(self, request: Request) -> None:
        request.headers[b"User-Agent"] = self._user_agent
