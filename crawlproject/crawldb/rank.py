"""Nutch's webgraph, linkrank and scoreupdater in one step: scores every URL by the stored links."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crawlproject.batching import batches
from crawlproject.model import Role, Status, UrlRow
from crawlproject.policy.pagerank import Edges, pagerank
from crawlproject.store.crawls import Crawl

_RANKED = [status for status in Status if status is not Status.SKIPPED]
_SOURCES = [status for status in _RANKED if status not in (Status.BLOCKED, Status.GONE)]
_PAGES_AT_ONCE = 200


class Ranked(NamedTuple):
    urls: int
    links: int


class _Numbering:
    """Numbers URLs by the order of their hashes, which takes eight bytes for each."""

    def __init__(self, urls: Iterable[str]) -> None:
        self._hashes = np.unique(np.fromiter(map(hash, urls), np.int64))

    def __len__(self) -> int:
        return len(self._hashes)

    def numbers(self, urls: Iterable[str]) -> NDArray[np.int32]:
        """-1 for a URL that it does not know."""
        hashes = np.fromiter(map(hash, urls), np.int64)
        places = np.searchsorted(self._hashes, hashes).clip(max=len(self) - 1)
        return np.where(self._hashes[places] == hashes, places, -1).astype(np.int32)


def rank(crawl: Crawl, count_pages: Callable[[int], None]) -> Ranked:
    """Replace the scores of the URLs that are not skipped. It is safe to repeat, and beside a run."""
    numbering = _Numbering(row.url for row in _pages(crawl))
    if not numbering:
        return Ranked(0, 0)
    pieces = []
    for rows in batches(crawl.urls.scan(statuses=_SOURCES, stored=True), _PAGES_AT_ONCE):
        pieces.append(_edges(numbering, _targets(crawl, rows)))
        count_pages(len(rows))
    ranks = pagerank(len(numbering), pieces)
    for rows in batches(_pages(crawl)):
        numbers = numbering.numbers(row.url for row in rows)
        known = [(row, number) for row, number in zip(rows, numbers, strict=True) if number >= 0]
        if known:  # as a difference, so that what a run adds meanwhile is kept
            crawl.urls.credit({row.key: (float(ranks[number]) - row.score, []) for row, number in known})
    crawl.note(ranked_at=crawl.store.now())
    return Ranked(len(numbering), sum(len(piece.targets) for piece in pieces))


def _pages(crawl: Crawl) -> Iterator[UrlRow]:
    """Scripts and assets keep their scores, by which they are fetched soon after their page."""
    return (row for row in crawl.urls.scan(statuses=_RANKED) if row.role not in (Role.SCRIPT, Role.ASSET))


def _targets(crawl: Crawl, rows: list[UrlRow]) -> Iterator[tuple[str, list[str]]]:
    """Each row's URL with the pages that it links to. A duplicate or a redirect gives all to the URL it stands for."""
    linking = {}
    for row in rows:
        if successor := row.duplicate_of or row.redirect_to:
            yield row.url, [successor]
        else:
            linking[row.key] = row.url
    for key, links in crawl.pages.links_of(linking):
        yield linking[key], [link.url for link in links if link.role is Role.PAGE]


def _edges(numbering: _Numbering, pages: Iterable[tuple[str, list[str]]]) -> Edges:
    sources, targets = [], []
    for url, linked in pages:
        numbers = numbering.numbers([url, *linked])
        source = numbers[0]
        others = np.unique(numbers[(numbers >= 0) & (numbers != source)])
        if source >= 0 and len(others):
            sources.append(source)
            targets.append(others)
    degrees = np.fromiter(map(len, targets), np.int32)
    return Edges(np.array(sources, np.int32), degrees, np.concatenate([np.empty(0, np.int32), *targets]))
