"""Fetches what pages load through the crawl's downloader, where scope, robots.txt, identity and delay apply."""

from __future__ import annotations

import asyncio
import json
import logging
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawlproject import limits
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.fetch.errors import FetchError, Postponed
from crawlproject.fetch.responses import Hop, after_redirect, follow_redirects, redirect_target
from crawlproject.fetch.state import Purpose, RequestState
from crawlproject.frontier.fetcher import Fetcher
from crawlproject.model import Capture, SkipReason
from crawlproject.policy.addresses import registered_domain
from crawlproject.policy.politeness import TRANSIENT_STATUSES
from crawlproject.policy.urls import host_of, origin_of
from crawlproject.render.cache import ResponseCache, capture_for_browser

logger = logging.getLogger(__name__)

PAGE_COOKIES = "crawlproject_page_cookies"
_REFUSALS = frozenset({401, 403})
_FAILING_STATUSES = TRANSIENT_STATUSES | _REFUSALS  # a 404 is an answer: what the page showed has gone
_AT_ONCE = 6  # for a page, as in a browser
_ALLOW_ORIGIN = "access-control-allow-origin"
_ORDINARY = frozenset({"accept", "accept-language", "cookie", "origin", "referer"})
_NOT_SENT = ("sec-", "user-agent", "proxy-")  # they would name the browser instead of the crawler
_IMPORTS_NEIGHBOUR = re.compile(rb"""(?:\bfrom|\bimport)\s*["']\.{0,2}/""").search


@dataclass(frozen=True, slots=True)
class Load:
    url: str
    method: str
    headers: dict[str, str]
    body: bytes
    is_file: bool  # a script or a style sheet, as opposed to data
    from_private: bool = False  # its page is on a private address, and so is any redirect that led to it

    @property
    def is_plain(self) -> bool:
        """Would anyone who asked for its URL get the same?"""
        return self.method == "GET" and all(name in _ORDINARY or name.startswith(_NOT_SENT) for name in self.headers)


class Loader:
    """What all pages' loads share."""

    def __init__(self, config: CrawlConfig, fetcher: Fetcher, cache: ResponseCache) -> None:
        self.config = config
        self.fetcher = fetcher
        self.cache = cache
        self.posts = [re.compile(pattern) for pattern in config.options.render_posts]
        self.tasks: set[asyncio.Task[Capture | None]] = set()
        self.under_way: dict[str, tuple[RequestState, asyncio.Event]] = {}  # files, so that pages do not each fetch one


class Loading:
    """One page's loads."""

    def __init__(self, loader: Loader, page: str, is_private: bool) -> None:
        self._is_private = is_private
        self._private_urls: set[str] = set()
        self.postponed: str | None = None  # why something that the page needs cannot be asked for now
        self.failed: dict[str, str] = {}  # by URL: why it did not come
        self.refused: set[str] = set()  # those among them that need a sign-in
        self.foreign: set[str] = set()  # what it was denied, which `asset_hosts` would allow
        self.writes: set[str] = set()  # and which `render_posts` would
        self._loader = loader
        self._rules = loader.config.rules
        self._page = page
        self._places = asyncio.Semaphore(_AT_ONCE)
        self._own: set[RequestState] = set()
        self._awaited: list[RequestState] = []
        self._had: set[str] = set()
        self._abandoned = False

    @property
    def is_on_the_wire(self) -> bool:
        return any(state.sent_at is not None for state in (*self._own, *self._awaited))

    def start(self, load: Load) -> asyncio.Task[Capture | None]:
        """It gives None if the load is refused or fails. Never cancel it: that would open the gate early."""
        self._loader.tasks.add(task := asyncio.create_task(self._load(load)))
        task.add_done_callback(self._loader.tasks.discard)
        return task

    def abandon(self) -> None:
        self._abandoned = True
        for state in self._own:
            state.postpone()  # so that it is not tried again

    async def _load(self, load: Load) -> Capture | None:
        if load.method == "HEAD":
            load = replace(load, method="GET")
        load = replace(load, from_private=self._is_private)
        first, answers = load.url, list[Capture]()

        async def fetch(url: str) -> Response:
            nonlocal load
            if answers:
                stays_private = load.url in self._private_urls or host_of(load.url) == host_of(self._page)
                load = replace(
                    _redirected(load, url, answers[-1].status), from_private=load.from_private and stays_private
                )
            if not self._may_send(load) or (answer := await self._try(load)) is None:
                raise IgnoreRequest
            answers.append(answer)
            return Response(url, status=answer.status, headers=answer.headers)

        with suppress(IgnoreRequest):
            async with self._places:  # redirects are followed here, since the browser would follow them past our routes
                last = await follow_redirects(first, fetch, lambda *_: True, limits.REDIRECT_HOPS)
            if redirect_target(last) is None:
                return self._as_shown(load, answers[-1] if load.url == first else _after_redirect(load, answers[-1]))
        return None

    def _may_send(self, load: Load) -> bool:
        if (rejection := self._rules.judge_load(load.url, load.from_private)) and rejection.reason is SkipReason.SCOPE:
            self.foreign.add(load.url)
            return False
        if load.method != "GET" and not any(pattern.search(load.url) for pattern in self._loader.posts):
            self.writes.update([load.url] if load.method == "POST" else [])
            return False
        host, home = host_of(load.url), host_of(self._page)
        if host not in self._rules.signed_in_hosts or registered_domain(host) == registered_domain(home):
            return True
        return self._rules.seed_scope.has_seed_host(self._page)  # no stranger's page may use the user's credentials

    def _as_shown(self, load: Load, answer: Capture) -> Capture | None:
        """Keep up the same-origin policy, which Playwright waives for any answer that does not state one."""
        host, origin, allowed = host_of(load.url), origin_of(self._page), answer.header(_ALLOW_ORIGIN)
        if origin_of(load.url) == origin or allowed == "*":
            return answer
        is_public = load.is_file or (host in self._rules.asset_hosts and host not in self._rules.signed_in_hosts)
        if is_public:  # the answer may have been given to another origin, or to the crawler, and then cached
            others = [header for header in answer.headers if not header[0].lower().startswith("access-control-allow")]
            return replace(answer, headers=others)
        return answer if allowed == origin else None

    async def _try(self, load: Load) -> Capture | None:
        needed = host_of(load.url) == host_of(self._page) or host_of(load.url) in self._rules.asset_hosts
        failure, name = None, load.url[:200]
        if needed:
            self.failed[load.url] = f"{name} did not load in time"  # this stands if the visit ends first
        try:
            answer = await self._cached(load) or await self._fetch(load)
        except Postponed as why:
            self.postponed = f"{name} cannot be loaded now: {why}" if needed else self.postponed
        except IgnoreRequest:
            pass
        except FetchError as error:
            failure = f"{name} did not load: {error}"
        except Exception:  # from a middleware of the user's
            logger.exception("%s could not be loaded for %s", load.url, self._page)
        else:
            failure = f"{name} answered HTTP {answer.status}" if answer.status in _FAILING_STATUSES else None
            self.refused.update([load.url] if answer.status in _REFUSALS else [])
            return answer
        finally:
            if failure and needed:
                self.failed[load.url] = failure
            elif not self._abandoned:
                self.failed.pop(load.url, None)
        return None

    async def _cached(self, load: Load) -> Capture | None:
        """A page that asks for the same data again wants news."""
        while load.is_file and (other := self._loader.under_way.get(load.url)):
            self._awaited.append(other[0])
            await other[1].wait()
            self._awaited.remove(other[0])
        again = load.url in self._had and not load.is_file
        self._had.add(load.url)
        return self._loader.cache.for_page(load.url, load.is_file) if load.is_plain and not again else None

    async def _fetch(self, load: Load) -> Capture:
        if self._abandoned:
            raise IgnoreRequest
        state, loader, done = RequestState(Purpose.LOAD, from_private=load.from_private), self._loader, asyncio.Event()
        headers = {name: value for name, value in load.headers.items() if not name.startswith(_NOT_SENT)}
        request = state.request(load.url, method=load.method, headers={"accept": "*/*", **headers}, body=load.body)
        request.meta[PAGE_COOKIES] = load.headers.get("cookie")
        request.meta["dont_retry"] = load.method != "GET"
        self._own.add(state)
        if load.is_file:
            loader.under_way[load.url] = (state, done)
        try:
            answer = capture_for_browser(await loader.fetcher.fetch(request))
            if state.is_private:
                self._private_urls.add(load.url)
            if load.is_plain:
                loader.cache.keep(load.url, answer, has_row=False)
            return answer
        finally:
            self._own.discard(state)
            if load.is_file:
                del loader.under_way[load.url]
            done.set()


def _redirected(load: Load, target: str, status: int) -> Load:
    method, headers, body = after_redirect(Hop(load.url, target, status), load.method, load.headers, load.body)
    return replace(load, url=target, method=method, headers=headers, body=body)


def _after_redirect(load: Load, answer: Capture) -> Capture:
    """A module must be loaded under its last URL, against which its imports resolve."""
    if not (load.is_file and "origin" in load.headers and _IMPORTS_NEIGHBOUR(answer.body)):
        return answer
    url = json.dumps(load.url)
    source = f"import * as moved from {url}; export * from {url}; export default moved.default;"
    return replace(answer, body=source.encode()) if "script" in (answer.header("content-type") or "") else answer
