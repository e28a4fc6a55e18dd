"""Parses the stored responses again, and brings documents, duplicates and links up to date."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from crawlproject.batching import batches
from crawlproject.crawldb.commit import LAST, UnitOfWork, Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.dedup import deduplicate
from crawlproject.crawldb.linkdb import LinkMemory, LinkUpdate
from crawlproject.limits import MIB
from crawlproject.model import Link, Page, Status, UrlRow
from crawlproject.policy.lifecycle import apply_content, note_touched
from crawlproject.policy.score import new_link_scores
from crawlproject.store.pages import PageWrite, StoredPage

#: Takes a row, its stored response and its stored links. Gives None to leave them as they are.
Reread = Callable[[UrlRow, StoredPage, list[Link]], Page | None]

_BATCH_ROWS = 100
_BATCH_BYTES = 16 * MIB
_TUPLES = ("selectors", "doubtful_lines")  # which the store gives back as lists
_COMPARED = [name for name in StoredPage.__dataclass_fields__ if name not in (*_TUPLES, "dom", "rendered")]


@dataclass(slots=True)
class Reparsed:
    revised: int = 0  # documents that appeared, changed or were withdrawn
    upgraded: int = 0  # documents of an older release that got the fields which it lacked
    found: int = 0  # new URLs that are to be fetched


@dataclass(frozen=True, slots=True)
class _Result:
    row: UrlRow
    stored: StoredPage
    links: list[Link]  # as stored
    page: Page

    @property
    def is_edited(self) -> bool:
        new = StoredPage.of(self.page, self.stored.capture, self.stored.fetched_at)
        return any(getattr(self.stored, name) != getattr(new, name) for name in _COMPARED) or any(
            tuple(getattr(self.stored, name) or ()) != (getattr(new, name) or ()) for name in _TUPLES
        )


def reparse(writer: Writer, config: CrawlConfig, reread: Reread) -> Reparsed:
    """Read every stored response again. Safe to interrupt and to repeat, but not during a run."""
    crawl, tally, memory = writer.crawl, Reparsed(), LinkMemory()
    began = crawl.store.now()
    crawl.note(unfed_since=min(crawl.entry().unfed_since or began, began))  # the next run's `-o` gets the changes
    for results in _results(writer, reread):
        crawl.pages.write(
            [
                PageWrite(one.row.key, one.stored.fetched_at, one.stored.capture, one.page, one.page.links)
                for one in results
                if one.is_edited or one.links != one.page.links
            ]
        )
        units = writer.commit(partial(_update, results, config, memory))
        memory.learn(units[-1].rows.values())
        memory.write_credits(crawl.urls)
        upgraded = {one.row.key for one in results if one.page.known_as and one.page.fields == one.stored.fields}
        for unit in units:
            for row in unit.written:
                before = unit.before.get(row.key)
                tally.found += before is None and row.status is Status.UNFETCHED
                if before is None or not (before.revised or 0) < began <= (row.revised or 0):
                    continue
                if row.key in upgraded and before.document and row.document:
                    tally.upgraded += 1
                else:
                    tally.revised += 1
    memory.write_credits(crawl.urls, now=True)
    return tally


def _results(writer: Writer, reread: Reread) -> Iterator[list[_Result]]:
    pages = writer.crawl.pages
    for batch in batches((row for row in writer.crawl.urls.scan(stored=True) if row.digest), _BATCH_ROWS):
        rows = {row.key: row for row in batch}
        links = dict(pages.links_of(rows))
        results, size = [], 0
        for key, stored in pages.get_many(rows):
            page = reread(rows[key], stored, links[key])
            if page is not None:
                if stored.predates_main_text and rows[key].readable and page.readable:
                    page.known_as = rows[key].digest
                results.append(_Result(rows[key], stored, links[key], page))
                size += len(stored.capture.body) + len(stored.text) + len(page.text)
            if size > _BATCH_BYTES:
                yield results
                results, size = [], 0
        yield results


def _update(results: list[_Result], config: CrawlConfig, memory: LinkMemory, unit: UnitOfWork) -> None:
    unit.load(result.row.key for result in results)
    update = LinkUpdate(unit, config, memory)
    for result in results:
        row, links = unit.rows[result.row.key], result.page.links
        unit.stages[row.key] = LAST
        apply_content(row, result.stored.capture, result.page)
        config.apply_purpose(row)
        if row.status is Status.DUPLICATE and row.duplicate_of is None:
            row.status = Status.FETCHED
        if row.document and result.is_edited:  # its digest covers only its title and main text
            note_touched(row, unit.crawl.store.now(), unit.run_started)
        update.revise_inlinks(row, result.links, links, bool(result.page.redacted_by))
        if links:
            # All are offered, in case an earlier attempt stored them and then died. Only the new ones pass on score.
            update.offer(row, links, new_link_scores(config.plugins.scoring, row, links, result.links))
    update.settle()
    pages = {result.row.key: result.page for result in results}
    deduplicate(unit, [*(unit.rows[key] for key in pages), *update.refiltered], pages)
