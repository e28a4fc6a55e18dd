"""Puts the frontier's parts together. They run on the event loop, and only `StoreSync` reaches the store."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable
from functools import partial

from scrapy import Request
from scrapy.http import Response

from crawlproject.fetch.budgets import ByteBudget, ConnectionBudget, PageBudget, ResultBudgets
from crawlproject.fetch.context import RunContext, RunStatus
from crawlproject.fetch.masking import mask_for
from crawlproject.fetch.parsing import ResponseParser
from crawlproject.fetch.small_jobs import SmallJobs
from crawlproject.frontier.buffer import LinkBatchQueue, WriteBuffer
from crawlproject.frontier.fetcher import Fetcher
from crawlproject.frontier.hosts.politeness import Politeness
from crawlproject.frontier.hosts.pool import HostPool
from crawlproject.frontier.robots_reader import RobotsReader
from crawlproject.frontier.selector import RequestSelector
from crawlproject.frontier.sitemap_reader import SitemapReader
from crawlproject.frontier.sync.loop import StoreSync
from crawlproject.frontier.tracker import RequestTracker


class Frontier:
    def __init__(
        self,
        context: RunContext,
        status: RunStatus,
        download: Callable[[Request], Awaitable[Response]],
        wake_engine: Callable[[], None],
        open_files: int = sys.maxsize,
        on_release: Callable[[str], object] = lambda _: None,
    ) -> None:
        due, budget = asyncio.Event(), PageBudget(context.options.max_pages)
        self.mask = mask_for(context.options)
        self.buffer = buffer = WriteBuffer(due.set, self._note_written, self.mask)
        self.memory: ByteBudget = ByteBudget(lambda: buffer.size)
        is_store_behind = partial(_is_store_behind, buffer, status)
        self.results = results = ResultBudgets(is_store_behind)
        small_jobs = SmallJobs(results.may_start_small)
        self.parser = ResponseParser(context.config.parser, results, small_jobs)
        sitemap_parser = ResponseParser(context.config.parser, ResultBudgets(is_store_behind), small_jobs)
        self.connections = ConnectionBudget(lambda: context.options.concurrency, open_files)
        self.hosts = hosts = HostPool(context, status, wake_engine, due.set, on_release)
        self.politeness = politeness = Politeness(hosts, status, self.connections)
        self.fetcher = fetcher = Fetcher(download, hosts, politeness, status, self.memory)
        self.robots = robots = RobotsReader(context, status, hosts, fetcher)
        self.tracker = tracker = RequestTracker(context, hosts, politeness, budget, buffer, self.memory, results)
        self.link_batches = LinkBatchQueue(buffer, status, due.set)
        sitemaps = SitemapReader(context.config, status, fetcher, buffer, self.link_batches, sitemap_parser)
        self.selector = RequestSelector(
            context,
            status,
            hosts,
            politeness,
            tracker,
            budget,
            buffer,
            self.memory,
            small_jobs,
            robots,
            sitemaps,
            due.set,
        )
        self.sync = StoreSync(context, status, hosts, politeness, tracker, fetcher, budget, buffer, due, wake_engine)

    def shared_parts(self) -> tuple[object, ...]:
        """The parts that Scrapy components may ask for, by their types."""
        return (
            self,  # the schedulers, and the middleware of passes
            self.hosts,  # scope, sign-in, credentials and the gate
            self.politeness,  # robots.txt, sign-in, credentials and the gate
            self.robots,  # its middleware
            self.fetcher,  # sign-in, and redirects through a cookie wall
            self.sync,  # redirects, and a user's spider
            self.mask,  # credentials
            self.memory,  # the download handler
            self.connections,  # the download handler and the gate
            self.parser,  # JS literals, and a user's spider
            self.link_batches,  # long pages
            self.buffer,  # feeds, and a user's spider
        )

    def _note_written(self) -> None:
        self.memory.grant()
        self.results.wake()


def _is_store_behind(buffer: WriteBuffer, status: RunStatus) -> bool:
    return buffer.is_full and status.error is None
