"""The sitemaps that a host has yet to have read in this run."""

from __future__ import annotations

import json
from array import array
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable

import zstandard

from crawlproject import limits
from crawlproject.fetch.context import RunContext
from crawlproject.model import HostRecord, WaitingSitemap
from crawlproject.policy.urls import resolve
from crawlproject.terminal import Warnings

_PACKED_TOGETHER = 200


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
        if self._context.config.rules.seed_scope.has_site(f"{origin}/"):
            self._read, self._due = 0.0, self._enabled
            if self._enabled:
                self._origins.append(origin)

    def expand_origin(self, references: Iterable[str]) -> None:
        self.add(references, self._origins.popleft(), 0)

    def add(self, references: Iterable[str], base: str, depth: int) -> None:
        for reference in references:
            url = resolve(reference, base)
            if url is None or self._waiting.has_seen(url):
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
        """Note a sitemap as seen. True the first time."""
        if self._waiting.has_seen(url) or self._waiting.seen_count >= limits.SITEMAPS_PER_HOST:
            return False
        self._waiting.note_seen(url)
        return True

    def snapshot(self) -> tuple[float | None, list[WaitingSitemap | bytes]]:
        if not self._due:
            return self._read, self._kept
        return (self._read, self._waiting.stored()) if self else (self._context.now(), [])


class SitemapList:
    """The sitemaps that wait, and the hashes of all that were seen, at about 20 bytes each.

    An index may list 50,000, and a worker holds a thousand hosts.
    """

    def __init__(self, stored: Iterable[WaitingSitemap | bytes] = ()) -> None:
        self._waiting: deque[WaitingSitemap | bytes] = deque()
        self._last: list[WaitingSitemap] = []  # they come after those, and are too few to be packed
        self.characters = 0  # of all that have waited
        sitemaps = [sitemap for part in stored for sitemap in _unpacked(part)]
        self._seen = array("q", sorted(hash(url) for url, _ in sitemaps))
        for url, depth in sitemaps:
            self._enqueue(url, depth)

    def __bool__(self) -> bool:
        return bool(self._waiting or self._last)

    @property
    def seen_count(self) -> int:
        return len(self._seen)

    def has_seen(self, url: str) -> bool:
        at = bisect_left(self._seen, mark := hash(url))
        return at < len(self._seen) and self._seen[at] == mark

    def note_seen(self, url: str) -> None:
        self._seen.insert(bisect_left(self._seen, mark := hash(url)), mark)

    def append(self, url: str, depth: int) -> None:
        self.note_seen(url)
        self._enqueue(url, depth)

    def _enqueue(self, url: str, depth: int) -> None:
        self.characters += len(url)
        self._last.append((url, depth))
        if len(self._last) == _PACKED_TOGETHER:
            packed = zstandard.compress(json.dumps(self._last).encode(), 1)
            self._waiting.append(bytes(memoryview(packed)))  # the original keeps the room of its input
            self._last = []

    def first(self) -> WaitingSitemap:
        if not self._waiting:
            self._waiting, self._last = deque(self._last), []
        while isinstance(part := self._waiting[0], bytes):
            self._waiting.popleft()
            self._waiting.extendleft(reversed(_unpacked(part)))
        return part

    def drop_first(self) -> None:
        """Remove the sitemap that `first` gave."""
        self._waiting.popleft()

    def stored(self) -> list[WaitingSitemap | bytes]:
        return [*self._waiting, *self._last]


def _unpacked(part: WaitingSitemap | bytes) -> list[WaitingSitemap]:
    if isinstance(part, bytes):
        return [(url, depth) for url, depth in json.loads(zstandard.decompress(part))]
    return [part]
