"""The state of one request, which it carries in `meta`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum, auto
from time import monotonic
from typing import Any

from scrapy import Request
from scrapy.http import Response

from crawlproject.fetch.errors import FetchError
from crawlproject.memory import drop_tracebacks
from crawlproject.model import Capture, Link, Page, UrlRow
from crawlproject.policy.addresses import is_private
from crawlproject.policy.suspects.notices import challenge_markup
from crawlproject.policy.urls import resolve

META_KEY = "crawlproject"
#: The flag of a 304 that stands for a 200 with the stored body.
UNCHANGED = "unchanged"

# Cookies may be secrets. The others describe the bytes on the wire, which are not the ones that we keep.
_NOT_STORED = {b"Set-Cookie", b"Set-Cookie2", b"Content-Encoding", b"Content-Length", b"Transfer-Encoding"}


class Purpose(Enum):
    PAGE = auto()  # a row of the crawl database
    ROBOTS = auto()
    SITEMAP = auto()
    LOAD = auto()  # asked for by the browser, or by the user's code through `engine.download_async`


class Stage(Enum):
    DOWNLOADING = auto()
    WAITING = auto()  # in its host's queue, for another try
    SCRAPING = auto()  # in its callback and the item pipelines
    FINISHED = auto()


_NEXT_STAGES = {
    Stage.DOWNLOADING: (Stage.WAITING, Stage.SCRAPING, Stage.FINISHED),
    Stage.WAITING: (Stage.DOWNLOADING, Stage.FINISHED),
    Stage.SCRAPING: (Stage.FINISHED,),
    Stage.FINISHED: (),
}


@dataclass(slots=True)
class Scraped:
    """What the callback and the pipelines made of the response. It is stored together with the URL's new status."""

    page: Page | None = None
    links: list[Link] = field(default_factory=list)  # besides the page's own
    links_ahead: int = 0  # this many of the page's first links have gone to the store ahead of it
    items: list[Any] | None = None  # those of a user's callback, packed for the store


@dataclass(slots=True, eq=False)
class RequestState:
    """Read its fields freely, and change them only through its methods. `RequestTracker` alone moves its stage."""

    purpose: Purpose
    row: UrlRow | None = None
    from_private: bool = False  # a page on a private address has led to it
    is_private: bool = False  # its response came from such an address
    stage: Stage = Stage.DOWNLOADING
    tries: int = 0  # times sent
    own_redirects: int = 0  # to another spelling of the same URL
    needs_new_connection: bool = False
    sent_at: float | None = None  # while it is on the wire
    elapsed: float | None = None
    time_limit: float | None = None  # for this try, if it has less than `timeout`
    last_result: Response | BaseException | None = None
    scraped: Scraped = field(default_factory=Scraped)
    error: FetchError | None = None  # why its response turned out to be of no use
    postponed: bool = False  # nothing is recorded, so its URL stays due
    reloaded: Response | None = None  # it is recorded in place of the first result, which only set a cookie
    response_hash: str | None = None
    _capture: Capture | None = None

    def request(self, url: str, **arguments: Any) -> Request:
        return Request(url, meta={META_KEY: self, "verbatim_url": True}, **arguments)

    def url_of(self, request: Request) -> str | None:
        """The request's URL as a browser would send it, or None unless it is HTTP(S)."""
        return request.url if self.row and request.url == self.row.url else resolve(request.url)

    def capture(self, response: Response) -> Capture:
        if self._capture is None:
            self._capture = capture_of(response)
        return self._capture

    def move_to(self, stage: Stage) -> None:
        if stage not in _NEXT_STAGES[self.stage]:
            raise RuntimeError(f"a request cannot go from {self.stage.name} to {stage.name}")
        self.stage = stage
        if stage is Stage.FINISHED:
            self.last_result = None  # it refers back to this state, and would keep its body until the next collection

    # In the downloader.

    def note_address(self, address: str) -> None:
        self.is_private = is_private(address)

    def note_sent(self) -> None:
        self.tries += 1
        self.restart_clock()

    def limit_time(self, seconds: float | None) -> None:
        self.time_limit = seconds

    def restart_clock(self) -> None:
        """Time the request from now: a wait for a connection is not the server's."""
        self.sent_at = monotonic()

    def note_result(self, result: Response | BaseException | None) -> None:
        if self.sent_at is not None and result is not None:
            self.elapsed = round(monotonic() - self.sent_at, 4)
            self.last_result = result if self.row else None
        self.sent_at = None

    def shorten_last_result(self) -> None:
        """Keep only the part of an error's body that shows a bot check. No budget counts waiting retries."""
        result = self.last_result
        if isinstance(result, Response) and result.status >= 300:
            self.last_result, self._capture = result.replace(body=challenge_markup(result.body)), None

    def note_response_hash(self, digest: str) -> None:
        self.response_hash = digest

    def note_own_redirect(self) -> None:
        self.own_redirects += 1

    def note_stale_connection(self) -> None:
        self.needs_new_connection = True

    # In the callback and the pipelines.

    def add_links(self, links: Iterable[Link]) -> None:
        self.scraped.links += links

    def add_items(self, items: Iterable[Any]) -> None:
        """Attach a callback's items. Adding none still replaces the URL's stored items."""
        if self.scraped.items is None:
            self.scraped.items = []
        self.scraped.items += items

    def note_reload(self, response: Response) -> None:
        self.reloaded, self._capture, self.response_hash = response, None, None

    def set_page(self, page: Page) -> None:
        self.scraped.page = page

    def note_links_ahead(self, count: int) -> None:
        self.scraped.links_ahead = count

    def fail(self, error: FetchError) -> None:
        drop_tracebacks(error)
        self.error = self.error or error

    def postpone(self) -> None:
        self.postponed = True


def state_of(request: Request) -> RequestState:
    """The request's state. One that bypassed the scheduler, or copied a parent's `meta`, gets a new one."""
    state = request.meta.get(META_KEY)
    if not isinstance(state, RequestState) or state.stage is not Stage.DOWNLOADING:
        parent = current_state()  # without one, the user's code has asked for it of its own accord
        state = request.meta[META_KEY] = RequestState(Purpose.LOAD, from_private=parent is None or parent.is_private)
    return state


def state_behind(response: Response) -> RequestState:
    state: RequestState = response.meta[META_KEY]
    return state


_current: ContextVar[RequestState | None] = ContextVar("request", default=None)


@contextmanager
def scraping(state: RequestState) -> Iterator[None]:
    """Tasks that start inside it find the state through `current_state`."""
    token = _current.set(state)
    try:
        yield
    finally:
        _current.reset(token)


def current_state() -> RequestState | None:
    """In a callback, an errback or an item pipeline: the state of the request that is being dealt with."""
    state = _current.get()  # timers and tasks inherit it from whatever happened to start them
    return state if state is not None and state.stage is Stage.SCRAPING else None


def capture_of(response: Response) -> Capture:
    headers = [
        (name.decode("latin-1"), value.decode("latin-1"))
        for name, values in dict.items(response.headers)
        if name not in _NOT_STORED
        for value in values
    ]
    return Capture(response.status, headers, response.body)
