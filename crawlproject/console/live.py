"""A crawl as it is at this moment. What grows with the crawl is read in the background."""

from __future__ import annotations

import math
from collections import Counter
from functools import cached_property

from crawlproject.config.sources import last_options
from crawlproject.console.backend import Backend
from crawlproject.crawldb.steering import steered
from crawlproject.model import Status
from crawlproject.outputs.listings.records import by_status, count_errors
from crawlproject.report.charts import Column
from crawlproject.store.activity import INTERVAL_SECONDS, KEPT_SECONDS, Activity, RequestError
from crawlproject.store.crawls import Crawl
from crawlproject.store.passes import PASS_CUTOFF
from crawlproject.store.steering import read_steering
from crawlproject.times import moment

_RATE_SECONDS = 10
_COLUMNS = 60
_WIDTHS = (2, 4, 10, 20, 30)  # seconds in a column; all are multiples of the stored interval


class Snapshot:
    def __init__(self, crawl: Crawl, backend: Backend) -> None:
        self._crawl = crawl
        self._backend = backend
        self._activity = Activity(crawl)
        self.name = crawl.name
        self.now = crawl.store.now()
        self.entry = crawl.entry()
        self.workers = crawl.workers.running()
        self.steering = read_steering(crawl)
        self.options = steered(last_options(self.entry.options), self.steering)
        self.counts = by_status(self.entry.counts)
        self.started = self.entry.run.started if self.entry.run else None
        self.state = self.steering.state.value if self.workers else "idle"

    @cached_property
    def tally(self) -> Counter[str]:
        """The URLs that the current or last run has requested, by status."""
        segments = self._crawl.segments.scan(self.entry.run.id) if self.entry.run else ()
        return sum((Counter(segment.tally) - Counter(segment.earlier) for segment in segments), Counter())

    @property
    def errors(self) -> int:
        return count_errors(self.tally)

    @property
    def stage(self) -> tuple[float | None, bool]:
        """A part of a background query's key, so that no result outlives the start or the end of a run."""
        return self.started, bool(self.workers)

    @property
    def cutoff(self) -> float:
        """What is due by then waits for this run, or else for the next."""
        if self.entry.spider:
            return PASS_CUTOFF
        return self.started if self.started and self.workers and not self.options.watch else self.now

    @cached_property
    def due_again(self) -> int | None:
        """URLs that have had a turn, and wait for another. None while they are being counted."""
        crawl, cutoff = self._crawl, self.cutoff

        def count() -> int:
            return crawl.urls.count_due(crawl.hosts.names_fetched_from(cutoff), cutoff)

        return self._backend.slowly(crawl, ("due again", self.stage), count)

    @property
    def waiting(self) -> int | None:
        return None if self.due_again is None else self.counts[Status.UNFETCHED] + self.due_again

    @property
    def own_delays(self) -> dict[str, float]:
        return {name: host.delay for name, host in self.options.hosts.items() if host.delay is not None}

    @cached_property
    def next_due(self) -> float | None:
        return self._crawl.hosts.earliest_due()

    @cached_property
    def rate(self) -> float:
        """URLs a second. The newest interval is left out, since workers are still adding to it."""
        if not self.workers or self.started is None:
            return 0.0
        end = (self.now // INTERVAL_SECONDS - 1) * INTERVAL_SECONDS
        start = max(end - _RATE_SECONDS, self.started)
        requests = sum(interval.counts.total() for interval in self._activity.since(start) if interval.start < end)
        return requests / max(end - start, 1)

    def latest_errors(self) -> list[RequestError]:
        return self._activity.latest_errors(self.started or 0.0)

    def chart(self) -> tuple[list[Column], int]:
        """The end of the run's requests, and the seconds in a column."""
        if not (intervals := self._activity.since(self.started or 0.0)):
            return [], 0
        end = self.now if self.workers else intervals[-1].start
        first = max(intervals[0].start, end - KEPT_SECONDS)
        width = next((width for width in _WIDTHS if width * (_COLUMNS - 1) >= end - first), _WIDTHS[-1])
        offset = max(math.floor(first / width), math.floor(end / width) - _COLUMNS + 1)
        counts: list[Counter[str]] = [Counter() for _ in range(_COLUMNS)]
        for interval in intervals:
            if 0 <= (index := interval.start // width - offset) < _COLUMNS:
                counts[index].update(interval.counts)
        times = [moment((offset + index) * width, "%H:%M:%S") for index in range(_COLUMNS)]
        return [Column(counts[n], times[n], times[n] if n % 15 == 0 else "") for n in range(_COLUMNS)], width
