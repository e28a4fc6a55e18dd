"""One pass over a crawl's rows and hosts, which keeps only what the report shows."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import zip_longest

from crawlproject import limits
from crawlproject.model import SKIPPED_STATES, HostRecord, Role, SkipReason, Status, UrlRow, Via
from crawlproject.outputs.listings.links import broken_link_records, is_broken
from crawlproject.outputs.listings.records import is_crawled
from crawlproject.policy.url_patterns import trap_patterns
from crawlproject.policy.urls import path_of
from crawlproject.report.tallies import Best, Groups, Timeline
from crawlproject.store.crawls import Crawl

#: The upper ends, in seconds, of the classes of response time. One more class holds the rest.
SPEEDS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10)
DEEPEST = 30  # deeper rows are counted with this depth
_FOLDER_LEVELS = 3
_STEPS_PER_E = 100  # of the scale on which percentiles are taken; each step is 1% longer


class Survey:
    def __init__(self, crawl: Crawl) -> None:
        self.name = crawl.name
        self.entry = crawl.entry()
        self.made = crawl.store.now()
        self.running = bool(crawl.workers.census()[0])
        self.statuses: Counter[str] = Counter()
        self.documents = self.requested = 0
        self.depths: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self.speeds: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self.timeline = Timeline()
        self.folders = [Groups() for _ in range(_FOLDER_LEVELS)]  # by the first folder, the first two, and so on
        self.types = Groups()
        self.slow: Best[UrlRow] = Best(7)
        self.broken: Best[UrlRow] = Best(100)
        self.endpoints: Best[UrlRow] = Best(100)
        self.left_out: defaultdict[str, Best[UrlRow]] = defaultdict(lambda: Best(5))  # by skip reason, or `blocked`
        self.rules: defaultdict[str, Groups] = defaultdict(Groups)  # likewise
        self.hosts: Best[HostRecord] = Best(50)
        self.other_hosts: Best[HostRecord] = Best(10)
        self.suspects: Best[HostRecord] = Best(20)
        self.traps: Best[str] = Best(30)
        self._steps: Counter[int] = Counter()
        for host in crawl.hosts.scan():
            self._take_host(host)
        self.trapped: dict[str, Counter[str]] = {family: Counter() for family in self.traps.items()}
        self._trap_hosts = {family.partition("/")[0] for family in self.trapped}
        self._broken_links: defaultdict[str, list[list[str]]] = defaultdict(list)  # by the URL at which they end
        for link in broken_link_records(crawl):
            if len(sources := self._broken_links[link["ends_at"]]) < limits.INLINKS_PER_URL:
                sources.append([link["source"], link["anchor"]])
        for row in crawl.urls.scan():
            self._take_row(row)

    def percentile(self, share: float) -> float | None:
        """Of response times."""
        wanted, seen = share * self._steps.total(), 0
        for step in sorted(self._steps):
            seen += self._steps[step]
            if seen >= wanted:
                return math.exp(step / _STEPS_PER_E)
        return None

    def _take_host(self, host: HostRecord) -> None:
        host.robots, host.maps_waiting = [], []  # they may be large
        if host.suspect:
            self.suspects.add((host.suspect.at,), host)
        if is_crawled(host):
            self.hosts.add((host.health.requests, sum(host.counts.values())), host)
        elif links := host.counts.get(SKIPPED_STATES[SkipReason.SCOPE]):
            self.other_hosts.add((links,), host)
        for family in host.traps:
            self.traps.add((host.counts.get(SKIPPED_STATES[SkipReason.TRAP], 0),), family)

    def _take_row(self, row: UrlRow) -> None:
        status, host, linked = row.status, row.host, len(row.inlinks or ())
        self.statuses[status] += 1
        self.documents += row.document
        if status is Status.SKIPPED or status is Status.BLOCKED:
            kind = row.reason or status
            self.left_out[kind].add((linked, row.score), row)
            self.rules[kind].add((row.rule or "")[:200], kind)
        if status is not Status.SKIPPED or row.reason == SkipReason.DEPTH:
            self.depths[min(row.depth, DEEPEST)][status] += 1
        if status is not Status.SKIPPED:
            name, steps = f"{host}/", path_of(row.url).split("/", _FOLDER_LEVELS + 1)[1:-1]
            for groups, step in zip_longest(self.folders, steps):
                name += "" if step is None else f"{step[:200]}/"
                groups.add(name, status)
        if row.fetched_at is not None:
            self._take_request(row, row.fetched_at)
        if (sources := self._broken_links.get(row.url)) or (row.via is Via.SEED and is_broken(row)):
            self.broken.add((len(sources or ()), row.score), replace(row, inlinks=sources))
        if row.via is Via.JS and row.role is not Role.SCRIPT and row.role is not Role.ASSET:
            on_site = row.reason != SkipReason.SCOPE
            self.endpoints.add((on_site, row.role is Role.WRITE, row.role is not Role.GUESS, not row.document), row)
        if host in self._trap_hosts:
            families = [pattern.name for pattern in trap_patterns(row) if pattern.name in self.trapped]
            if families:
                self.trapped[families[0]][status] += 1

    def _take_request(self, row: UrlRow, moment: float) -> None:
        self.requested += 1
        self.timeline.add(moment, row.status)
        if row.digest is not None:
            self.types.add((row.content_type or "not given")[:100], row.status)
        if row.elapsed and row.http_status is not None:
            self.speeds[bisect_right(SPEEDS, row.elapsed)][row.status] += 1
            self._steps[round(math.log(row.elapsed) * _STEPS_PER_E)] += 1
            self.slow.add((row.elapsed,), row)
