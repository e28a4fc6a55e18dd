"""Takes in the rows of another crawler's database. Their hosts join the crawl's scope."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from crawlproject import limits
from crawlproject.batching import batches
from crawlproject.crawldb.commit import UnitOfWork, Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.refilter import refilter
from crawlproject.model import Status, UrlRow
from crawlproject.policy.addresses import is_private
from crawlproject.policy.lifecycle import apply_verdict
from crawlproject.policy.urls import hostname_of, key_of, site_of

_HISTORY = ("status", "reason", "rule", "due", "interval", "fetched_at", "http_status", "content_type", "elapsed",
            "redirect_to")  # fmt: skip


class Import:
    """Safe to repeat: a URL that this crawl has a history of keeps it."""

    def __init__(self, writer: Writer, config: CrawlConfig) -> None:
        self._writer = writer
        self._config = config
        self._claimed: set[str] = set()  # by the last batch; a dump is sorted, so the next is apt to repeat them
        self._has_public_site = False
        self.read = 0
        self.new = 0
        #: A public page can link to a private address. Those that were never fetched stay out of the scope.
        self.private_sites: set[str] = set()
        self._fetched_private_sites: set[str] = set()

    def run(self, rows: Iterable[UrlRow]) -> Iterator[None]:
        """Yields after each batch."""
        for batch in batches(rows):
            for row in batch:
                row.url = self._config.final_form(row.url)
                row.key = key_of(row.url)
            self._claim({site_of(row.url) for row in batch if self._is_trusted(row)})
            units = self._writer.commit(partial(self._take, batch))
            self.read += len(batch)
            self.new += sum(row.key not in unit.before for unit in units for row in unit.written)
            yield
        self.private_sites -= self._fetched_private_sites
        if self.private_sites and not self._has_public_site:
            self._claim(self.private_sites)
            self.private_sites = set()
        if self._fetched_private_sites or not self._has_public_site:
            refilter(self._writer, self._config, only_skipped=True)  # some rows may have come before their claim

    def _is_trusted(self, row: UrlRow) -> bool:
        if not is_private(hostname_of(row.url)):
            self._has_public_site = True
            return True
        (self.private_sites if row.fetched_at is None else self._fetched_private_sites).add(site_of(row.url))
        return row.fetched_at is not None

    def _claim(self, sites: set[str]) -> None:
        if roots := {f"{site}/" for site in sites - self._claimed}:
            self._config.add_roots(self._writer.crawl, roots)
        self._claimed = sites

    def _take(self, batch: list[UrlRow], unit: UnitOfWork) -> None:
        unit.load(row.key for row in batch)
        for given in batch:
            row = unit.rows.get(given.key)
            if row is None:
                # A longer URL is rejected by this much of it, as in LinkUpdate.
                row = replace(given, url=given.url[: limits.URL_LENGTH + 1])
                unit.add(row)
            elif given.fetched_at is not None and row.fetched_at is None and row.reserved is None:
                for name in _HISTORY:
                    setattr(row, name, getattr(given, name))
            elif row.status is not Status.SKIPPED or row.reason != "scope":
                continue
            apply_verdict(row, self._config.rules.judge(row))
