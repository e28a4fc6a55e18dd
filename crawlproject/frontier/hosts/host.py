"""A host, while this process owns it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import monotonic

from crawlproject.config.table import HostOptions, Options
from crawlproject.crawldb.suspects import rest_seconds
from crawlproject.fetch.context import RunContext
from crawlproject.frontier.hosts.gate import Gate
from crawlproject.frontier.hosts.health import HostHealthTracker
from crawlproject.frontier.hosts.queue import HostQueue, SampleGate, StreakBrake
from crawlproject.frontier.hosts.robots import RobotsCache
from crawlproject.frontier.hosts.sitemaps import SitemapQueue
from crawlproject.model import HostRecord, RobotsFile
from crawlproject.policy.credentials import credential_sites
from crawlproject.policy.urls import normalize

SLOW_SECONDS = 10.0  # a host with a longer delay is given back between its requests


class Host:
    def __init__(
        self,
        context: RunContext,
        record: HostRecord,
        on_open: Callable[[Host], None],
        is_one_of_many: Callable[[], bool],
    ) -> None:
        options = context.options.on(record.name)
        self.name = record.name
        self.gate = Gate(options.delay, options.host_concurrency, partial(on_open, self))
        self.health = HostHealthTracker(context, self.gate, record.health, is_one_of_many)
        self.robots = RobotsCache(context, record.robots)
        self.sitemaps = SitemapQueue(context, record)
        self.queue = HostQueue()
        self.brake = StreakBrake()
        self._rest_seconds = rest_seconds(context.config)
        self._report: str | None = None
        self.lessons = record.lessons
        self.samples = SampleGate()
        self.spent = record.spent  # URLs ever requested, for `max_per_host`
        self.has_seeds = bool(record.seed_urls)  # known only for a host with credentials
        self.credential_sites = _credential_sites(record, context.options.for_host(record.name))
        self.is_leaving = False  # it takes no more rows from its queue, and is released once quiet
        self.claimed_at = self.saved_at = monotonic()
        self.borrowed_at = -1e12  # when a request from outside its queue last came for it
        self._record = replace(record, robots=[], maps_waiting=[])  # its parts hold those
        self.gate.set_crawl_delay(self.robots.crawl_delay)

    def learn_robots(self, file: RobotsFile) -> None:
        if self.robots.learn(file):
            self.sitemaps.add_origin(file.origin)
        self.health.note_robots(None)
        self.gate.set_crawl_delay(self.robots.crawl_delay)

    def set_options(self, options: Options) -> None:
        self.gate.configure(options.delay, options.host_concurrency, self.robots.crawl_delay)
        self.saved_at = -1e12  # so that listings show the new delay at once

    def note_first_request(self) -> None:
        self.spent += 1

    def note_borrowed(self) -> None:
        self.borrowed_at = monotonic()

    def mark_suspect(self, reason: str) -> None:
        """Stop requesting it, and keep its documents, for trouble that the commit cannot see."""
        self._report = reason
        self.stop_as_suspect(reason)

    def stop_as_suspect(self, reason: str) -> None:
        self.health.rest(f"it is suspect: {reason}", self._rest_seconds)
        self.begin_leaving()

    def take_report(self) -> str | None:
        reason, self._report = self._report, None
        return reason

    def begin_leaving(self) -> None:
        self.is_leaving = True

    @property
    def is_quiet(self) -> bool:
        """Nothing of its own is under way."""
        return not (self.queue.active or self.robots.is_reading or self.sitemaps.is_reading) and self.gate.is_empty

    def snapshot(self) -> HostRecord:
        """Its record, for the store's thread. It has the robots.txt files only if they have changed."""
        health, ready = self.health.snapshot()
        record = replace(self._record, health=health, ready=ready, paused=self.gate.why_closed())
        record.robots = self.robots.take_news()
        record.maps_read, record.maps_waiting = self.sitemaps.snapshot()
        self.saved_at = monotonic()
        return record


def _credential_sites(record: HostRecord, own: HostOptions) -> frozenset[str]:
    named = [*record.seed_urls, *([own.login.url] if own.login else ())]
    if own.port and not named:
        named.append(normalize(f"http://{record.name}:{own.port}/") or "")
    return credential_sites(record.name, named)
