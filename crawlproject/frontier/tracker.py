"""Follows each row's request from its queue to its outcome, so that it ends exactly once."""

from __future__ import annotations

from collections import Counter

from scrapy import Request
from scrapy.http import Response

from crawlproject import limits
from crawlproject.fetch.budgets import ByteBudget, PageBudget, ResultBudgets
from crawlproject.fetch.context import RunContext
from crawlproject.fetch.errors import FetchError, Postponed
from crawlproject.fetch.state import META_KEY, Purpose, RequestState, Stage
from crawlproject.frontier.buffer import WriteBuffer
from crawlproject.frontier.hosts.host import Host
from crawlproject.frontier.hosts.politeness import Politeness
from crawlproject.frontier.hosts.pool import HostPool
from crawlproject.frontier.outcomes import outcome_of
from crawlproject.memory import FinishedResponses
from crawlproject.model import Status
from crawlproject.policy.scope import is_from_private, is_private_page

_REPLACES_ITEMS = (Status.FETCHED, Status.GONE)  # an outage leaves the stored items as they are


class RequestTracker:
    """Each request's stage. It knows a request by its identity, since a middleware may do anything to `meta`."""

    def __init__(
        self,
        context: RunContext,
        hosts: HostPool,
        politeness: Politeness,
        budget: PageBudget,
        buffer: WriteBuffer,
        memory: ByteBudget,
        results: ResultBudgets,
    ) -> None:
        self._context = context
        self._hosts = hosts
        self._politeness = politeness
        self._budget = budget
        self._buffer = buffer
        self._memory = memory
        self._results = results
        self._unfinished: dict[RequestState, Host] = {}
        self._active: set[RequestState] = set()
        self._downloading: dict[Request, RequestState] = {}
        self._retried: Counter[RequestState] = Counter()
        self._finished = FinishedResponses()

    @property
    def active(self) -> int:
        """Requests in the downloader or the spider."""
        return len(self._active)

    def begin(self, host: Host) -> RequestState:
        """Take the host's next row. Then `dispatch` or `finish` it."""
        row = host.queue.take()
        state = RequestState(Purpose.PAGE, row, is_from_private(row), is_private_page(row))
        self._unfinished[state] = host
        self._budget.spend()
        return state

    def dispatch(self, state: RequestState, request: Request) -> Request:
        host = self._unfinished[state]
        if state.stage is Stage.WAITING:
            state.move_to(Stage.DOWNLOADING)
        request.meta[META_KEY] = self._downloading[request] = state
        self._active.add(state)
        host.queue.note_started()
        self._politeness.reserve(state, host)
        return request

    def downloaded(self, request: Request) -> RequestState:
        """A dispatched request has left the downloader. Then `retry`, `scrape` or `finish` it."""
        state = request.meta[META_KEY] = self._downloading.pop(request)
        self._politeness.leave(state)
        return state

    def retry(self, state: RequestState, request: Request) -> None:
        """A downloader middleware has asked for another try."""
        self._retried[state] += 1
        if self._retried[state] > limits.TRIES_PER_REQUEST + self._context.options.retries:
            self.finish(state, FetchError("middleware", "a downloader middleware kept asking for another try"))
            return
        host = self._unfinished[state]
        state.move_to(Stage.WAITING)
        self._deactivate(state, host)
        state.shorten_last_result()
        self._memory.release(state)
        host.queue.add_retry(state, request)
        if not self._hosts.owns(host):
            self.abandon_retries(host)

    def abandon_retries(self, host: Host) -> None:
        while retry := host.queue.take_retry(early=True):
            self.finish(retry.state, None if retry.state.own_redirects else retry.state.last_result)

    def scrape(self, state: RequestState) -> None:
        state.move_to(Stage.SCRAPING)

    def finish(self, state: RequestState, result: Response | BaseException | None) -> None:
        """The one way in which a request ends. With no result nothing is recorded, and its URL stays due."""
        state.move_to(Stage.FINISHED)
        host, row, items = self._unfinished.pop(state), state.row, state.scraped.items
        assert row is not None
        self._retried.pop(state, None)
        self._deactivate(state, host)
        if result is None or state.postponed or isinstance(result, Postponed):
            host.queue.put_back(row)
            requested = state.tries > 0
        else:
            outcome = outcome_of(self._context, state, state.reloaded or result)
            outcome.site_usage = host.robots.usage_for(row.url) or None
            if items or (items is not None and row.fetched_at is not None and outcome.status in _REPLACES_ITEMS):
                self._buffer.add_items(row.key, items)
            self._buffer.add(outcome)
            host.brake.observe(outcome)
            requested = outcome.requested
        self._memory.release(state)  # only now, when the buffer counts its body
        self._results.release(state)
        if isinstance(result, Response):
            self._finished.add(result)
        if not requested:
            self._budget.refund()

    def _deactivate(self, state: RequestState, host: Host) -> None:
        if state in self._active:
            self._active.remove(state)
            host.queue.note_ended()
            self._hosts.mark_ready(host)
