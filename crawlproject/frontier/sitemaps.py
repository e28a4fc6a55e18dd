"""The sitemaps that a host has yet to have read in this run."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from crawlproject import limits
from crawlproject.fetch.context import RunContext
from crawlproject.frontier.sitemap_list import SitemapList
from crawlproject.model import HostRecord, WaitingSitemap
from crawlproject.policy.urls import resolve
from crawlproject.terminal import Warnings


class SitemapQueue:
    def __init__(self, context: RunContext, record: HostRecord) -> None:
        self.is_reading = False
        self.last_turn = 0  # the host's count of turns when one was last requested
        self._origins: deque[str] = deque()  # whose robots.txt is yet to be asked for its sitemaps
        self._context = context
        self.warn = Warnings(3).say  # a sitemap has no row that could say what went wrong with it
        self._read = record.maps_read
        cutoff = context.selection().maps_cutoff
        self._enabled = cutoff is not None
        self._due = cutoff is not None and self._read is not None and self._read < cutoff
        self._kept = [] if self._due else record.maps_waiting  # for a later run
        self._waiting = SitemapList(record.maps_waiting if self._due else ())
        if self._due and not self._waiting:
            for file in record.robots:
                self.add_origin(file.origin)

    def __bool__(self) -> bool:
        return bool(self._origins or self._waiting)

    @property
    def next_origin(self) -> str | None:
        """The origin whose robots.txt must name the next sitemaps, unless some are waiting."""
        return None if self._waiting or not self._origins else self._origins[0]

    @property
    def has_waiting(self) -> bool:
        return bool(self._waiting)

    def add_origin(self, origin: str) -> None:
        if self._context.policies.rules.seed_scope.has_site(f"{origin}/"):
            self._read, self._due = 0.0, self._enabled
            if self._enabled:
                self._origins.append(origin)

    def expand_origin(self, references: Iterable[str]) -> None:
        self.add(references, self._origins.popleft(), 0)

    def add(self, references: Iterable[str], base: str, depth: int) -> None:
        for reference in references:
            if (url := resolve(reference, base)) is None or self._waiting.has_seen(url):
                continue
            if excess := self._excess(url, depth):
                self.warn(f"The sitemap {url[:300]} was not read: {excess}.")
            else:
                self._waiting.append(url, depth)

    def _excess(self, url: str, depth: int) -> str | None:
        if depth > limits.SITEMAP_DEPTH:
            return f"it lies below more than {limits.SITEMAP_DEPTH} indexes"
        if len(url) > limits.URL_LENGTH:
            return f"its URL is longer than {limits.URL_LENGTH} characters"
        if self._waiting.seen_count >= limits.SITEMAPS_PER_HOST:
            return f"its host has more than {limits.SITEMAPS_PER_HOST:,} sitemaps"
        if self._waiting.characters > limits.SITEMAP_URL_BYTES:
            return f"the URLs of its host's sitemaps take more than {limits.SITEMAP_URL_BYTES:,} bytes"
        return None

    def begin(self, turn: int) -> WaitingSitemap:
        """The next URL and its depth. It stays in the queue until `end`, so that a crash cannot lose it."""
        self.is_reading, self.last_turn = True, turn
        return self._waiting.first()

    def end(self, again: bool) -> None:
        self.is_reading = False
        if not again:
            self._waiting.drop_first()

    def is_new(self, url: str) -> bool:
        """True once for each URL."""
        if self._waiting.has_seen(url) or self._waiting.seen_count >= limits.SITEMAPS_PER_HOST:
            return False
        self._waiting.note_seen(url)
        return True

    def snapshot(self) -> tuple[float | None, list[WaitingSitemap | bytes]]:
        if not self._due:
            return self._read, self._kept
        return (self._read, self._waiting.stored()) if self else (self._context.now(), [])
