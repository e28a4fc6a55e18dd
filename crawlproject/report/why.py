"""Finds out what became of one URL, by its key and those of the pages that led to it."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from crawlproject import limits
from crawlproject.config.sources import last_options
from crawlproject.config.table import Options
from crawlproject.crawldb.stored_robots import StoredRobots
from crawlproject.errors import UsageError
from crawlproject.model import HostRecord, Status, UrlRow
from crawlproject.policy.lifecycle import apply_verdict
from crawlproject.policy.urls import authority_of, host_of, key_of, normalize, without_fragment
from crawlproject.store.crawls import Crawl, Entry

if TYPE_CHECKING:
    from crawlproject.crawldb.crawl_config import CrawlConfig

LONGEST_PATH = 100  # links followed back; each costs one read
_SEARCH_SECONDS = 30.0
_WRAPPING = " \t\r\n\"'<>“”‘’"


@dataclass(slots=True)
class Account:
    asked: str
    row: UrlRow  # if the URL is not known: as the rules would leave it, were a seed to link to it
    known: bool
    options: Options
    host: HostRecord
    entry: Entry
    path: list[UrlRow] = field(default_factory=list)  # ends with `row`, and starts with a seed if the way is on record
    target: UrlRow | None = None  # where its redirects end
    errand: bool = False  # it is a robots.txt or a sitemap
    is_searched: bool = True  # no stored link that might name it was left unread
    robots_read: bool = False
    robots_rule: str | None = None


def look_into(crawl: Crawl, typed: str, make_config: Callable[[], CrawlConfig]) -> Account:
    """The config takes in all the seeds, so it is made only for a URL that has no row."""
    config, spellings = cache(make_config), _spellings(typed)
    row = _first_known(crawl, spellings)
    if row is None:
        spellings = [config().final_form(url) for url in spellings]
        row = _first_known(crawl, [*spellings, *(twin for url in spellings for twin in _twins(url))])
    entry, is_searched = crawl.entry(), True
    if row is None and entry.capped:
        row, is_searched = _among_links(crawl, config(), spellings)
    url = row.url if row else spellings[0]
    host = crawl.hosts.get(host_of(url)) or HostRecord(host_of(url))
    options = last_options(entry.options)
    robots = StoredRobots(crawl, options.agent)
    if row is None:
        url = next((each for each in spellings if robots.has(each)), url)
    asked = url if url in spellings else spellings[0]
    account = Account(asked, row or _imagine(crawl, config(), host, url), row is not None, options, host, entry)
    account.robots_read, account.robots_rule = robots.has(url), robots.rule_against(url)
    account.is_searched = is_searched
    account.errand = row is None and robots.is_robots_or_sitemap(url)
    if row is not None:
        account.path = _follow(crawl, row, lambda row: row.referrer, LONGEST_PATH)[::-1]
        end = _follow(crawl, row, _redirect, limits.REDIRECT_HOPS)[-1]
        account.target = None if end is row else end
    elif account.row.status is Status.UNFETCHED and account.robots_rule:
        account.row.status, account.row.rule = Status.BLOCKED, account.robots_rule
    return account


def _spellings(typed: str) -> list[str]:
    text = typed.strip(_WRAPPING)
    if re.match(r"https?:", text, re.I):
        written = [typed, text]  # a URL may end in a quote of its own
    elif "://" in text or re.match(r"/(?!/)|\.|(mailto|tel|javascript|data):", text):
        written = []
    else:
        written = [f"{scheme}://{text.lstrip('/')}" for scheme in ("https", "http")]
    if not (urls := [url for each in written if (url := normalize(each))]):
        raise UsageError(f'"{text[:200]}" is not an http or https URL. Give the whole of it: https://example.com/page')
    return list(dict.fromkeys(urls))


def _twins(url: str) -> Iterator[str]:
    """Other URLs that people take for the same page, the likeliest first."""
    scheme, authority = url.partition(":")[0], authority_of(url)
    path, mark, query = without_fragment(url)[len(f"{scheme}://{authority}") :].partition("?")
    for end in (path, path[:-1] if path.endswith("/") else f"{path}/"):
        for name in (authority, authority[4:] if authority.startswith("www.") else f"www.{authority}"):
            for start in (scheme, "http" if scheme == "https" else "https"):
                if twin := normalize(f"{start}://{name}{end}{mark}{query}"):
                    yield twin


def _first_known(crawl: Crawl, urls: list[str]) -> UrlRow | None:
    rows = {row.key: row for row in crawl.urls.get_many(set(map(key_of, urls)))}
    return next((rows[key] for key in map(key_of, urls) if key in rows), None)


def _among_links(crawl: Crawl, config: CrawlConfig, urls: list[str]) -> tuple[UrlRow | None, bool]:
    """The row that the URL would have but for the caps on rows, and whether the search came to its end."""
    from crawlproject.crawldb.rowless import rowless_links  # slow to import, and seldom needed

    deadline, found, is_whole = time.monotonic() + _SEARCH_SECONDS, list[UrlRow](), True
    for rows in rowless_links(crawl, lambda link: link.url in urls):
        found += rows
        if len(found) >= limits.INLINKS_PER_URL or time.monotonic() > deadline:
            is_whole = False
            break
    if not found:
        return None, is_whole
    row = min(found, key=lambda each: (-each.role, each.depth))
    row.inlinks = [inlink for each in found for inlink in each.inlinks or ()][: limits.INLINKS_PER_URL]
    config.load_seeds(crawl)
    apply_verdict(row, config.rules.judge(row))
    return row, is_whole


def _imagine(crawl: Crawl, config: CrawlConfig, host: HostRecord, url: str) -> UrlRow:
    config.load_seeds(crawl)
    row = UrlRow(key_of(url), url)
    apply_verdict(row, config.rules.judge(row) or config.rules.judge_turn(row, host.lessons, host.spent))
    return row


def _redirect(row: UrlRow) -> str | None:
    return row.redirect_to if row.status is Status.REDIRECTED else None


def _follow(crawl: Crawl, start: UrlRow, step: Callable[[UrlRow], str | None], most: int) -> list[UrlRow]:
    rows = {start.key: (row := start)}
    while len(rows) <= most and (url := step(row)) and (found := crawl.urls.get(key_of(url))):
        if found.key in rows:
            break
        rows[found.key] = row = found
    return list(rows.values())
