"""The requests of the current pass of a user's spider, on their way to the store and back.

Scrapy's fingerprint decides what is a repeat. A row's key comes from its URL, method and body, and lasts from pass to
pass. A fingerprint may take two such keys for one request, or one key for two.
"""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter, RFPDupeFilter
from scrapy.utils.misc import build_from_crawler, load_object

from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.fetch.errors import FetchError
from crawlproject.fetch.state import RequestState
from crawlproject.frontier import serialize
from crawlproject.model import Link, UrlRow, Via
from crawlproject.policy.urls import key_of
from crawlproject.terminal import Warnings

MOST_IN_MEMORY = 10_000

MOST_REMEMBERED = 1_000_000  # past this, the rows' keys alone tell repeats


@dataclass(slots=True)
class Source:
    """What yields requests: a response's callback, or with no row `start()` and signal handlers."""

    row: UrlRow | None = None
    cookie_header: bytes | None = None  # which the jar gave its request, and copies of that must not take to the store
    unfiltered: Counter[str] = field(default_factory=Counter)


class PassRequests:
    """A waiting request is also kept as the object that it is, so that callbacks share values as they do in Scrapy."""

    def __init__(self, crawler: Crawler, config: CrawlConfig, redirect_documents: Container[str]) -> None:
        self._redirect_documents = redirect_documents
        self._crawler = crawler
        self._config = config
        self._warnings = Warnings(1)
        self.number = 0
        self._is_used = False
        self.outside = Source()
        self._rows = RowAssigner()
        self._waiting: OrderedDict[str, Request] = OrderedDict()  # by identity
        self._unstorable: dict[str, Request] = {}

    @property
    def _spider(self) -> Spider:
        assert self._crawler.spider is not None
        return self._crawler.spider

    @cached_property
    def own_filter(self) -> BaseDupeFilter | None:
        """The user's DUPEFILTER_CLASS."""
        kind = load_object(self._crawler.settings["DUPEFILTER_CLASS"])
        return None if kind is RFPDupeFilter else build_from_crawler(kind, self._crawler)

    def load(self, number: int, rows: Iterable[UrlRow]) -> None:
        """Turn to this pass, which has asked for these rows so far."""
        if self._is_used:  # by the pass before, under `watch`
            vars(self).pop("own_filter", None)
        self.number, self.outside, self._rows = number, Source(), RowAssigner()
        self._waiting.clear()
        self._unstorable.clear()
        for row in rows:
            identity = serialize.notes_of(row).identity
            if identity is None or self.own_filter is not None:
                with suppress(FetchError):
                    identity = self._replay(row, identity)
            self._rows.note(identity or row.key, row.key)

    def _replay(self, row: UrlRow, identity: str | None) -> str:
        request = serialize.restore_row(row, self._spider)
        if request.dont_filter:
            return identity or serialize.digest(f"{row.url}{row.request}1")
        if self.own_filter is not None:
            self.own_filter.request_seen(request)
        return identity or self._fingerprint(request)

    def _fingerprint(self, request: Request) -> str:
        return self._crawler.request_fingerprinter.fingerprint(request).hex()[:20]

    def start_key(self, request: Request) -> str:
        """Raises ValueError if it is no http or https request."""
        form = serialize.StoredForm(request, self._spider)
        return key_of(self._config.final_form(form.url), form.start_variant)

    def add(self, request: Request, source: Source, via: Via = Via.LINK) -> tuple[Link | None, bool]:
        """Gives what to store, and whether the request is new. Raises ValueError, saying why, if it cannot wait."""
        self._is_used = True
        form = serialize.StoredForm(request, self._spider, source.cookie_header)
        if form.obstacle is not None:
            self._note_unstorable(request, form.obstacle)
        identity = None if request.dont_filter else self._fingerprint(request)
        if identity and self.own_filter is not None:
            if self.own_filter.request_seen(request):
                return None, False
            identity = None if identity in self._rows else identity
        url, parent = self._config.final_form(form.url), source.row.key if source.row else ""
        variant = form.variant if parent else form.start_variant
        if identity is None:  # the same each time, so that a crash does not double the request
            source.unfiltered[origin := serialize.digest(parent + url + form.json)] += 1
            identity = serialize.digest(f"{parent}{url}{form.json}{source.unfiltered[origin]}")
            if parent and via is not Via.REDIRECT:  # another worker may have given the URL's own row away
                variant = serialize.digest(parent + form.json)
        # A document keeps its row, even one that is keyed by a redirect's source. In another it would look new.
        if via is Via.REDIRECT and key_of(url, serialize.digest(parent)) in self._redirect_documents:
            variant = serialize.digest(parent)
        if (placed := self._rows.place(identity, url, variant)) is None:
            return None, False
        if placed.is_new:
            self._keep(identity, request, form.obstacle is None)
        shares_url = placed.shares_url or (variant != form.variant and self._rows.is_taken(key_of(url, form.variant)))
        stored = form.with_notes(serialize.Notes(identity, shares_url))
        link = Link(
            form.url, via=via, method=form.method, score=request.priority or None, request=stored,
            variant=placed.variant, pass_number=self.number,
        )  # fmt: skip
        return link, placed.is_new or request.dont_filter

    def _note_unstorable(self, request: Request, obstacle: str) -> None:
        if self._config.options.workers > 1:
            raise ValueError(obstacle)
        self._warnings.say(
            f"{request} can wait only in memory, since {obstacle}. If the run stops before such requests are sent, "
            "the pass begins again."
        )

    def _keep(self, identity: str, request: Request, is_stored: bool) -> None:
        (self._waiting if is_stored else self._unstorable)[identity] = request
        if len(self._waiting) > MOST_IN_MEMORY:
            self._waiting.popitem(last=False)

    def restore(self, state: RequestState) -> Request:
        """The request for a row. Raises FetchError if there is none to send."""
        row = state.row
        assert row is not None
        if row.request is None:
            return state.request(row.url)
        if row.pass_number < self.number:
            raise FetchError("callback", "the spider has not asked for it in this pass")
        identity = serialize.notes_of(row).identity or ""
        if (request := self._waiting.pop(identity, None) or self._unstorable.get(identity)) is None:
            return serialize.restore_row(row, self._spider)
        if not serialize.names_row(request.url, row):
            return _replaced(request, row.url)
        return _replaced(request, request.url) if request.dont_filter else request  # it may have been yielded twice

    def forget(self, row: UrlRow) -> None:
        """Its request has been answered."""
        if self._unstorable:
            self._unstorable.pop(serialize.notes_of(row).identity or "", None)


def _replaced(request: Request, url: str) -> Request:
    try:
        return request.replace(url=url)
    except Exception:  # a subclass with a constructor of its own
        return Request(url, **{name: getattr(request, name) for name in Request.attributes if name != "url"})


class Placement(NamedTuple):
    variant: str
    is_new: bool
    shares_url: bool = False  # another request of the pass has the URL's own row


class RowAssigner:
    """A request's `identity` is its fingerprint, or with `dont_filter` a digest of where it came from."""

    def __init__(self) -> None:
        self._keys: dict[int, int] = {}  # hashes, by the hash of the identity
        self._taken: set[int] = set()

    def __contains__(self, identity: str) -> bool:
        return hash(identity) in self._keys

    def is_taken(self, key: str) -> bool:
        return hash(key) in self._taken

    def note(self, identity: str, key: str) -> None:
        if len(self._keys) < MOST_REMEMBERED:
            self._keys[hash(identity)] = mark = hash(key)
            self._taken.add(mark)

    def place(self, identity: str, url: str, variant: str) -> Placement | None:
        """None for a repeat whose row has another URL."""
        key = key_of(url, variant)
        if (known := self._keys.get(hash(identity))) is not None:
            if known == hash(key):
                return Placement(variant, is_new=False)
            return Placement(identity, is_new=False, shares_url=True) if known == hash(key_of(url, identity)) else None
        if self.is_taken(key):
            self.note(identity, key_of(url, identity))
            return Placement(identity, is_new=True, shares_url=True)
        self.note(identity, key)
        return Placement(variant, is_new=True)
