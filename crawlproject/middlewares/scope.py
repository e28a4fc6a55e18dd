"""Lets no request out of the crawl's scope, whoever makes it."""

from __future__ import annotations

from dataclasses import replace
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from crawlproject.frontier.faults import Refused
from crawlproject.frontier.frontier import frontier_of
from crawlproject.frontier.ticket import Purpose, Ticket, ticket_of
from crawlproject.model import Rejection, SkipReason
from crawlproject.policy.scope import Rules
from crawlproject.policy.urls import normalize


class ScopeMiddleware:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(frontier_of(crawler).job.policies.rules)

    def process_request(self, request: Request) -> None:
        if rejection := self._judge(ticket_of(request), request.url):
            raise Refused(rejection)

    def _judge(self, ticket: Ticket, requested: str) -> Rejection | None:
        row, host = ticket.row, ticket.home
        url = requested if row is not None and requested == row.url else normalize(requested)
        if url is None:
            return Rejection(SkipReason.SCOPE, "it is not an http or https URL")
        if ticket.purpose is Purpose.ROBOTS:
            # RFC 9309 §2.3.1.2: it may redirect to another host. The `private` guard still holds.
            return self._rules.judge_port(url)
        if row is None or host is None:
            return self._rules.judge_load(url)
        if url != row.url:  # a middleware of the user's has rewritten it
            return self._rules.judge_load(url) or self._rules.judge(replace(row, url=url))
        if ticket.tries:
            return None
        return self._rules.judge(row) or self._rules.judge_turn(row, host.traps, host.record.spent)
