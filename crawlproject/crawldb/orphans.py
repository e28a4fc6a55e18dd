"""Skips the scripts, styles and images that no page names any more, as after a deployment that renames them."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from functools import partial

from crawlproject.batching import batches
from crawlproject.crawldb.commit import UnitOfWork, Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.model import Link, Role, Status, UrlRow, Via
from crawlproject.policy.lifecycle import apply_verdict
from crawlproject.policy.urls import key_of

LOADED = (Role.SCRIPT, Role.ASSET)
_SOURCES = [status for status in Status if status not in (Status.UNFETCHED, Status.SKIPPED, Status.GONE)]
_MOST_CANDIDATES = 50_000
_SEARCH_SECONDS = 10.0
_SEARCH_COST = 20  # under `watch`, search again only after this many times as long as it took


class OrphanSweeper:
    """A page that answers 304 names nothing anew, so only its stored links can tell that a file is still in use."""

    def __init__(self, writer: Writer, config: CrawlConfig) -> None:
        self._writer = writer
        self._crawl = writer.crawl
        self._config = config
        self._dropped: set[str] = set()  # keys
        self._hosts: set[str] = set()  # of the pages that dropped them
        self._next_search = 0.0

    def note_links(self, page: UrlRow, before: Iterable[Link], after: Iterable[Link]) -> None:
        loaded = {link.url for link in before if link.role in LOADED}
        if loaded and len(self._dropped) < _MOST_CANDIDATES and (dropped := loaded - {link.url for link in after}):
            self._dropped.update(map(key_of, dropped))
            self._hosts.add(page.host)

    def sweep(self) -> list[UrlRow]:
        """Gives the rows that it has skipped. If the search takes too long, they all stay."""
        if not self._dropped or (began := time.monotonic()) < self._next_search:
            return []
        candidates = self._with_what_they_load(self._dropped)
        unnamed = set(candidates)
        for keys in self._named_by_others(candidates) if unnamed else ():
            while keys := keys & unnamed:
                unnamed -= keys
                keys = {key for named in keys for key in candidates[named]}
            if time.monotonic() - began > _SEARCH_SECONDS:
                unnamed.clear()
            if not unnamed:
                break
        units = [unit for keys in batches(unnamed) for unit in self._writer.commit(partial(self._skip, keys))]
        self._dropped, self._hosts = set(), set()
        self._next_search = began + _SEARCH_COST * (time.monotonic() - began) * self._config.options.watch
        return [row for unit in units for row in unit.written]

    def _with_what_they_load(self, keys: set[str]) -> dict[str, set[str]]:
        """Those that are being revisited, and the files that these load in turn. Each with the keys that it names."""
        found: dict[str, set[str]] = {}
        while keys:
            rows = [row for row in self._crawl.urls.get_many(keys) if _is_revisited_file(row)]
            found |= {row.key: set() for row in rows}
            for key, links in self._crawl.pages.links_of(row.key for row in rows):
                found[key] = {key_of(link.url) for link in links if link.role in LOADED}
            keys = {key for row in rows for key in found[row.key]} - found.keys()
        return found

    def _named_by_others(self, candidates: dict[str, set[str]]) -> Iterator[set[str]]:
        for host in self._hosts | {key.partition(" ")[0] for key in candidates}:
            rows = self._crawl.urls.scan(statuses=_SOURCES, host=host, stored=True)
            for keys in batches((row.key for row in rows if row.key not in candidates), 100):
                urls = {link.url for _, links in self._crawl.pages.links_of(keys) for link in links}
                yield set(map(key_of, urls))

    def _skip(self, keys: list[str], unit: UnitOfWork) -> None:
        unit.load(keys)
        for row in unit.rows.values():
            row.orphaned = True
            apply_verdict(row, self._config.rules.judge(row))


def _is_revisited_file(row: UrlRow) -> bool:
    is_file = row.role in LOADED and row.via is not Via.SEED and not row.readable and row.request is None
    return is_file and row.status not in (Status.SKIPPED, Status.UNFETCHED)
