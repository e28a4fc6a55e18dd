"""What one page asks of the browser's network: each request is recorded, and then refused or handed to the crawl."""

from __future__ import annotations

import asyncio
import re
from collections import Counter
from contextlib import suppress

from playwright.async_api import Error, Route
from playwright.async_api import Request as BrowserRequest

from crawlproject.extract.decode import decode
from crawlproject.model import Capture, Link, Role, Via
from crawlproject.policy.media import is_json, is_xml, media_type
from crawlproject.policy.urls import normalize, resolve, without_fragment
from crawlproject.render.loads import Load, Loader, Loading

_FILES = ("script", "stylesheet")
_DATA = ("fetch", "xhr")
_ROLES = {"script": Role.SCRIPT, "document": Role.PAGE, "fetch": Role.PAGE, "xhr": Role.PAGE}
_MOST_FILES = 1000
_MOST_DATA = 100
_DATA_PER_GAIN = 10  # further requests, each time that scrolling or pressing shows something new
_MOST_REPEATS = 3  # of one request, which is how a page polls
_MOST_LINKS = 5000
_COUNTER_BYTES = 20
_ROUTE_NAME = re.compile(r"!?\w[\w./=&-]{0,200}", re.A).fullmatch
_STAMPS = re.compile(r"(?<==)(?:1\d{9}(?:\d{3})?|0\.\d{6,})(?![^&])").sub  # times and random numbers that defeat caches
# They describe other bytes, or would have the browser make requests or save a file.
_NOT_PASSED = frozenset(
    {"alt-svc", "connection", "content-disposition", "content-encoding", "content-length", "link", "location", "nel",
     "refresh", "report-to", "reporting-endpoints", "speculation-rules", "transfer-encoding"}
)  # fmt: skip
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+:[^\0\r\n]*", re.A).fullmatch


class Traffic:
    def __init__(self, loader: Loader, url: str, document: Capture, is_private: bool) -> None:
        self.url = url
        self.loading = Loading(loader, url, is_private)
        self.links: dict[str, Link] = {}
        self.departures: set[str] = set()  # where it tried to take the reader
        self.data: set[str] = set()  # the URLs that its scripts were given data from
        self.loads = 0
        self._document: Capture | None = document
        self._asked: Counter[object] = Counter()
        self._waiting = 0
        self._gains = 0

    @property
    def is_loading(self) -> bool:
        return self._waiting > 0

    @property
    def is_held_up(self) -> bool:
        """Is the page waiting for a host's turn, rather than for a server or its own scripts?"""
        return self.is_loading and not self.loading.is_on_the_wire

    def allow_more_loads(self) -> None:
        self._gains += 1

    def close(self) -> None:
        self.loading.abandon()

    def note_departure(self, method: str, url: str) -> None:
        if (link := self._note("GET" if method == "GET" else "POST", url, Role.PAGE)) and link.role is Role.PAGE:
            self.departures.add(link.url)

    def note_route(self, name: str) -> None:
        """`normalize` would drop this fragment, since only the browser can tell that it is a route."""
        url = f"{without_fragment(self.url)}#{name}"
        if url != self.url and _ROUTE_NAME(name) and len(self.links) < _MOST_LINKS:
            self.links[url] = Link(url, via=Via.DOM)

    def _note(self, method: str, requested: str, role: Role) -> Link | None:
        if (url := normalize(requested)) is None or url == self.url or len(self.links) >= _MOST_LINKS:
            return None
        if method not in ("GET", "HEAD"):
            link = Link(url, via=Via.DOM, role=Role.WRITE, method=method[:20])
        else:
            link = Link(url, via=Via.DOM, role=role, base=self.url if role is Role.SCRIPT else None)
        if url not in self.links or self.links[url].role < link.role:
            self.links[url] = link
        return link

    async def refuse(self, route: Route) -> None:
        request = route.request
        if request.resource_type == "document":
            self.note_departure(request.method, request.url)
        else:
            self._note(request.method, request.url, _ROLES.get(request.resource_type, Role.ASSET))
        with suppress(Error):
            await route.abort("aborted")  # any other code would put an error page in the document's place

    async def answer(self, route: Route) -> None:
        request = route.request
        with suppress(Error):  # the page has gone
            if self._document is not None and request.is_navigation_request():
                document, self._document = _in_utf8(self._document, self.url), None
                await fulfil(route, document)
            elif request.resource_type in (*_FILES, *_DATA):
                await self._load(route)
            else:
                await self.refuse(route)

    async def _load(self, route: Route) -> None:
        request, answer = route.request, None
        if load := self._admit(request):
            self._note(request.method, request.url, _ROLES.get(request.resource_type, Role.ASSET))
            self.loads += 1
            self._waiting += 1
            try:
                answer = await asyncio.shield(self.loading.start(load))
            finally:
                self._waiting -= 1
            if answer is not None and answer.status == 200 and not load.is_file and _is_data(answer):
                self.data.add(load.url)
        await (route.abort("blockedbyclient") if answer is None else fulfil(route, answer))

    def _admit(self, request: BrowserRequest) -> Load | None:
        """Waiting for a host's delay costs a page none of its time, so there must be an end to what it may ask."""
        if (url := resolve(request.url)) is None:
            return None
        load = Load(
            url, request.method, request.headers, request.post_data_buffer or b"", request.resource_type in _FILES
        )
        same = (load.method, _STAMPS("", url), hash(load.body))
        if self._asked[same] >= _MOST_REPEATS + self._gains:  # a feed may keep its position in a cookie or a header
            return None
        if self._asked[load.is_file] >= (_MOST_FILES if load.is_file else _MOST_DATA + _DATA_PER_GAIN * self._gains):
            return None
        self._asked.update([same, load.is_file])
        return load


def _is_data(answer: Capture) -> bool:
    """A counter answers with nothing, a word or an image."""
    media = media_type(answer.header("content-type"))
    return is_json(media) or (media.startswith("text/") and len(answer.body) > _COUNTER_BYTES) or is_xml(media)


def _in_utf8(document: Capture, url: str) -> Capture:
    """The browser is to read the same characters as the crawler does, which is the more lenient."""
    declared = document.header("content-type")
    media = "application/xhtml+xml" if media_type(declared) == "application/xhtml+xml" else "text/html"
    headers = [header for header in document.headers if header[0].lower() != "content-type"]
    body = decode(document.body, declared, markup=True, url=url).encode(errors="replace")
    return Capture(200, [*headers, ("Content-Type", f"{media}; charset=utf-8")], body)


async def fulfil(route: Route, answer: Capture) -> None:
    headers: dict[str, str] = {}
    for given, value in answer.headers:
        if (name := given.lower()) not in _NOT_PASSED and _HEADER(f"{name}:{value}"):
            joint = "\n" if name == "set-cookie" else ", "
            headers[name] = f"{headers[name]}{joint}{value}" if name in headers else value
    await route.fulfill(status=answer.status, headers=headers, body=answer.body)
