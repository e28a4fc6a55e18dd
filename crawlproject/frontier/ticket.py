"""The one value that each request carries in `meta`."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.http import Response

from crawlproject.model import Capture, Link, Page, UrlRow
from crawlproject.policy.urls import resolve

if TYPE_CHECKING:
    from crawlproject.frontier.faults import FetchError
    from crawlproject.frontier.host import Host

META_KEY = "crawlproject"
# Cookies may be secrets. The others describe the bytes on the wire, which are not the ones that we keep.
_NOT_STORED = {b"Set-Cookie", b"Set-Cookie2", b"Content-Encoding", b"Content-Length", b"Transfer-Encoding"}


class Purpose(Enum):
    PAGE = auto()  # a row of the crawl database
    ROBOTS = auto()
    SITEMAP = auto()
    LOAD = auto()  # asked for by the browser, or by the user's code through `engine.download_async`


@dataclass(slots=True, eq=False)
class Ticket:
    purpose: Purpose
    row: UrlRow | None = None
    home: Host | None = None  # whose queue the row came from

    # In the downloader.
    place: Host | None = None  # whose gate it is inside
    sent_at: float | None = None  # while it is on the wire
    tries: int = 0  # times sent
    own_redirects: int = 0  # to another spelling of the same URL
    needs_new_connection: bool = False
    elapsed: float | None = None
    answer: Response | BaseException | None = None  # the latest
    answered: bool = False  # it has left the downloader for good

    # In the spider and the pipelines.
    page: Page | None = None
    links: list[Link] = field(default_factory=list)  # the requests that its callback yielded
    items: list[Any] | None = None  # those of a user's callback, packed for the store
    fault: FetchError | None = None  # why its response turned out to be of no use
    postponed: bool = False  # record nothing, so that its URL stays due
    finished: bool = False
    _capture: Capture | None = None

    def request(self, url: str, **arguments: Any) -> Request:
        return Request(url, meta={META_KEY: self, "verbatim_url": True}, **arguments)

    def url_of(self, request: Request) -> str | None:
        """As a browser would send it, or None unless it is HTTP(S). A row's own URL has that form already."""
        return request.url if self.row and request.url == self.row.url else resolve(request.url)

    def take_place(self, host: Host) -> None:
        host.gate.admit()
        self.place = host

    def leave_gate(self) -> None:
        if (host := self.place) is not None:
            sent, self.place, self.sent_at = self.sent_at is not None, None, None
            host.gate.leave(sent)

    def capture(self, response: Response) -> Capture:
        if self._capture is None:
            self._capture = capture_of(response)
        return self._capture


def ticket_of(request: Request) -> Ticket:
    """A request that came round the scheduler gets a ticket here. So does one whose `meta` was copied from a parent."""
    ticket: Ticket | None = request.meta.get(META_KEY)
    if ticket is None or ticket.answered:
        ticket = request.meta[META_KEY] = Ticket(Purpose.LOAD)
    return ticket


def ticket_behind(response: Response) -> Ticket:
    ticket: Ticket = response.meta[META_KEY]
    return ticket


def capture_of(response: Response) -> Capture:
    headers = [
        (name.decode("latin-1"), value.decode("latin-1"))
        for name, values in dict.items(response.headers)
        if name not in _NOT_STORED
        for value in values
    ]
    return Capture(response.status, headers, response.body)
