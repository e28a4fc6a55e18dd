"""The Scrapy scheduler: a thin face on the frontier."""

from __future__ import annotations

import asyncio
import logging
from contextvars import ContextVar
from functools import partial
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred, succeed
from twisted.python.failure import Failure

from crawlproject.errors import CrawlError
from crawlproject.frontier import engine
from crawlproject.frontier.cycle import Cycle
from crawlproject.frontier.faults import FetchError, PassingError, Postponed
from crawlproject.frontier.frontier import frontier_of
from crawlproject.frontier.outcomes import REDIRECT_STATUSES
from crawlproject.frontier.requests import as_link, as_seed
from crawlproject.frontier.ticket import META_KEY, Ticket
from crawlproject.frontier.turns import Turns

logger = logging.getLogger(__name__)

#: A signal, sent before each exchange with the store.
committing = object()
#: A signal, sent once when the run starts to close, with `finished`: false if it was interrupted or has failed.
closing = object()
#: A signal, sent when all that this process fetched is in the store. Its handlers may be coroutines.
stored = object()

_WATCH_SECONDS = 0.1
_parent: ContextVar[Ticket | None] = ContextVar("parent", default=None)


def current_ticket() -> Ticket | None:
    """In a callback, an errback or an item pipeline: the ticket of the request that is being dealt with."""
    ticket = _parent.get()  # timers and tasks inherit it from whatever happened to start them
    return None if ticket is None or ticket.finished else ticket


class Scheduler(BaseScheduler):
    """Hands out only requests whose host's gate is open. What it is given, it keeps in the store."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)
        self._cycle = Cycle(
            self._frontier, partial(crawler.signals.send_catch_log, committing), partial(engine.wake, crawler)
        )
        self._told_closing = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> None:
        self._spider, self._turns = spider, Turns(self._frontier, spider)
        engine.wrap_scraping(self._crawler, lambda scrape: partial(self._scrape, scrape))
        engine.take_output_in_turn(self._crawler)
        self._crawler.signals.connect(self._note_spider_error, signals.spider_error)
        self._crawler.signals.connect(self._note_spider_error, signals.item_error)
        self._cycling = asyncio.create_task(self._run_cycle())
        self._watching = asyncio.create_task(self._watch_for_closing())

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close())

    def has_pending_requests(self) -> bool:
        if not self._cycle.engine_idle:  # the engine asks only once the spider's start requests have run out
            self._cycle.engine_idle = True
            self._frontier.needs_store.set()
        return not self._cycle.done and self._frontier.error is None

    def next_request(self) -> Request | None:
        return self._turns.next_request()

    def enqueue_request(self, request: Request) -> bool:
        ticket: Ticket | None = request.meta.get(META_KEY)
        if ticket is not None and ticket.row is not None and not ticket.answered:
            self._frontier.try_again(ticket, request)
            return True
        parent = current_ticket()
        try:
            if parent is not None and parent.row is not None:
                parent.links.append(as_link(request, self._spider, parent.row))
            else:
                self._frontier.buffer.add_seed(as_seed(request, self._spider))
                self._frontier.needs_store.set()
                self._cycle.done = False
        except ValueError as why:
            logger.error("%s cannot wait in the store: %s", request, why)
            if parent is not None:
                parent.fault = PassingError("callback", f"{request} cannot wait in the store: {why}")
            return False
        return True

    def _scrape(self, scrape: engine.Scrape, result: Response | Failure, request: Request) -> Deferred[None]:
        ticket: Ticket = request.meta[META_KEY]
        answer = result if isinstance(result, Response) else result.value
        assert answer is not None
        ticket.answered = True
        if not self._is_for_the_spider(answer, request):
            self._frontier.finish(ticket, answer)
            return succeed(None)
        token = _parent.set(ticket)
        try:
            return scrape(result, request).addBoth(lambda _: self._frontier.finish(ticket, answer))
        finally:
            _parent.reset(token)

    def _is_for_the_spider(self, answer: Response | BaseException, request: Request) -> bool:
        if not isinstance(answer, Response):
            expected = isinstance(answer, FetchError | IgnoreRequest)
            return not isinstance(answer, Postponed) and (request.errback is not None or not expected)
        if answer.status not in REDIRECT_STATUSES and answer.status != 304:
            return True
        meta = request.meta
        wanted = meta.get("handle_httpstatus_list", getattr(self._spider, "handle_httpstatus_list", ()))
        return answer.status in wanted or bool(meta.get("dont_redirect") or meta.get("handle_httpstatus_all"))

    def _note_spider_error(self, failure: Failure, **_: Any) -> None:
        """What a broken callback or pipeline did not deliver is not lost: a later run tries the URL again."""
        if (ticket := current_ticket()) is not None and ticket.fault is None:
            ticket.fault = PassingError("callback", repr(failure.value))

    async def _run_cycle(self) -> None:
        try:
            await self._cycle.run()
        except Exception as error:
            if not isinstance(error, CrawlError):
                logger.exception("The crawl database could not be updated")
            self._frontier.error = error
            engine.wake(self._crawler)

    async def _watch_for_closing(self) -> None:
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            if self._frontier.is_closing:
                self._begin_closing()
            elif self._frontier.ready:
                engine.wake(self._crawler)  # the lease may be back

    def _begin_closing(self) -> None:
        self._cycle.turn_everyone_away()
        if not self._told_closing:
            self._told_closing = True
            self._crawler.signals.send_catch_log(closing, finished=self._cycle.done)

    async def _close(self) -> None:
        self._begin_closing()
        await asyncio.gather(*self._frontier.tasks)
        self._watching.cancel()
        self._cycle.stop()
        await self._cycling
        await self._crawler.signals.send_catch_log_async(stored)
