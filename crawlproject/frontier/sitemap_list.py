"""The sitemaps of one host, at about 20 bytes each. An index may list 50,000, and a worker holds a thousand hosts."""

from __future__ import annotations

import json
from array import array
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable

import zstandard

from crawlproject.model import WaitingSitemap

_PACKED_TOGETHER = 200


class SitemapList:
    """Those that wait, in order, and the hashes of all that it has seen."""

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
        """Call `first` before it."""
        self._waiting.popleft()

    def stored(self) -> list[WaitingSitemap | bytes]:
        return [*self._waiting, *self._last]


def _unpacked(part: WaitingSitemap | bytes) -> list[WaitingSitemap]:
    if isinstance(part, bytes):
        return [(url, depth) for url, depth in json.loads(zstandard.decompress(part))]
    return [part]
