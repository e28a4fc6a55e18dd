"""Finds, among the stored links, the URLs that came after the caps on rows for other sites and for assets."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from crawlproject.batching import batches
from crawlproject.crawldb.linkdb import depth_of, new_row
from crawlproject.model import Link, UrlRow
from crawlproject.policy.urls import key_of
from crawlproject.store.crawls import Crawl

_PAGES_AT_ONCE = 200


def rowless_links(crawl: Crawl, is_wanted: Callable[[Link], bool]) -> Iterator[list[UrlRow]]:
    """For each batch of stored pages, a row for each wanted link that has none. A URL may come more than once."""
    for batch in batches(crawl.urls.scan(stored=True), _PAGES_AT_ONCE):
        sources, rows = {row.key: row for row in batch}, []
        for key, links in crawl.pages.links_of(sources):
            source = sources[key]
            for link in filter(is_wanted, links):
                row = new_row(key_of(link.url, link.variant), link, source.url, depth_of(link, source), 0.0)
                row.from_private = source.private
                rows.append(row)
        stored = {row.key for row in crawl.urls.get_many({row.key for row in rows})}
        yield [row for row in rows if row.key not in stored]
