"""Applies a new `purpose`, or a site's new statements of usage, to the stored pages with no request."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import attrgetter

from crawlproject.batching import batches
from crawlproject.config.sources import last_options
from crawlproject.crawldb.commit import LAST, UnitOfWork, Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.dedup import deduplicate, deduplicate_rest
from crawlproject.extract.usage import usage_in_response
from crawlproject.model import SUCCESSFUL, HostRecord, RobotsFile, UrlRow
from crawlproject.policy.robots import Robots
from crawlproject.policy.urls import origin_of
from crawlproject.store.crawls import Crawl


def apply_new_rules(writer: Writer, config: CrawlConfig) -> None:
    """Judge every stored page by this run's `purpose`, `agent` and `robots_tags`."""
    crawl = writer.crawl
    if last_options(crawl.entry().options).purpose != config.options.purpose:
        _read_unparsed_statements(writer, config)
    _commit(writer, config, _judged_by_stored_files(crawl, config))


def apply_new_files(writer: Writer, config: CrawlConfig, hosts: Sequence[HostRecord]) -> None:
    """Judge the pages of the hosts whose files now say something else. Call it before those files are stored."""
    renewed = {host.name: host.robots for host in hosts if host.robots}
    for name, earlier in writer.crawl.hosts.robots_of(renewed):
        old_files = {file.origin: file for file in earlier}
        changed = [file for file in renewed[name] if _says_otherwise(file, old_files.get(file.origin), config)]
        if changed:
            rows = filter(_has_versions, writer.crawl.urls.scan(host=name))
            _commit(writer, config, _judged(rows, changed, config))


def _has_versions(row: UrlRow) -> bool:
    """A page that is gone may still have earlier ones."""
    return bool(row.digest or row.log)


def _says_otherwise(file: RobotsFile, old: RobotsFile | None, config: CrawlConfig) -> bool:
    if old is None or (old.body, old.tdmrep) == (file.body, file.tdmrep):
        return False
    return _read(old, config).usage_rules != _read(file, config).usage_rules


def _read(file: RobotsFile, config: CrawlConfig) -> Robots:
    return Robots(file.body, config.options.agent, file.tdmrep)


def _judged_by_stored_files(crawl: Crawl, config: CrawlConfig) -> Iterator[UrlRow]:
    for name, rows in groupby(filter(_has_versions, crawl.urls.scan()), attrgetter("host")):
        host = crawl.hosts.get(name)
        yield from _judged(rows, host.robots if host else [], config)


def _judged(rows: Iterable[UrlRow], files: Sequence[RobotsFile], config: CrawlConfig) -> Iterator[UrlRow]:
    """Copies of those of one host's rows that must change.

    Where tdmrep.json is needed and unread, one page is made due. The run then reads it, and judges the others by it.
    """
    rules = {file.origin: _read(file, config) for file in files}
    unread = {file.origin for file in files if file.tdmrep is None and config.reads_tdmrep}
    for row in rows:
        origin, judged = origin_of(row.url), replace(row)
        if origin in rules:
            judged.site_usage = rules[origin].usage_for(row.url) or None
        if origin in unread and row.status in SUCCESSFUL and row.request is None:
            unread.remove(origin)
            judged.due = 0.0
        config.apply_purpose(judged)
        if judged != row:
            yield judged


def _read_unparsed_statements(writer: Writer, config: CrawlConfig) -> None:
    """An older release stored pages without reading what they say of their use, and they may answer 304 for ever."""
    crawl = writer.crawl
    silent = (row for row in crawl.urls.scan(stored=True) if row.digest and row.own_usage is None)
    for batch in batches(silent, 100):
        rows = {row.key: row for row in batch}
        for key, page in crawl.pages.get_many(rows):
            kind = rows[key].content_type or ""
            rows[key].own_usage = usage_in_response(page.capture, kind, config.parser.agent) or None
        _commit(writer, config, (row for row in batch if row.own_usage))


def _commit(writer: Writer, config: CrawlConfig, judged: Iterable[UrlRow]) -> None:
    for batch in batches(judged):
        deduplicate_rest(writer, writer.commit(partial(_apply, batch, config)))


def _apply(judged: list[UrlRow], config: CrawlConfig, unit: UnitOfWork) -> None:
    unit.load(row.key for row in judged)
    for new in judged:
        row = unit.rows[new.key]
        row.site_usage, row.own_usage, row.due = new.site_usage, new.own_usage, min(row.due, new.due)
        config.apply_purpose(row)
        unit.stages[row.key] = LAST
    deduplicate(unit, [unit.rows[row.key] for row in judged])
