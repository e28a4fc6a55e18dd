"""The spider middleware that takes a user's spider through its passes, by deciding what becomes of `start()`."""

from __future__ import annotations

import asyncio
import math
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from scrapy import Request
from scrapy.crawler import Crawler

from crawlproject import signals
from crawlproject.compat import engine
from crawlproject.config.environment import is_child_worker
from crawlproject.errors import CrawlError
from crawlproject.fetch.component import Component
from crawlproject.fetch.context import RunContext, RunStatus
from crawlproject.frontier.frontier import Frontier
from crawlproject.passes.control import PassControl
from crawlproject.passes.requests import PassRequests
from crawlproject.policy.lifecycle import start_due
from crawlproject.store.connection import StoreError, explain_store_error
from crawlproject.store.passes import Passes, PassRecord, PassStage
from crawlproject.terminal import inform
from crawlproject.times import iso

T = TypeVar("T")

_WATCH_SECONDS = 1.0


class PassMiddleware(Component):
    def __init__(
        self,
        crawler: Crawler,
        context: RunContext,
        status: RunStatus,
        frontier: Frontier,
        control: PassControl,
        requests: PassRequests,
        record: PassRecord,
    ) -> None:
        self._crawler = crawler
        self._context = context
        self._status = status
        self._frontier = frontier
        self._control = control
        self._requests = requests
        self._passes = Passes(context.crawl)
        self._record = record
        self._due = math.inf  # when the first start request calls for a new pass
        self._has_started = False  # `start()` has ended, or raised
        self._syncs_since_start: int | None = None
        self._watching: asyncio.Task[None] | None = None
        crawler.signals.connect(self._before_commit, signals.committing)
        crawler.signals.connect(self._stored, signals.stored)
        requests.number = record.number
        if record.stage is not PassStage.FINISHED:
            requests.load(record.number, self._passes.rows(record.number))

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        self._has_started = False
        try:
            held: list[Request] = []
            if self._record.stage is PassStage.FINISHED:
                async for item in self._decide(start, held):
                    yield item
            for request in held if self._record.stage is PassStage.STARTING else []:
                yield request
            # A resumed pass has its start requests. Today's may differ, by a token or a time, and would repeat them.
            async for output in start:
                if self._record.stage is PassStage.STARTING or not isinstance(output, Request):
                    yield output
            self._syncs_since_start = 0
        except CrawlError as error:
            self._status.fail(error)
        finally:
            self._has_started = not self._status.is_closing
            if self._context.options.watch and self._watching is None:
                self._watching = asyncio.create_task(self._watch())

    async def _decide(self, start: AsyncIterator[Any], held: list[Request]) -> AsyncIterator[Any]:
        """Hold the start requests back until one is due, and give the items among them."""
        context, finished = self._context, self._record
        now, self._due = context.now() if context.options.watch else context.run.started, math.inf
        async for output in start:
            if not isinstance(output, Request):
                yield output
                continue
            held.append(output)
            with suppress(ValueError):  # the scheduler says what is wrong with it
                row = await _in_thread(context.crawl.urls.get, self._requests.start_key(output))
                self._due = min(self._due, start_due(row, finished.number, context.options.interval))
            if self._due <= now:
                break
        if self._due == math.inf:  # its requests come from seeds, signals or `start()` itself
            self._due = finished.began + context.options.interval
        is_due = self._due <= now and finished.began < now
        self._crawler.engine.pause()  # rows may fall due before we know which requests their pass has seen
        try:
            self._record = record = await _in_thread(self._control.after, finished, is_due)
            if record.stage is not PassStage.FINISHED:
                await _in_thread(self._requests.load, record.number, self._passes.rows(record.number))
                self._crawler.signals.send_catch_log(signals.pass_opened)
            elif not (context.options.watch or is_child_worker()):
                inform(f"Nothing is due until {iso(self._due)}, since the spider's pass is finished.")
        finally:
            self._crawler.engine.unpause()

    def _before_commit(self) -> None:
        """The exchange that follows the end of `start()` writes the last of its requests, and the next one knows it."""
        if self._syncs_since_start is not None:
            self._syncs_since_start += 1
            if self._syncs_since_start == 2:
                self._noting = asyncio.create_task(self._advance(PassStage.RUNNING))

    async def _advance(self, stage: PassStage) -> None:
        with suppress(StoreError):  # the next run goes over the same ground
            await asyncio.to_thread(self._passes.advance, self._record.number, stage)

    async def _stored(self) -> None:
        if self._watching is not None:
            self._watching.cancel()
        if self._status.error is not None:
            return
        if self._syncs_since_start is not None:
            await self._advance(PassStage.RUNNING)
        with suppress(CrawlError):
            if not (self._frontier.sync.is_done and await self._finish()) and not is_child_worker():
                inform("The spider's pass is unfinished. The same command resumes it.")

    async def _finish(self) -> bool:
        if not self._has_started or await _in_thread(self._passes.has_waiting_rows):
            return False
        await self._advance(PassStage.FINISHED)
        self._record = replace(self._record, stage=PassStage.FINISHED)
        self._crawler.signals.send_catch_log(signals.pass_finished)
        return True

    async def _watch(self) -> None:
        """With `watch`, a pass follows whenever a start request falls due."""
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            if self._record.stage is PassStage.FINISHED:
                if self._due <= self._context.now():
                    await engine.start_again(self._crawler)
            elif not (self._frontier.tracker.active or self._frontier.buffer.size):
                with suppress(CrawlError):
                    self._due = 0.0 if await self._finish() else self._due


async def _in_thread(function: Callable[..., T], *arguments: Any) -> T:
    try:
        return await asyncio.to_thread(function, *arguments)
    except StoreError as error:
        raise explain_store_error(error) from None
