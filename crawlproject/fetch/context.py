"""What one process knows of the run that it works on."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass

from crawlproject.config.table import Options
from crawlproject.crawldb.commit import Writer
from crawlproject.crawldb.policies import Policies
from crawlproject.policy.schedule import ROBOTS_LIFETIME
from crawlproject.policy.scope import Rules
from crawlproject.store.crawls import Crawl, RunRecord
from crawlproject.store.hosts import Selection
from crawlproject.store.passes import PASS_CUTOFF


@dataclass(slots=True)
class RunContext:
    policies: Policies
    writer: Writer
    run: RunRecord

    def fork(self) -> RunContext:
        """A copy for another thread."""
        return RunContext(copy(self.policies), self.writer, self.run)

    def adopt(self, run: RunRecord, rules: Rules) -> None:
        """Take over what a fork has learned from the store."""
        self.run = run
        self.policies.rules = rules

    @property
    def options(self) -> Options:
        return self.policies.options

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
            cutoff=PASS_CUTOFF if self.policies.plugins.in_passes else self.now() if options.watch else started,
            maps_cutoff=maps_cutoff if options.reads_sitemaps else None,
            started=None if options.watch else started,
            segment=(self.segment or "none") if options.in_segments else None,
        )

    def robots_cutoff(self) -> float:
        """A robots.txt that was read before this has expired."""
        return max(self.now() - ROBOTS_LIFETIME, self.run.started if self.options.refresh else 0.0)
