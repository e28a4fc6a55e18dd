"""Puts the frontier's parts together. They run on the event loop, and only `StoreSync` reaches the store."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable
from functools import partial

from scrapy import Request
from scrapy.http import Response

from crawlproject.fetch.budgets import ByteBudget, ConnectionBudget
from crawlproject.fetch.context import RunContext
from crawlproject.fetch.cookies import CookieJars
from crawlproject.fetch.masking import mask_for
from crawlproject.fetch.parsing import ResponseParser
from crawlproject.fetch.results import ResultBudgets
from crawlproject.fetch.small_jobs import SmallJobs
from crawlproject.fetch.status import RunStatus
from crawlproject.frontier.budget import PageBudget
from crawlproject.frontier.buffer import WriteBuffer
from crawlproject.frontier.fetcher import Fetcher
from crawlproject.frontier.hosts import HostPool
from crawlproject.frontier.listings import ListingQueue
from crawlproject.frontier.politeness import Politeness
from crawlproject.frontier.robots_reader import RobotsReader
from crawlproject.frontier.selector import RequestSelector
from crawlproject.frontier.sitemap_reader import SitemapReader
from crawlproject.frontier.sync import StoreSync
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
        self.cookies = CookieJars()
        self.mask = mask_for(context.options)
        self.buffer = buffer = WriteBuffer(due.set, self._note_written, self.mask)
        self.memory: ByteBudget = ByteBudget(lambda: buffer.size)
        is_store_behind = partial(_is_store_behind, buffer, status)
        self.results = results = ResultBudgets(is_store_behind)
        small_jobs = SmallJobs(results.may_start_small)
        self.parser = ResponseParser(context.policies.parser, results, small_jobs)
        sitemap_parser = ResponseParser(context.policies.parser, ResultBudgets(is_store_behind), small_jobs)
        self.connections = ConnectionBudget(lambda: context.options.concurrency, open_files)
        self.hosts = hosts = HostPool(context, status, wake_engine, due.set, on_release)
        self.politeness = politeness = Politeness(hosts, status, self.connections)
        self.fetcher = fetcher = Fetcher(download, hosts, politeness, status, self.memory)
        self.robots = robots = RobotsReader(context, status, hosts, fetcher)
        self.tracker = tracker = RequestTracker(context, hosts, politeness, budget, buffer, self.memory, results)
        self.listings = ListingQueue(buffer, status, due.set)
        sitemaps = SitemapReader(context.policies, status, fetcher, buffer, self.listings, sitemap_parser)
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

    def _note_written(self) -> None:
        self.memory.grant()
        self.results.wake()


def _is_store_behind(buffer: WriteBuffer, status: RunStatus) -> bool:
    return buffer.is_full and status.error is None
