"""Holds each request at its host's gate. It is the last middleware, so its times are those on the wire."""

from __future__ import annotations

from functools import partial
from time import monotonic
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlproject.frontier.faults import Postponed, StaleConnection
from crawlproject.frontier.frontier import Frontier, frontier_of
from crawlproject.frontier.ticket import ticket_of


class GateMiddleware:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(frontier_of(crawler))

    async def process_request(self, request: Request) -> None:
        ticket = ticket_of(request)
        row = ticket.row
        url = ticket.url_of(request) or request.url
        while True:
            host = await self._frontier.host_for(ticket, url)
            if not self._frontier.is_working:
                raise Postponed("the run is ending, or has lost touch with the store")
            if ticket.place is host and host.gate.opens_at <= monotonic():
                break
            ticket.leave_gate()  # a response has come, or a pause, since it was admitted
            await host.gate.wait(partial(ticket.take_place, host))
        if row is not None and row.fetched_at is None and not ticket.tries:
            host.record.spent += 1
        ticket.tries += 1
        ticket.sent_at = monotonic()
        host.gate.send()

    def process_response(self, request: Request, response: Response) -> Response:
        self._leave(request, response)
        return response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        self._leave(request, exception)
        if isinstance(exception, StaleConnection):  # no failure, but the next try keeps the delay like any other
            ticket_of(request).needs_new_connection = True
            return request.copy()
        return None

    def _leave(self, request: Request, answer: Response | Exception) -> None:
        ticket = ticket_of(request)
        if ticket.place is not None and ticket.sent_at is not None:
            ticket.elapsed = round(monotonic() - ticket.sent_at, 4)
            ticket.answer = answer if ticket.row else None
            ticket.place.conduct.observe(ticket, answer)
        ticket.leave_gate()
