"""The sitemaps that a host has yet to have read in this run."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from itertools import islice

from crawlproject import limits
from crawlproject.frontier.job import Job
from crawlproject.model import HostRecord
from crawlproject.policy.urls import resolve

_REMEMBERED = 1000  # from one owner to the next


class SitemapQueue:
    def __init__(self, job: Job, record: HostRecord) -> None:
        self.busy = False
        self.origins: deque[str] = deque()  # whose robots.txt is yet to be asked for its sitemaps
        self.waiting: deque[tuple[str, int]] = deque()  # each URL with its depth among indexes
        self.last_turn = 0  # the host's count of turns when one was last requested
        self._job = job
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
            url = resolve(reference, base)
            if url and depth <= limits.SITEMAP_DEPTH and len(url) <= limits.URL_LENGTH and self.is_new(url):
                self.waiting.append((url, depth))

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
