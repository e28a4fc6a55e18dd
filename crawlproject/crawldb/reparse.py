"""Parses the stored responses again, and brings documents, duplicates and links up to date."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from crawlproject.batching import batches, sized_batches
from crawlproject.crawldb.commit import LAST, UnitOfWork, Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.dedup import deduplicate
from crawlproject.crawldb.linkdb import LinkMemory, LinkUpdate
from crawlproject.crawldb.site_template import TemplateLearner
from crawlproject.crawldb.versions import Arrival, Stored, VersionKeeper
from crawlproject.limits import MIB
from crawlproject.model import Link, Page, Status, UrlRow
from crawlproject.policy.lifecycle import apply_content
from crawlproject.policy.score import new_link_scores
from crawlproject.store.pages import StoredPage

#: Takes stored responses, their rows and their stored links, all by key. Gives None to leave one as it is.
Reread = Callable[
    [Iterator[tuple[str, StoredPage]], dict[str, UrlRow], dict[str, list[Link]]],
    Iterator[tuple[str, StoredPage, Page | None]],
]

_BATCH_ROWS = 100
_BATCH_BYTES = 16 * MIB


@dataclass(slots=True)
class Reparsed:
    changed: int = 0  # documents that appeared, were withdrawn, or have other selectors, fields or redactions
    improved: int = 0  # those that only today's extractor makes differ
    found: int = 0  # new URLs that are to be fetched


@dataclass(frozen=True, slots=True)
class _Result:
    row: UrlRow
    stored: StoredPage
    links: list[Link]  # as stored
    page: Page


def reparse(writer: Writer, config: CrawlConfig, reread: Reread) -> Reparsed:
    """Read every stored response again. Safe to interrupt and to repeat, but not during a run."""
    crawl, tally, memory = writer.crawl, Reparsed(), LinkMemory()
    versions, templates, began = VersionKeeper(crawl, config), TemplateLearner(writer), crawl.store.now()
    crawl.note_unfed(began)
    for results in _results(writer, reread):
        stored = versions.store(
            [Arrival(one.row, one.stored.fetched_at, one.stored.capture, one.page, one.page.links) for one in results]
        )
        units = writer.commit(partial(_update, results, stored, config, memory))
        memory.learn(units[-1].rows.values())
        memory.write_credits(crawl.urls)
        altered = {result.row.key for result in results if _is_altered(result.stored, result.page)}
        for unit in units:
            for row in unit.written:
                before = unit.before.get(row.key)
                tally.found += before is None and row.status is Status.UNFETCHED
                if before is not None and (before.revised or 0) < began <= (row.revised or 0):
                    has_changed = row.key in altered or (before.document, before.digest) != (row.document, row.digest)
                    tally.changed += has_changed
                    tally.improved += not has_changed
        for result in results:
            templates.note_page(result.row.host)
    memory.write_credits(crawl.urls, now=True)
    templates.learn()
    return tally


def _is_altered(old: StoredPage, new: Page) -> bool:
    """By the user's options or code."""
    return (old.fields or {}, old.rows, old.redacted_by) != (new.fields, new.rows, new.redacted_by)


def _results(writer: Writer, reread: Reread) -> Iterator[list[_Result]]:
    pages = writer.crawl.pages
    for batch in batches((row for row in writer.crawl.urls.scan(stored=True) if row.digest), _BATCH_ROWS):
        rows = {row.key: row for row in batch}
        links = dict(pages.links_of(rows))
        read = reread(pages.get_many(rows), rows, links)
        results = (_Result(rows[key], stored, links[key], page) for key, stored, page in read if page is not None)
        yield from sized_batches(results, _size_of, _BATCH_BYTES)


def _size_of(result: _Result) -> int:
    return len(result.stored.capture.body) + len(result.stored.text) + len(result.page.text)


def _update(
    results: list[_Result], stored: Mapping[str, Stored], config: CrawlConfig, memory: LinkMemory, unit: UnitOfWork
) -> None:
    unit.load(result.row.key for result in results)
    update = LinkUpdate(unit, config, memory)
    for result in results:
        row, links = unit.rows[result.row.key], result.page.links
        unit.stages[row.key] = LAST
        apply_content(row, result.stored.capture, result.page, stored[row.key].versioning)
        config.apply_purpose(row)
        if row.status is Status.DUPLICATE and row.duplicate_of is None:
            row.status = Status.FETCHED
        update.revise_inlinks(row, result.links, links, bool(result.page.redacted_by))
        if links:
            # All are offered, in case an earlier attempt stored them and then died. Only the new ones pass on score.
            update.offer(row, links, new_link_scores(config.plugins.scoring, row, links, result.links))
    update.settle()
    pages = {result.row.key: result.page for result in results}
    deduplicate(unit, [*(unit.rows[key] for key in pages), *update.refiltered], pages)
