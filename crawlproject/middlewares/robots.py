"""Lets no request out that robots.txt forbids, or before robots.txt has been read."""

from __future__ import annotations

import asyncio
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from crawlproject.frontier.faults import Blocked, OriginDown, Postponed, Refused
from crawlproject.frontier.frontier import Frontier, frontier_of
from crawlproject.frontier.ticket import Purpose, ticket_of
from crawlproject.policy.urls import origin_of


class RobotsMiddleware:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(frontier_of(crawler))

    async def process_request(self, request: Request) -> None:
        ticket = ticket_of(request)
        if ticket.purpose is Purpose.ROBOTS:
            return
        url = ticket.url_of(request) or request.url
        origin, host = origin_of(url), await self._frontier.host_for(ticket, url)
        if (robots := host.robots(origin)) is None and origin not in host.down:
            ticket.leave_gate()
            await asyncio.shield(self._frontier.read_robots(host, origin))
            robots = host.robots(origin)
        if robots is not None:
            if rule := robots.rule_against(url):
                raise Blocked(rule)
            return
        fault = host.down.get(origin)
        if fault is None:
            raise Postponed(f"{origin}/robots.txt cannot be read")
        if isinstance(fault, Refused):
            raise Refused(fault.rejection)
        if ticket.row and not host.has_other_origin(origin) and host.conduct.count_failure():
            del host.down[origin]  # after the pause, ask again
        raise OriginDown(fault)
