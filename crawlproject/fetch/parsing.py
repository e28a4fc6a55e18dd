"""Parses responses, scripts and sitemaps off the event loop, so that no page stops a crawl or stalls another host.

Two short cuts each gain more than a tenth, as docs/performance.md shows: small pages travel to the pool in batches, and
a crawl's first few are parsed on the spot.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from sys import getsizeof
from typing import TypeVar

from crawlproject.extract import jobs
from crawlproject.extract.errors import ParseInterruptedError, UnreadableError
from crawlproject.extract.gzip import GZIP_MAGIC
from crawlproject.extract.parser import PARSE_SECONDS, ParseMode, Parser
from crawlproject.extract.pool.pool import MARKUP_BYTES, QUICK_SECONDS, Tier, allowance, shared_pool, tier_for
from crawlproject.fetch.budgets import ResultBudgets, size_of_links, size_of_page
from crawlproject.fetch.errors import FetchError, TransientError
from crawlproject.fetch.small_jobs import SmallJobs
from crawlproject.limits import KIB, MIB
from crawlproject.model import Capture, Link, Page, Script, UrlRow
from crawlproject.policy.urls import host_of

logger = logging.getLogger(__name__)

T = TypeVar("T")

# Small input is parsed on the spot, where that is quicker than a process and nothing in it can take long.
_TINY_BYTES = 4 * KIB  # always: sending it would cost as much
_SMALL_BYTES = 48 * KIB  # until a crawl has had `_FIRST_BYTES` of it, which is about as costly as starting a process
_FIRST_BYTES = MIB
_HEAD_START_BYTES = 800 * KIB  # a process starts when so much of that is left, to be ready in time

_SCRIPT_BYTES = (600 * KIB, 2 * MIB)  # for the two lower tiers. A syntax tree takes 50 times its source's room
_SCRIPT_WEIGHT = 4  # a script takes this many times as long as markup of its size


class ResponseParser:
    """Its methods raise FetchError for input that cannot be read, and TransientError if that is not its fault.

    A call with an `owner` waits while results take too much memory. Its own result counts until that is released.
    """

    def __init__(self, parser: Parser, results: ResultBudgets, small_jobs: SmallJobs) -> None:
        self.results = results
        self._parser = parser
        self._portable = parser.portable()
        self._first_bytes = _FIRST_BYTES
        self._small_jobs = small_jobs

    async def parse(self, row: UrlRow, capture: Capture, dom: str | None = None, owner: object = None) -> Page:
        with _as_fetch_errors(row.url):
            page, is_small = await self._parse(row, capture, dom, owner)
            if owner is None:
                return page
            growth = size_of_page(page) - len(dom or capture.body)
        if is_small:
            self.results.add_small(owner, growth)
        else:
            self.results.add(owner, row.host, growth)
        return page

    async def _parse(self, row: UrlRow, capture: Capture, dom: str | None, owner: object) -> tuple[Page, bool]:
        """Also whether it was parsed among the small ones."""
        mode, size = self._parser.mode(capture, dom), len(dom or capture.body)
        if mode is ParseMode.OWN:
            return await self._in_own_thread(partial(self._parser.parse, row, capture, dom)), False
        if mode is ParseMode.QUICK and self._is_small(size):
            return self._parser.parse(row, capture, dom), True
        tier = max(tier_for(size, MARKUP_BYTES), Tier.SLOW if mode is ParseMode.SLOW else Tier.QUICK)
        work = jobs.page_job(self._portable, row, capture, dom)
        may_batch = mode is ParseMode.QUICK and size <= _SMALL_BYTES and owner is not None
        batched = await self._small_jobs.run(work, row.host) if may_batch else None
        page, links = batched or await self._in_pool(work, row.url, owner, size, tier, self._parser.seconds)
        page.links, page.dom = jobs.unpack(links), dom
        return page, batched is not None

    async def parse_sitemap(self, url: str, body: bytes, part_links: int, owner: object) -> jobs.PackedSitemap:
        with _as_fetch_errors(url):
            work, is_zipped = partial(jobs.parse_sitemap, body, url, part_links), body.startswith(GZIP_MAGIC)
            if not is_zipped and self._is_small(len(body)):
                sitemap = work()
            else:
                size = 20 * len(body) if is_zipped else len(body)
                sitemap = await self._in_pool(work, url, owner, size, tier_for(size, MARKUP_BYTES), 3 * PARSE_SECONDS)
        self.results.add(owner, host_of(url), sum(map(len, sitemap.parts)) + sum(map(getsizeof, sitemap.sitemaps)))
        return sitemap

    async def find_literals(self, url: str, scripts: Sequence[Script], owner: object) -> list[Link]:
        """The links that the scripts of the page at `url` name."""
        with _as_fetch_errors(url):
            links = jobs.unpack(await self._packed_literals(url, scripts, owner))
        if owner is not None:
            self.results.add(owner, host_of(url), size_of_links(links))
        return links

    async def _packed_literals(self, url: str, scripts: Sequence[Script], owner: object) -> bytes:
        sizes = [len(script.source) for script in scripts]
        first, then = (partial(jobs.find_literals, scripts, piece) for piece in jobs.PIECE_BYTES)
        if self._is_small(_SCRIPT_WEIGHT * sum(sizes)):
            return first()
        # Its page is in memory until it is done, so it goes before the host's other pages.
        tier = tier_for(max(sizes), _SCRIPT_BYTES)
        run = partial(self._in_pool, url=url, owner=owner, size=sum(sizes), tier=tier, first=True)
        try:
            return await run(first)
        except UnreadableError as error:
            if error.reason != "unreadable":
                raise
        return await run(then)

    def _is_small(self, size: int) -> bool:
        left = self._first_bytes - size if size <= _SMALL_BYTES else 0  # a process starts for it anyway
        if self._first_bytes > _HEAD_START_BYTES >= left > 0:
            shared_pool().submit(partial(jobs.run_each, ()), QUICK_SECONDS, Tier.QUICK)
        self._first_bytes = left
        return (size <= _TINY_BYTES or self._first_bytes > 0) and self.results.may_start_small()

    async def _in_pool(
        self, work: Callable[[], T], url: str, owner: object, size: int, tier: Tier, seconds: float = PARSE_SECONDS,
        first: bool = False,
    ) -> T:  # fmt: skip
        host = host_of(url)
        may_start = None if owner is None else partial(self.results.may_start, owner, host)
        return await asyncio.wrap_future(
            shared_pool().submit(work, allowance(seconds, size), tier, host, first, may_start)
        )

    @cached_property
    def _own_thread(self) -> ThreadPoolExecutor:
        """A user's parser need not be picklable, and with one thread it need not be thread-safe."""
        return ThreadPoolExecutor(1, "parse-own")

    async def _in_own_thread(self, parse: Callable[[], Page]) -> Page:
        loop = asyncio.get_running_loop()

        def work() -> Page:
            # After a second Ctrl-C the loop is gone, and Python would wait for the whole queue before it exits.
            if not loop.is_running():
                raise CancelledError
            return parse()

        return await loop.run_in_executor(self._own_thread, work)


@contextmanager
def _as_fetch_errors(url: str) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        raise FetchError(error.reason, str(error)) from None
    except ParseInterruptedError as error:
        raise TransientError("interrupted", str(error)) from None
    except Exception as error:  # a bug, in a user's parser or in ours
        logger.warning("%s cannot be parsed: %r", url, error)
        logger.debug("%s raised this", url, exc_info=True)
        raise FetchError("unreadable", str(error) or repr(error)) from None
