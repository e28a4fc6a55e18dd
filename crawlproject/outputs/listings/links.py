"""The link database, read from the outlinks that are stored with each response."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from crawlproject import limits
from crawlproject.batching import batches
from crawlproject.model import Failure, Link, Role, Status, UrlRow, Via
from crawlproject.outputs.listings.records import ERRORS
from crawlproject.policy.lifecycle import HELD
from crawlproject.policy.suspects.verdict import DECLARED
from crawlproject.policy.urls import host_of, key_of, without_fragment
from crawlproject.store.crawls import Crawl
from crawlproject.store.sitemaps import SitemapEntries, entry_hash

_SOURCES = [status for status in Status if status not in (Status.SKIPPED, Status.BLOCKED)]
_UNSURE = (Role.GUESS, Role.WRITE, Role.TEMPLATE)  # nothing is seen to GET these, so a 404 breaks nothing
_TOO_MANY_REQUESTS = 429


def link_records(crawl: Crawl) -> Iterator[dict[str, Any]]:
    return (_record(source.url, link) for source, links in _outlinks(crawl) for link in links)


def broken_link_records(crawl: Crawl) -> Iterator[dict[str, Any]]:
    """A row keeps only its first few inlinks, and keeps them once they are edited away, so all outlinks are read."""
    broken = {hash(row.url) for row in crawl.urls.scan(statuses=ERRORS) if is_broken(row)}
    if not broken:
        return
    _add_redirects(crawl, broken)
    for batch in batches(_links_to(crawl, broken), 500):
        ends = _ends_of(crawl, {link.url for _, link in batch})
        for source, link in batch:
            if (end := ends.get(link.url) or ends.get(without_fragment(link.url))) and is_broken(end):
                fate = {"status": end.status, "http_status": end.http_status, "error": end.rule, "ends_at": end.url}
                yield _record(source, link) | fate


def _record(source: str, link: Link) -> dict[str, Any]:
    return {"source": source, "target": link.url, "anchor": link.anchor, "via": link.via}


def _outlinks(crawl: Crawl) -> Iterator[tuple[UrlRow, list[Link]]]:
    for batch in batches(crawl.urls.scan(statuses=_SOURCES, stored=True), 100):
        rows = {row.key: row for row in batch}
        yield from ((rows[key], links) for key, links in crawl.pages.links_of(rows))


def is_broken(row: UrlRow) -> bool:
    """A response that only we cannot use, such as one too large, is not the link's fault. Nor is a rate limit."""
    if row.status is Status.GONE or row.reason in (HELD, Failure.REFUSED, *DECLARED):
        return row.status is Status.GONE
    answered = row.http_status is not None and (200 <= row.http_status < 300 or row.http_status == _TOO_MANY_REQUESTS)
    return row.status in ERRORS and not answered


def _add_redirects(crawl: Crawl, broken: set[int]) -> None:
    hops = [(hash(row.url), hash(row.redirect_to)) for row in crawl.urls.scan(statuses=[Status.REDIRECTED])]
    while found := {source for source, target in hops if target in broken and source not in broken}:
        broken |= found


def _links_to(crawl: Crawl, broken: set[int]) -> Iterator[tuple[str, Link]]:
    for source, links in _outlinks(crawl):
        for link in links:
            # A redirect is reported at the link that leads into it, unless it is a seed and has none.
            told = link.role not in _UNSURE and (link.via is not Via.REDIRECT or source.via is Via.SEED)
            if told and (hash(link.url) in broken or ("#" in link.url and hash(without_fragment(link.url)) in broken)):
                yield source.url, link
    yield from _sitemap_entries(crawl, broken)


def _sitemap_entries(crawl: Crawl, broken: set[int]) -> Iterator[tuple[str, Link]]:
    record_of, run = cache(crawl.hosts.get), crawl.entry().run
    rows = [row for row in crawl.urls.scan(statuses=[*ERRORS, Status.REDIRECTED]) if hash(row.url) in broken]
    urls = {entry_hash(row.url): row.url for row in rows}
    for part in SitemapEntries(crawl.collection("sitemaps")).scan():
        host = record_of(host_of(part.url))
        if not (run and host and part.read_at < run.started <= (host.maps_read or 0.0)):  # or the last run lacked it
            yield from ((part.url, Link(urls[one], via=Via.SITEMAP)) for one in sorted(urls.keys() & part.entries))


def _ends_of(crawl: Crawl, urls: set[str]) -> dict[str, UrlRow]:
    """For each URL, the row at which its redirects end."""
    ends = _rows_of(crawl, urls | set(map(without_fragment, urls)))
    for _ in range(2 * limits.REDIRECT_HOPS):
        onward = {url: row.redirect_to or "" for url, row in ends.items() if row.status is Status.REDIRECTED}
        if not (targets := _rows_of(crawl, onward.values())):
            break
        ends |= {url: targets[target] for url, target in onward.items() if target in targets}
    return ends


def _rows_of(crawl: Crawl, urls: Iterable[str]) -> dict[str, UrlRow]:
    return {row.url: row for row in crawl.urls.get_many(set(map(key_of, urls)))}
