"""The scheduler for a user's spider, which runs in passes and has Scrapy's own redirects and filtering of repeats."""

from __future__ import annotations

import logging
from typing import Any

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import ensure_awaitable
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from crawlproject.compat import engine
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.updatedb import LinkBatch
from crawlproject.fetch.context import RunStatus
from crawlproject.fetch.errors import Postponed
from crawlproject.fetch.responses import location_of
from crawlproject.fetch.state import RequestState, Stage
from crawlproject.frontier.frontier import Frontier
from crawlproject.frontier.scheduler import Scheduler
from crawlproject.model import Seed, Via
from crawlproject.passes.requests import PassRequests, Source
from crawlproject.policy.score import SEED_SCORE
from crawlproject.policy.urls import hostname_of, normalize

logger = logging.getLogger(__name__)

_FOUND = 302


def allowed_domains(spider: Spider) -> list[str]:
    return [domain.lower() for domain in getattr(spider, "allowed_domains", None) or () if domain]


class PassScheduler(Scheduler):
    def __init__(
        self, crawler: Crawler, frontier: Frontier, status: RunStatus, requests: PassRequests, config: CrawlConfig
    ) -> None:
        super().__init__(crawler, frontier, status)
        self._config = config
        self._requests = requests
        self._sources: dict[RequestState, Source] = {}
        self._stats = crawler.stats
        self._has_jar = crawler.settings.getbool("COOKIES_ENABLED")
        self._logs_repeats = crawler.settings.getbool("DUPEFILTER_DEBUG")

    def open(self, spider: Spider) -> Any:
        super().open(spider)
        self._build = self._requests.restore
        return None if self._requests.own_filter is None else self._requests.own_filter.open()

    async def _close(self, reason: str) -> None:
        await super()._close(reason)
        if self._requests.own_filter is not None:
            await ensure_awaitable(self._requests.own_filter.close(reason))

    def next_request(self) -> Request | None:
        if (request := super().next_request()) is not None:
            self._stats.inc_value("scheduler/dequeued")
        return request

    def enqueue_request(self, request: Request) -> bool:
        if is_enqueued := super().enqueue_request(request):
            self._stats.inc_value("scheduler/enqueued")
        return is_enqueued

    def _add(self, request: Request, parent: RequestState | None, via: Via) -> bool:
        if parent is not None and (url := normalize(request.url)) and self._is_offsite(url):
            self._stats.inc_value("offsite/filtered")
            # The scope takes `www.example.com` for all of `example.com`. Any other is stored as skipped, for `why`.
            if self._config.rules.seed_scope.has_site(url):
                return False
        source = self._sources.get(parent, self._requests.outside) if parent else self._requests.outside
        link, is_new = self._requests.add(request, source, via)
        # A repeat is stored too, and finds its row. So no request is lost with a first parent that was not stored.
        if link is not None and parent is not None:
            parent.add_links([link])
        elif link is not None:
            self._frontier.buffer.add_seed(
                Seed(
                    link.url, SEED_SCORE + request.priority, method=link.method, request=link.request,
                    variant=link.variant, pass_number=link.pass_number,
                )
            )  # fmt: skip
        if not is_new:
            self._stats.inc_value("dupefilter/filtered")
            if self._logs_repeats:
                logger.debug("Filtered duplicate request: %s", request)
        return is_new

    def _is_offsite(self, url: str) -> bool:
        domains, scope = allowed_domains(self._spider), self._config.rules.seed_scope
        if not domains or scope.scope not in ("host", "prefix") or scope.has_seed_site(url):
            return False
        return not f".{hostname_of(url)}".endswith(tuple(f".{domain}" for domain in domains))

    def _replace(self, state: RequestState, old: Request, new: Request) -> bool:
        """A redirect's target gets a row of its own, unless it is the same URL with a new cookie."""
        if new.meta.get("redirect_times", 0) <= old.meta.get("redirect_times", 0):
            return super()._replace(state, old, new)
        answer = state.last_result
        if not isinstance(answer, Response) or location_of(answer) is None:  # a meta refresh, or from a cache
            answer = Response(old.url, status=_FOUND, headers={"Location": new.url})
        if (new.url, new.method) == (old.url, old.method) and b"Set-Cookie" in answer.headers:
            self._tracker.retry(state, new)
            return True
        is_new = self._store(new, state, Via.REDIRECT)
        self._tracker.finish(state, answer)
        return is_new

    def _pass_on(
        self, state: RequestState, proceed: engine.Proceed, result: engine.Output, request: Request
    ) -> Deferred[None] | None:
        is_from_jar = self._has_jar and not request.meta.get("dont_merge_cookies")
        self._sources[state] = Source(state.row, request.headers.get(b"Cookie") if is_from_jar else None)
        if isinstance(result, Failure) and isinstance(result.value, Postponed):
            state.postpone()
        if (scraping := super()._pass_on(state, proceed, result, request)) is None:
            self._left(None, state)
            return None
        return scraping.addBoth(self._left, state)

    def _left(self, result: Any, state: RequestState) -> Any:
        row, links = self._sources.pop(state).row, state.scraped.links
        if row is not None and state.stage is Stage.FINISHED and not state.postponed:
            self._requests.forget(row)
            if links and row.document:  # the commit may hold back an answer that would cost a document, but not these
                self._frontier.buffer.add_link_batch(LinkBatch(row.url, links, page=row))
        return result

    def _is_for_the_spider(self, answer: Response | BaseException, request: Request) -> bool:
        """Scrapy's HttpErrorMiddleware decides about a redirect that was not followed."""
        return isinstance(answer, Response) or super()._is_for_the_spider(answer, request)
