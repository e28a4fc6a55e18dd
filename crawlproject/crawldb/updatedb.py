"""Nutch's updatedb, a batch at a time: stores responses and links, and only then marks their URLs done."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from crawlproject import limits
from crawlproject.crawldb.commit import LAST, UnitOfWork, Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.dedup import deduplicate, deduplicate_rest, rival_originals
from crawlproject.crawldb.learning import Learning
from crawlproject.crawldb.linkdb import Credit, LinkMemory, LinkUpdate
from crawlproject.crawldb.orphans import OrphanSweeper
from crawlproject.crawldb.redirects import follow_forwarded_seeds, may_follow
from crawlproject.crawldb.site_template import TemplateLearner
from crawlproject.crawldb.versions import Arrival, VersionKeeper
from crawlproject.model import Link, Outcome, Rejection, Status, UrlRow, Versioning
from crawlproject.policy.lifecycle import apply_outcome
from crawlproject.policy.score import new_link_scores
from crawlproject.store.sitemaps import SitemapEntries

_CENSUS_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class LinkBatch:
    """The entries of a sitemap, which has no row of its own; or some of a `page`'s links, sent ahead of its outcome."""

    sitemap: str
    links: Sequence[Link]
    page: UrlRow | None = None
    scores: Sequence[float] | None = None
    part: int | None = None  # its number, if it is all or part of a sitemap that was read


@dataclass(slots=True)
class Committed:
    woken: set[str] = field(default_factory=set)  # hosts that gained due URLs
    lessons: dict[str, dict[str, Rejection]] = field(default_factory=dict)  # all of each host's, where they changed

    def merge(self, later: Committed) -> None:
        self.woken |= later.woken
        self.lessons |= later.lessons


@dataclass(slots=True)
class _Progress:
    """What lasts from one attempt at a commit to the next."""

    known: dict[str, list[Link]] = field(default_factory=dict)  # by stored row: the links of its previous response
    versionings: dict[str, Versioning] = field(default_factory=dict)  # by row whose response has been stored
    credits: dict[str, Credit | None] = field(default_factory=dict)  # by row: taken out of the memory for it
    attempt: UnitOfWork | None = None  # the last one that got as far as its links


class Updater:
    def __init__(self, writer: Writer, config: CrawlConfig) -> None:
        self._writer = writer
        self._crawl = writer.crawl
        self._config = config
        self._memory = LinkMemory(complete=writer.entry.counts.keys() <= {Status.UNFETCHED.value})
        self._learning = Learning(writer, config)
        self._orphans = OrphanSweeper(writer, config)
        self._sitemaps = SitemapEntries(writer.crawl.collection("sitemaps"))
        self._versions = VersionKeeper(writer.crawl, config)
        self._templates = TemplateLearner(writer)
        self._progress = _Progress()
        self._alone, self._counted = True, -_CENSUS_SECONDS

    def commit(
        self, outcomes: Sequence[Outcome], link_batches: Sequence[LinkBatch], segment: str | None, cutoff: float
    ) -> Committed:
        """Store a batch of outcomes and links. After a failure, call it again with the same arguments."""
        units = self._writer.commit(partial(self._update, outcomes, link_batches, segment), cutoff)
        rows = units[-1].rows
        self._memory.learn(rows.values())
        for link_batch in link_batches:
            if link_batch.part is not None:
                urls = (self._config.final_form(link.url) for link in link_batch.links)
                self._sitemaps.write(link_batch.sitemap, link_batch.part, urls, self._crawl.store.now())
        # Only now, or a crash could leave a document with no text. What has been one is kept for `history`.
        gone = [outcome.row.key for outcome in outcomes if outcome.status is Status.GONE and outcome.row.fetched_at]
        gone = [key for key in gone if key in rows and rows[key].status is Status.GONE]
        self._crawl.pages.delete([key for key in gone if not (rows[key].log and self._config.options.history)])
        requested = {outcome.row.key for outcome in outcomes if outcome.requested}
        done = {row.key: row for unit in units for row in unit.written if row.key in requested}
        if done and segment:
            self._crawl.segments.add(
                segment, Counter(row.status.value for row in done.values()), self._crawl.store.now()
            )
        deduplicate_rest(self._writer, units)
        self._settle_rivals({row.digest or "" for row in done.values() if row.comparable and row.document})
        lessons = self._learning.conclude(units, cutoff)
        self._memory.write_credits(self._crawl.urls)
        self._progress = _Progress()
        woken = {name for unit in units for name, change in unit.hosts.items() if change.due <= cutoff}
        return Committed(woken, lessons)

    def finish(self, is_last: bool = False) -> None:
        """Do what waits for a quiet moment: credits, files that pages have dropped, sites' templates and pruning."""
        self._memory.write_credits(self._crawl.urls, now=True)
        self._memory.learn(self._orphans.sweep())
        self._templates.learn()
        self._versions.prune(is_last)

    def _update(
        self, outcomes: Sequence[Outcome], link_batches: Sequence[LinkBatch], segment: str | None, unit: UnitOfWork
    ) -> None:
        unit.load(outcome.row.key for outcome in outcomes)
        turns = [(row, outcome) for outcome in outcomes if (row := unit.rows.get(outcome.row.key))]
        current = [(row, outcome) for row, outcome in turns if self._is_current(row, outcome, unit)]
        self._store_responses([(row, outcome) for row, outcome in current if row.key not in self._progress.known])
        for row, _ in current:
            unit.stages[row.key] = LAST
            self._add_credit(row)
        follow_forwarded_seeds(unit, self._config, current)
        earlier, self._progress.attempt = self._progress.attempt, unit
        self._memory.complete &= earlier is None
        links = LinkUpdate(unit, self._config, self._memory, uncredited=earlier.unwritten_keys() if earlier else None)
        rates = self._crawl.hosts.change_rates({row.host for row, _ in current if row.digest})
        for row, outcome in current:
            versioning = self._progress.versionings.get(row.key)
            apply_outcome(row, outcome, self._config.timing, rates.get(row.host, ()), versioning)
            self._config.apply_purpose(row)
            row.segment = segment if outcome.requested else row.segment
            known = self._progress.known[row.key]
            is_ours = row.redirect_to and not row.pass_number  # in a pass, Scrapy's middleware limits redirects
            if outcome.links and (not is_ours or may_follow(row, unit, self._writer.run_started)):
                ahead = outcome.links_ahead if row.depth == outcome.row.depth else 0
                scores = new_link_scores(self._config.plugins.scoring, row, outcome.links, known)
                links.offer(row, outcome.links[ahead:], scores[ahead:])
            if known:
                is_redacted = bool(outcome.page and outcome.page.redacted_by)
                links.revise_inlinks(row, known, outcome.links, is_redacted)
        for link_batch in link_batches:
            links.offer(link_batch.page or UrlRow("", link_batch.sitemap), link_batch.links, link_batch.scores)
        links.settle()
        pages = {row.key: outcome.page for row, outcome in current if outcome.page and outcome.capture}
        deduplicate(unit, [*(row for row, _ in turns), *links.refiltered], pages)
        self._learning.watch(unit, current, links.found)

    def _is_current(self, row: UrlRow, outcome: Outcome, unit: UnitOfWork) -> bool:
        """Is the outcome still to be applied? Not if the row has had a turn since, in an attempt or a new owner."""
        if row.forgotten:
            return False
        if self._learning.is_readmitted(row, outcome):
            unit.hosts[row.host].due = 0.0
            return False
        return (row.fetched_at, row.failures) == (outcome.row.fetched_at, outcome.row.failures)

    def _add_credit(self, row: UrlRow) -> None:
        """Add the score and inlinks that have accumulated for a row, since it is being written anyway."""
        credits = self._progress.credits
        if row.key not in credits:
            credits[row.key] = self._memory.credits.pop(row.url, None) if row.request is None else None
        if credit := credits[row.key]:
            row.score += credit.score
            row.inlinks = [*(row.inlinks or ()), *credit.inlinks][: limits.INLINKS_PER_URL] or None

    def _store_responses(self, turns: list[tuple[UrlRow, Outcome]]) -> None:
        if self._config.rewrites_urls:  # so that the stored links name rows
            for _, outcome in turns:
                outcome.links = [link._replace(url=self._config.final_form(link.url)) for link in outcome.links]
        gone = [row.key for row, outcome in turns if outcome.status is Status.GONE and row.digest]
        known = dict(self._crawl.pages.links_of(gone)) if gone else {}
        arrivals = [Arrival(row, one.at, one.capture, one.page, one.links) for row, one in turns if one.capture]
        for key, stored in self._versions.store(arrivals).items():
            self._progress.versionings[key], known[key] = stored
        for row, outcome in turns:
            if row.key in known:
                self._orphans.note_links(row, known[row.key], outcome.links)
            if outcome.page and (outcome.page.doubtful_lines or row.digest):
                self._templates.note_page(row.host)
        self._progress.known |= {row.key: known.get(row.key, []) for row, _ in turns}

    def _settle_rivals(self, digests: set[str]) -> None:
        """Elect one original where two workers stored the same content. At least one of them sees both."""
        if digests and time.monotonic() - self._counted >= _CENSUS_SECONDS:
            self._alone, self._counted = len(self._crawl.workers.census()[0]) < 2, time.monotonic()
        if digests and not self._alone and (keys := rival_originals(self._crawl, digests)):
            self._writer.commit(lambda unit: deduplicate(unit, filter(None, map(unit.get, keys))))
