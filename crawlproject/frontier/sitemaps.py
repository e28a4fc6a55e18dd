"""The sitemaps that a host has yet to have read in this run."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from itertools import islice

from crawlproject import limits
from crawlproject.frontier.job import Job
from crawlproject.model import HostRecord
from crawlproject.policy.urls import resolve
from crawlproject.terminal import say

_REMEMBERED = 1000  # from one owner to the next
_TOLD = 3  # faults for each host


class SitemapQueue:
    def __init__(self, job: Job, record: HostRecord) -> None:
        self.busy = False
        self.origins: deque[str] = deque()  # whose robots.txt is yet to be asked for its sitemaps
        self.waiting: deque[tuple[str, int]] = deque()  # each URL with its depth among indexes
        self.last_turn = 0  # the host's count of turns when one was last requested
        self._job = job
        self._told = 0
        self._seen: set[str] = set()
        self._read = record.maps_read
        self._kept = record.maps_waiting
        cutoff = job.selection().maps_cutoff
        self._enabled = cutoff is not None
        self._due = cutoff is not None and self._read is not None and self._read < cutoff
        if self._due and self._kept:
            self.waiting.extend(self._kept)
        elif self._due:
            for file in record.robots:
                self.add_origin(file.origin)

    def __bool__(self) -> bool:
        return bool(self.origins or self.waiting)

    def add_origin(self, origin: str) -> None:
        if self._job.policies.rules.territory.has_site(f"{origin}/"):
            self._read, self._due = 0.0, self._enabled
            if self._enabled:
                self.origins.append(origin)

    def add(self, references: Iterable[str], base: str, depth: int) -> None:
        for reference in references:
            if (url := resolve(reference, base)) is None or url in self._seen:
                continue
            if excess := self._excess(url, depth):
                self.tell(f"The sitemap {url[:300]} was not read: {excess}.")
            elif self.is_new(url):
                self.waiting.append((url, depth))

    def _excess(self, url: str, depth: int) -> str | None:
        if depth > limits.SITEMAP_DEPTH:
            return f"it lies below more than {limits.SITEMAP_DEPTH} indexes"
        if len(url) > limits.URL_LENGTH:
            return f"its URL is longer than {limits.URL_LENGTH} characters"
        if len(self._seen) >= limits.SITEMAPS_PER_HOST:
            return f"its host has more than {limits.SITEMAPS_PER_HOST:,} sitemaps"
        return None

    def tell(self, fault: str) -> None:
        """A sitemap has no row that could say what went wrong with it."""
        self._told += 1
        if self._told <= _TOLD:
            say(fault + (" No more is said of this host's sitemaps." if self._told == _TOLD else ""))

    def is_new(self, url: str) -> bool:
        """True once for each URL."""
        if url in self._seen or len(self._seen) >= limits.SITEMAPS_PER_HOST:
            return False
        self._seen.add(url)
        return True

    def snapshot(self) -> tuple[float | None, list[tuple[str, int]]]:
        if not self._due:
            return self._read, self._kept
        if self or self.busy:
            return self._read, list(islice(self.waiting, _REMEMBERED))
        return self._job.now(), []
