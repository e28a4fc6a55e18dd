"""The console's lists that take a walk through the crawl. Each gives what its command gives."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from crawlproject.model import Change, Revision, UrlRow
from crawlproject.outputs.history import History
from crawlproject.outputs.listings.links import broken_link_records
from crawlproject.policy.urls import key_of
from crawlproject.store.browse import newest_revised
from crawlproject.store.crawls import Crawl

_SOURCES_SHOWN = 3


class ChangedPage(NamedTuple):
    url: str
    change: Change
    last: Revision  # its latest change


@dataclass(slots=True)
class BrokenTarget:
    row: UrlRow
    sources: dict[str, str] = field(default_factory=dict)  # the first pages that link to it, each with its anchor
    more_links: int = 0


def _changes(crawl: Crawl, since: float) -> Iterator[ChangedPage]:
    history = History(crawl)
    for row in newest_revised(crawl, since):
        if change := history.change(row, since):
            yield ChangedPage(row.url, change, next(each for each in reversed(row.log or ()) if each.change))


def find_changes(crawl: Crawl, since: float, kind: Change | None, skip: int, limit: int) -> list[ChangedPage]:
    """Newest first."""
    return list(islice((page for page in _changes(crawl, since) if kind in (None, page.change)), skip, skip + limit))


def count_changes(crawl: Crawl, since: float) -> Counter[str]:
    return Counter(page.change.value for page in _changes(crawl, since))


def find_broken(crawl: Crawl, most: int) -> list[BrokenTarget]:
    """The first URLs at which broken links end, in order of URL."""
    targets: dict[str, BrokenTarget] = {}
    for link in broken_link_records(crawl):
        end = link["ends_at"]
        if end not in targets and len(targets) < most and (row := crawl.urls.get(key_of(end))):
            targets[end] = BrokenTarget(row)
        target = targets.get(end)
        if target is None or link["source"] in target.sources:
            continue
        if len(target.sources) < _SOURCES_SHOWN:
            target.sources[link["source"]] = link["anchor"]
        else:
            target.more_links += 1
    return [targets[url] for url in sorted(targets)]
