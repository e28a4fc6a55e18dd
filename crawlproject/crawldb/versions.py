"""Stores responses as versions of their pages: compares each with the stored one, and keeps that for `history`."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from cachetools import TTLCache

from crawlproject.batching import batches
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.extract.jobs import parse_in_pool
from crawlproject.model import Capture, Link, Page, UrlRow, Versioning
from crawlproject.policy import changes
from crawlproject.store.crawls import Crawl
from crawlproject.store.pages import PageWrite, StoredPage, links_in, unpacked

_SAMPLE = 12  # documents of a host, which tell its furniture
_SAMPLE_SECONDS = 60.0
_HOSTS_KEPT = 16
_PRUNING_SECONDS = 600.0


class Arrival(NamedTuple):
    """A response that is to be stored."""

    row: UrlRow
    fetched_at: float
    capture: Capture
    page: Page | None
    links: Sequence[Link]


class Stored(NamedTuple):
    versioning: Versioning
    earlier_links: list[Link]  # those of the response that it replaced


class VersionKeeper:
    def __init__(self, crawl: Crawl, config: CrawlConfig) -> None:
        self._crawl = crawl
        self._config = config
        self._samples: TTLCache[str, dict[str, set[str]]] = TTLCache(_HOSTS_KEPT, _SAMPLE_SECONDS)
        self._pruned_at = -math.inf

    def store(self, arrivals: Sequence[Arrival]) -> dict[str, Stored]:
        """Gives, by key, what the rows must be told. Safe to repeat, since the stored page carries the verdict."""
        config, pages = self._config, self._crawl.pages
        known = [arrival.row.key for arrival in arrivals if arrival.row.fetched_at is not None]
        packed = {page.key: page for page in pages.get_packed(known)} if known else {}
        writes, results = [], {}
        for arrival in arrivals:
            row, replaced = arrival.row, packed.get(arrival.row.key)
            old = unpacked(replaced) if replaced else None
            versioning = self._versioning(arrival, old, arrivals)
            archives = old is not None and old.version != versioning.version and self._is_worth_keeping(arrival, old)
            notes = {"edition": versioning.edition, "version": versioning.version, **self._provenance}
            writes.append(
                PageWrite(
                    row.key, arrival.fetched_at, arrival.capture, arrival.page, arrival.links, notes, replaced, archives
                )
            )
            results[row.key] = Stored(versioning, links_in(replaced.links) if replaced else [])
        pages.write(writes, self._crawl.store.now())
        redacted = [one.row.key for one in arrivals if one.page and one.page.redacted_by and one.row.key in packed]
        pages.versions.delete_unseen(redacted, config.editors_hash)
        return results

    @property
    def _provenance(self) -> dict[str, str]:
        return {"extractor": self._config.extractor_hash, "editors": self._config.editors_hash}

    def _is_worth_keeping(self, arrival: Arrival, old: StoredPage) -> bool:
        was_document = any(revision.version == old.version for revision in arrival.row.log or ())
        return self._config.options.history > 0 and was_document

    def _versioning(self, arrival: Arrival, old: StoredPage | None, batch: Sequence[Arrival]) -> Versioning:
        row, page = arrival.row, arrival.page
        if old is None:
            step = int(row.digest is not None or row.log is not None)
            return Versioning(row.edition + step, row.page_version + step)
        if self._has_changed(arrival, old, batch):
            return Versioning(old.edition + 1, old.version + 1)
        if page is None or not page.readable:
            return Versioning(old.edition, old.version + bool(old.text))
        has_same_selectors = tuple(old.selectors or ()) == (page.selectors or ())
        is_same = changes.metadata_of(old.as_page(row.url)) == changes.metadata_of(page)
        if (old.extractor, old.editors) != tuple(self._provenance.values()) or old.fetched_at == arrival.fetched_at:
            is_same = is_same and _reads_alike(old, StoredPage.of(page, arrival.capture, arrival.fetched_at))
        return Versioning(old.edition, old.version + (not is_same), has_same_selectors)

    def _has_changed(self, arrival: Arrival, old: StoredPage, batch: Sequence[Arrival]) -> bool:
        row, page, capture = arrival.row, arrival.page, arrival.capture
        if (old.capture.body, old.dom) == (capture.body, page and page.dom) and old.capture.status == capture.status:
            return (old.fields is None) != (page is None)
        if page is None or not page.readable or not (page.text or old.text or "html" in page.content_type):
            return True
        is_shared = partial(self._is_shared, row, batch)
        if (old.extractor, old.editors) == tuple(self._provenance.values()):
            return changes.has_changed(old, page, is_shared)
        try:  # both are read alike, so that no upgrade, option or pipeline makes the page look changed
            before = parse_in_pool(self._config.parser, row, old.capture, old.dom)
            after = parse_in_pool(self._config.parser, row, capture, page.dom) if self._config.editors_hash else page
        except Exception:  # a user's parser may raise anything
            return True
        return changes.has_changed(before, after, is_shared)

    def _is_shared(self, row: UrlRow, batch: Sequence[Arrival], lines: Sequence[str]) -> bool:
        """Do most of the host's stored pages have one of these lines, or most of those that have just come?"""
        if row.host not in self._samples:
            keys = self._crawl.urls.sample_documents(row.host, _SAMPLE, ())
            self._samples[row.host] = {key: changes.lines_of(page) for key, page in self._crawl.pages.get_many(keys)}
        if changes.is_in_most(lines, [page for key, page in self._samples[row.host].items() if key != row.key]):
            return True
        others = [one.page for one in batch if one.page and one.row.host == row.host and one.row is not row]
        fresh = [changes.lines_of(page) for page in others[:_SAMPLE]]
        return 2 * len(fresh) >= len(self._samples[row.host]) - 1 and changes.is_in_most(lines, fresh)

    def prune(self, is_due: bool = False) -> None:
        """Delete the versions and the withdrawn pages that are older than `history`, now and then."""
        if not is_due and time.monotonic() - self._pruned_at < _PRUNING_SECONDS:
            return
        self._pruned_at, crawl = time.monotonic(), self._crawl
        start, horizon = crawl.entry().pruned_until, crawl.store.now() - self._config.options.history
        crawl.pages.versions.prune(horizon)
        for keys in batches(crawl.urls.withdrawn_between(start, horizon)):
            crawl.pages.delete(keys)
        crawl.note(pruned_until=max(start, horizon))


def _reads_alike(old: StoredPage, new: StoredPage) -> bool:
    """Would the two give one document?"""
    names = ("title", "text", "content", "markdown", "headings", "fields", "rows")
    return all(getattr(old, name) == getattr(new, name) for name in names)
