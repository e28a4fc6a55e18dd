"""The Scrapy scheduler: it hands the frontier's requests to the engine, and brings each one back."""

from __future__ import annotations

import asyncio
import logging
from functools import partial
from typing import Any, cast

from scrapy import Request, Spider
from scrapy import signals as scrapy_signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from crawlproject import signals
from crawlproject.compat import engine
from crawlproject.compat.downloader import Downloader
from crawlproject.errors import CrawlError
from crawlproject.fetch.component import Component
from crawlproject.fetch.context import RunStatus
from crawlproject.fetch.errors import FetchError, Postponed, TransientError
from crawlproject.fetch.responses import REDIRECT_STATUSES
from crawlproject.fetch.state import META_KEY, RequestState, Stage, current_state, scraping, state_of
from crawlproject.frontier.frontier import Frontier
from crawlproject.frontier.selector import Build
from crawlproject.frontier.serialize import as_link, as_seed, restore
from crawlproject.model import Via

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 0.1


class Scheduler(Component, BaseScheduler):
    """Hands out only requests whose host's gate is open. What it is given, it keeps in the store."""

    def __init__(self, crawler: Crawler, frontier: Frontier, status: RunStatus) -> None:
        self._crawler = crawler
        self._frontier = frontier
        self._tracker = frontier.tracker
        self._status = status
        self._replacements: dict[Request, tuple[RequestState, Request]] = {}  # each with the request that it replaces
        self._told_closing = False

    def open(self, spider: Spider) -> None:
        self._spider = spider
        self._build: Build = partial(restore, spider=spider)
        downloader = cast(Downloader, self._crawler.engine.downloader)
        downloader.on_leaving = lambda request: self._frontier.politeness.leave(state_of(request))
        engine.intercept_downloader_output(self._crawler, self._downloaded)
        self._crawler.signals.connect(self._note_spider_error, scrapy_signals.spider_error)
        self._crawler.signals.connect(self._note_spider_error, scrapy_signals.item_error)
        self._syncing = asyncio.create_task(self._sync())
        self._watching = asyncio.create_task(self._watch_for_closing())

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close(reason))

    def has_pending_requests(self) -> bool:
        self._frontier.sync.note_idle()  # the engine asks only once the spider's start requests have run out
        return not self._frontier.sync.is_done and self._status.error is None

    def next_request(self) -> Request | None:
        return self._frontier.selector.next_request(self._build)

    def enqueue_request(self, request: Request) -> bool:
        if replaced := self._replacements.pop(request, None):
            return self._replace(*replaced, request)
        parent = current_state() or request.meta.get(META_KEY)
        is_child = isinstance(parent, RequestState) and parent.row and parent.stage is not Stage.FINISHED
        return self._store(request, parent if is_child else None)

    def _store(self, request: Request, parent: RequestState | None, via: Via = Via.LINK) -> bool:
        try:
            return self._add(request, parent, via)
        except Exception as why:  # a user's subclass or value may raise anything
            logger.error("%s cannot wait in the store: %s", request, why)
            if parent is not None:
                parent.fail(TransientError("callback", f"{request} cannot wait in the store: {why}"))
            return False

    def _add(self, request: Request, parent: RequestState | None, via: Via) -> bool:
        if parent is not None and parent.row is not None:
            parent.add_links([as_link(request, self._spider, parent.row)._replace(via=via)])
        else:
            self._frontier.buffer.add_seed(as_seed(request, self._spider))
        return True

    def _replace(self, state: RequestState, old: Request, new: Request) -> bool:
        """A copy, or a request for the same URL, is another try. Any other gets a row of its own."""
        if new.meta.get(META_KEY) is state or (new.url, new.method) == (old.url, old.method):
            self._tracker.retry(state, new)
            return True
        is_stored = self._store(new, state, Via.REDIRECT)
        self._tracker.finish(state, state.error or IgnoreRequest(f"it asked for {new.url} instead"))
        return is_stored

    def _downloaded(self, proceed: engine.Proceed, result: engine.Output, request: Request) -> Deferred[None] | None:
        """Every request that `next_request` gave comes back here, once."""
        return self._pass_on(self._tracker.downloaded(request), proceed, result, request)

    def _pass_on(
        self, state: RequestState, proceed: engine.Proceed, result: engine.Output, request: Request
    ) -> Deferred[None] | None:
        if isinstance(result, Request):
            self._replacements[result] = (state, request)
            proceed(result, request)  # which calls `enqueue_request`, unless a signal handler drops it
            if self._replacements.pop(result, None):
                self._tracker.finish(state, IgnoreRequest("the request that it returned was dropped"))
            return None
        answer = result if isinstance(result, Response) else result.value
        assert answer is not None
        if not self._is_for_the_spider(answer, request):
            self._tracker.finish(state, answer)
            return None
        if isinstance(answer, Response) and answer.request is not None:
            answer.request.meta[META_KEY] = state  # a middleware's response may name a request of its own
        self._tracker.scrape(state)
        with scraping(state):
            return proceed(result, request).addBoth(lambda _: self._tracker.finish(state, answer))

    def _is_for_the_spider(self, answer: Response | BaseException, request: Request) -> bool:
        if not isinstance(answer, Response):
            expected = isinstance(answer, FetchError | IgnoreRequest)
            return not isinstance(answer, Postponed) and (request.errback is not None or not expected)
        if answer.status not in REDIRECT_STATUSES and answer.status != 304:
            return True
        meta = request.meta
        wanted = meta.get("handle_httpstatus_list", getattr(self._spider, "handle_httpstatus_list", ())) or ()
        return answer.status in wanted or bool(meta.get("dont_redirect") or meta.get("handle_httpstatus_all"))

    def _note_spider_error(self, failure: Failure, **_: Any) -> None:
        """What a broken callback or pipeline did not deliver is not lost: a later run tries the URL again."""
        state = current_state()
        if state is not None:
            state.fail(TransientError("callback", repr(failure.value)))

    async def _sync(self) -> None:
        try:
            await self._frontier.sync.run(partial(self._crawler.signals.send_catch_log, signals.committing))
        except Exception as error:
            if not isinstance(error, CrawlError):
                logger.exception("The crawl database could not be updated")
            self._status.fail(error)
            self._frontier.results.wake()  # pages may be waiting for a store that will never catch up
            engine.wake(self._crawler)

    async def _watch_for_closing(self) -> None:
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            if self._status.is_closing:
                self._begin_closing()
            elif self._frontier.hosts.ready_count:
                engine.wake(self._crawler)  # the lease may be back

    def _begin_closing(self) -> None:
        self._frontier.hosts.turn_everyone_away()
        if not self._told_closing:
            self._told_closing = True
            self._crawler.signals.send_catch_log(signals.closing, finished=self._frontier.sync.is_done)

    async def _close(self, reason: str) -> None:
        self._begin_closing()
        await self._frontier.fetcher.wait()
        self._watching.cancel()
        self._frontier.sync.stop()
        await self._syncing
        await self._crawler.signals.send_catch_log_async(signals.stored)
