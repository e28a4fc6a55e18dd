"""Holds each request at its host's gate. No middleware waits after it, so its times are those on the wire."""

from __future__ import annotations

import asyncio

from scrapy import Request
from scrapy.http import Response

from crawlproject.config.table import Options
from crawlproject.fetch.budgets import ConnectionBudget
from crawlproject.fetch.component import Component
from crawlproject.fetch.errors import OutOfFiles, StaleConnection
from crawlproject.fetch.state import RequestState, state_of
from crawlproject.frontier.hosts.politeness import Politeness
from crawlproject.frontier.hosts.pool import HostPool

_FILES_SECONDS = 0.5  # for other requests to end


class GateMiddleware(Component):
    def __init__(
        self, politeness: Politeness, hosts: HostPool, connections: ConnectionBudget, options: Options
    ) -> None:
        self._connections = connections
        self._retries = options.retries
        self._politeness = politeness
        self._hosts = hosts

    async def process_request(self, request: Request) -> None:
        state = state_of(request)
        host = await self._politeness.enter(state, state.url_of(request) or request.url)
        state.limit_time(self._politeness.first_contact_seconds(state, host) if self._retries else None)
        if state.tries == 1:
            self._count_against_host(state)

    def process_response(self, request: Request, response: Response) -> Response:
        state = state_of(request)
        if not state.tries:  # a cache has answered it
            self._count_against_host(state)
        self._politeness.leave(state, response)
        return response

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        state = state_of(request)
        self._politeness.leave(state, exception)
        if isinstance(exception, OutOfFiles):
            self._connections.note_out_of_files()
            await asyncio.sleep(_FILES_SECONDS)
        if isinstance(exception, StaleConnection):  # no failure, but the next try keeps the delay like any other
            state.note_stale_connection()
            return request.copy()
        return None

    def _count_against_host(self, state: RequestState) -> None:
        if state.row and state.row.fetched_at is None and (host := self._hosts.get(state.row.host)):
            host.note_first_request()
