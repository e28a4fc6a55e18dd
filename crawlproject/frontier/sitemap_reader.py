"""Fetches a host's sitemaps, and passes their entries to the write buffer."""

from __future__ import annotations

import asyncio
from functools import partial

from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawlproject import limits
from crawlproject.batching import batches
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.updatedb import LinkBatch
from crawlproject.extract.jobs import unpack
from crawlproject.fetch.context import RunStatus
from crawlproject.fetch.errors import Blocked, FetchError, Postponed, Refused
from crawlproject.fetch.parsing import ResponseParser
from crawlproject.fetch.responses import follow_redirects, is_transient, redirect_target
from crawlproject.fetch.state import Purpose, RequestState, state_behind
from crawlproject.frontier.buffer import PART_LINKS, LinkBatchQueue, WriteBuffer
from crawlproject.frontier.fetcher import Fetch, Fetcher
from crawlproject.frontier.hosts.host import Host
from crawlproject.model import Link, SkipReason, UrlRow, Via
from crawlproject.policy.addresses import is_private
from crawlproject.policy.score import SITEMAP_SCORE
from crawlproject.policy.urls import host_of, hostname_of, normalize, origin_of, target_of


class SitemapReader:
    def __init__(
        self,
        config: CrawlConfig,
        status: RunStatus,
        fetcher: Fetcher,
        buffer: WriteBuffer,
        link_batches: LinkBatchQueue,
        parser: ResponseParser,
    ) -> None:
        self._parser = parser
        self._link_batches = link_batches
        self._config = config
        self._status = status
        self._fetcher = fetcher
        self._buffer = buffer

    def read_next(self, host: Host) -> None:
        url, depth = host.sitemaps.begin(host.queue.turns)
        first = RequestState(Purpose.SITEMAP, from_private=host.health.is_private)
        self._fetcher.start(partial(self._read, host, url, depth), host, first, reserve=True)

    async def _read(self, host: Host, url: str, depth: int, fetch: Fetch) -> None:
        again = False
        try:
            response = await self._download(host, url, fetch)
            if response is None:
                return
            if response.status == 200:
                await self._take(host, response, depth)
            elif is_transient(response) or target_of(url) != "/sitemap.xml":  # which most sites lack
                host.sitemaps.warn(f"The sitemap {url[:300]} was not read: HTTP {response.status}.")
        except Postponed as why:
            again = not self._status.is_working or host.health.has_given_up or host.gate.why_closed() is not None
            if not again:  # it lies on another host
                host.sitemaps.warn(f"The sitemap {url[:300]} was not read: {why}.")
        except (Blocked, Refused) as why:
            if host_of(url) != host.name:  # the site counts on it, and may not know
                cause = f"its host's robots.txt has {why}" if isinstance(why, Blocked) else why
                host.sitemaps.warn(f"The sitemap {url[:300]} was not read: {cause}.")
        except IgnoreRequest:
            pass
        except FetchError as error:
            host.sitemaps.warn(f"The sitemap {url[:300]} was not read: {error}.")
        finally:
            self._parser.results.release(host)
            host.sitemaps.end(again)

    async def _take(self, host: Host, response: Response, depth: int) -> None:
        url = response.url
        sitemap = await self._parser.parse_sitemap(url, response.body, PART_LINKS, owner=host)
        if sitemap.excess:
            host.sitemaps.warn(f"The sitemap {url[:300]} was read only in part: {sitemap.excess}.")
        for children in batches(sitemap.sitemaps, PART_LINKS):
            host.sitemaps.add(
                (child for child in children if self._admits(host, child, url, index=url)), url, depth + 1
            )
            await asyncio.sleep(0)
        source = UrlRow("", url, private=state_behind(response).is_private and not is_private(hostname_of(url)))
        for number, part in enumerate(sitemap.parts):
            await self._link_batches.add(LinkBatch(url, unpack(part), source, part=number))

    async def _download(self, host: Host, url: str, fetch: Fetch) -> Response | None:
        """None if the rules reject it, or it leads to a sitemap that is known already."""
        source = f"{origin_of(url)}/robots.txt"
        chain: list[Response] = []

        def may_follow(response: Response, target: str) -> bool:
            chain.append(response)
            has_cookie = any(b"Set-Cookie" in hop.headers for hop in chain)
            is_back_from_wall = has_cookie and [hop.url for hop in chain].count(target) == 1
            return (host.sitemaps.is_new(target) or is_back_from_wall) and self._admits(host, target, source)

        if not self._admits(host, url, source):
            return None
        response = await follow_redirects(url, fetch, may_follow, limits.REDIRECT_HOPS)
        if redirect_target(response) is None:
            return response
        if response is chain[-1]:
            return None
        raise FetchError("redirects", f"more than {limits.REDIRECT_HOPS} redirects")

    def _admits(self, host: Host, sitemap: str, source: str, index: str | None = None) -> bool:
        """A sitemap that the rules reject becomes a `skipped` row, so that the user can see why it was not read.

        By sitemaps.org, robots.txt or a redirect may name one on any host, and an index only those on its own.
        """
        url = normalize(sitemap)
        if url is None:
            return True
        rules = self._config.rules
        may_be_off_site = index is None or (host_of(url) == host_of(index) and not rules.seed_scope.has_site(index))
        judge = rules.judge_sitemap if may_be_off_site else rules.judge_load
        rejection = judge(url, host.health.is_private)
        if rejection is None:
            return True
        if rejection.reason is SkipReason.PRIVATE:  # its row will say only that it is out of scope
            host.sitemaps.warn(f"The sitemap {url[:300]} was not read: {rejection.rule}.")
        self._buffer.add_link_batch(LinkBatch(source, [Link(url, via=Via.SITEMAP, score=SITEMAP_SCORE)]))
        return False
