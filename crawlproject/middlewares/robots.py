"""Lets no request out that robots.txt forbids, or before robots.txt has been read."""

from __future__ import annotations

import asyncio

from scrapy import Request

from crawlproject.fetch.component import Component
from crawlproject.fetch.errors import Blocked, Postponed, Refused
from crawlproject.fetch.state import Purpose, state_of
from crawlproject.frontier.hosts.politeness import Politeness
from crawlproject.frontier.robots_reader import RobotsReader
from crawlproject.http.errors import origin_down
from crawlproject.policy.urls import origin_of


class RobotsMiddleware(Component):
    def __init__(self, politeness: Politeness, reader: RobotsReader) -> None:
        self._politeness = politeness
        self._reader = reader

    async def process_request(self, request: Request) -> None:
        state = state_of(request)
        if state.purpose is Purpose.ROBOTS:
            return
        url = state.url_of(request) or request.url
        origin, host = origin_of(url), await self._politeness.host_for(state, url)
        if (rules := host.robots.rules(origin)) is None and host.robots.lacks(origin):
            self._politeness.leave(state)
            await asyncio.shield(self._reader.read(host, origin, state.from_private))
            rules = host.robots.rules(origin)
        if rules is not None:
            if rule := rules.rule_against(url):
                raise Blocked(rule)
            return
        error = host.robots.error(origin)
        if error is None:
            raise Postponed(f"{origin}/robots.txt cannot be read")
        if isinstance(error, Refused):
            raise Refused(error.rejection)
        if state.row and not host.robots.has_other_origin(origin) and host.health.count_failure():
            host.robots.forget_error(origin)  # after the pause, ask again
        raise origin_down(error)
