"""What one process knows of the run that it works on, and whether it may send requests."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace

from crawlproject.config.table import Options
from crawlproject.crawldb.commit import Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.policy.schedule import ROBOTS_LIFETIME
from crawlproject.policy.seed_scope import SeedScope
from crawlproject.store.crawls import Crawl, RunRecord
from crawlproject.store.hosts import Selection
from crawlproject.store.passes import PASS_CUTOFF


@dataclass(slots=True)
class RunContext:
    config: CrawlConfig
    writer: Writer
    run: RunRecord

    def fork(self) -> RunContext:
        """A copy for another thread."""
        return RunContext(copy(self.config), self.writer, self.run)

    def adopt(self, run: RunRecord, seed_scope: SeedScope) -> None:
        """Take over what a fork has learned from the store."""
        self.run = run
        if seed_scope is not self.config.rules.seed_scope:
            self.config.rules = replace(self.config.rules, seed_scope=seed_scope)

    @property
    def options(self) -> Options:
        return self.config.options

    @property
    def crawl(self) -> Crawl:
        return self.writer.crawl

    @property
    def segment(self) -> str | None:
        return self.options.segment or self.run.segment

    def now(self) -> float:
        """Always after the run's start, whatever this machine's clock says, or a URL could be fetched twice in it."""
        return max(self.writer.crawl.store.now(), self.run.started + 0.001)

    def selection(self) -> Selection:
        options, started = self.options, self.run.started
        maps_cutoff = max(started, self.now() - options.interval) if options.watch else started
        return Selection(
            cutoff=PASS_CUTOFF if self.config.plugins.in_passes else self.now() if options.watch else started,
            maps_cutoff=maps_cutoff if options.reads_sitemaps else None,
            started=None if options.watch else started,
            segment=(self.segment or "none") if options.in_segments else None,
        )

    def robots_cutoff(self) -> float:
        """A robots.txt that was read before this has expired."""
        return max(self.now() - ROBOTS_LIFETIME, self.run.started if self.options.refresh else 0.0)


class RunStatus:
    def __init__(
        self,
        engine_is_closing: Callable[[], bool],
        has_lease: Callable[[], bool],
        stop_engine: Callable[[], None] = lambda: None,
    ) -> None:
        self.is_paused = False
        self.has_stale_output = False  # an index or an output could not be brought up to date
        self._stop_engine = stop_engine
        self._engine_is_closing = engine_is_closing
        self._has_lease = has_lease
        self._error: Exception | None = None

    @property
    def error(self) -> Exception | None:
        return self._error

    def fail(self, error: Exception) -> None:
        """End the run. The first error is the one reported."""
        self._error = self._error or error

    def stop(self) -> None:
        """End the run as Ctrl-C does. An engine that is still starting takes no notice, so repeat it."""
        if not self.is_closing:
            self._stop_engine()

    @property
    def is_closing(self) -> bool:
        return self._error is not None or self._engine_is_closing()

    @property
    def is_working(self) -> bool:
        return self._has_lease() and not self.is_paused and not self.is_closing
