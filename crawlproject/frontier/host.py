"""A host, while this process owns it."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import monotonic

from scrapy import Request

from crawlproject.frontier.conduct import Conduct
from crawlproject.frontier.faults import FetchError, Refused
from crawlproject.frontier.gate import Gate
from crawlproject.frontier.job import Job
from crawlproject.frontier.sitemaps import SitemapQueue
from crawlproject.model import HostRecord, RobotsFile, UrlRow
from crawlproject.policy.robots import Robots

_ROBOTS_KEPT = 8  # origins; each file may be 512 KiB, and they share a record


class Host:
    def __init__(
        self, job: Job, record: HostRecord, on_count: Callable[[int], None], on_open: Callable[[Host], None]
    ) -> None:
        options, own = job.options, job.options.for_host(record.name)
        self.name = record.name
        self.record = record
        self.gate = Gate(
            options.delay if own.delay is None else own.delay,
            own.host_concurrency or options.host_concurrency,
            on_count,
            partial(on_open, self),
        )
        self.conduct = Conduct(job, self.gate, record.health)
        self.maps = SitemapQueue(job, record)
        self.traps = set(record.traps)

        self.queue: deque[UrlRow] = deque()
        self.again: deque[tuple[int, Request]] = deque()  # each with the value of `turns` from which it may go
        self.out: set[str] = set()  # the keys of rows that have left the queue, until their outcomes are stored
        self.unfinished = 0  # requests in the downloader or the spider
        self.turns = 0  # requests handed out
        self.drained = False  # the store has no more rows for the queue
        self.listed = False  # it is among the frontier's ready hosts
        self.leaving = False  # it takes no more rows from its queue, and is released once idle
        self.owned = True
        self.claimed_at = self.saved_at = monotonic()
        self.borrowed_at = -1e12  # when a request from outside its queue last came for it

        self.reading: dict[str, asyncio.Task[None]] = {}  # by origin: requests for robots.txt
        self.down: dict[str, FetchError | Refused] = {}  # by origin: why robots.txt is out of reach
        self._job = job
        self._robots = {file.origin: (file, Robots(file.body, options.agent)) for file in record.robots}
        self._robots_news = False
        self._set_crawl_delay()

    def robots(self, origin: str) -> Robots | None:
        """None if it is yet to be read, or has expired."""
        file, rules = self._robots.get(origin) or (None, None)
        return rules if file and file.fetched_at >= self._job.robots_cutoff() else None

    def lacks_robots(self, origin: str) -> bool:
        return self.robots(origin) is None and origin not in self.down

    def has_other_origin(self, origin: str) -> bool:
        return any(self.robots(other) for other in self._robots if other != origin)

    def learn_robots(self, file: RobotsFile) -> None:
        if self._robots.pop(file.origin, None) is None:
            self.maps.add_origin(file.origin)
        self._robots[file.origin] = (file, Robots(file.body, self._job.options.agent))
        self.conduct.health.robots_error = None
        self.conduct.news = self._robots_news = True
        self._set_crawl_delay()

    def _set_crawl_delay(self) -> None:
        self.conduct.set_crawl_delay(max((rules.crawl_delay for _, rules in self._robots.values()), default=0.0))

    @property
    def is_quiet(self) -> bool:
        """Nothing of its own is under way."""
        return not (self.unfinished or self.reading or self.maps.busy) and self.gate.is_empty

    def snapshot(self) -> tuple[HostRecord, bool]:
        """Its record, for the store's thread, and whether the robots.txt files in it are new."""
        health, ready = self.conduct.snapshot()
        record = replace(self.record, health=health, ready=ready, paused=self.conduct.pause_reason())
        record.robots = [file for file, _ in self._robots.values()][-_ROBOTS_KEPT:]
        record.maps_read, record.maps_waiting = self.maps.snapshot()
        news, self._robots_news, self.conduct.news, self.saved_at = self._robots_news, False, False, monotonic()
        return record, news
