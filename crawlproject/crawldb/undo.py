"""Changes documents with no request: `undo` puts earlier versions back, and `forget` deletes them all."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from crawlproject.batching import batches
from crawlproject.config.plugins import Plugins
from crawlproject.config.sources import last_options
from crawlproject.config.table import Options
from crawlproject.crawldb.commit import LAST, UnitOfWork, Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.dedup import deduplicate, deduplicate_rest
from crawlproject.crawldb.linkdb import LinkMemory, LinkUpdate
from crawlproject.model import Change, Link, Status, UrlRow, Versioning
from crawlproject.policy.history import change_since, is_kept_out, state_at
from crawlproject.policy.lifecycle import apply_content, apply_forgetting
from crawlproject.policy.usage import apply_purpose
from crawlproject.store.crawls import Crawl
from crawlproject.store.pages import PageWrite, StoredPage, links_in, unpacked
from crawlproject.store.search import SearchIndex
from crawlproject.store.vectors import Vectors

_BATCH = 50


@dataclass(slots=True)
class Undone:
    restored: int = 0
    kept_out: int = 0  # by robots.txt, noindex, `purpose` or the crawl's rules
    missing: int = 0  # their version is no longer kept


def undo(crawl: Crawl, moment: float) -> Undone:
    """Put back the documents that have changed or gone since then. Safe to interrupt and to repeat."""
    tally = Undone()
    with Writer(crawl) as writer:
        writer.reap_dead_workers()
        began = crawl.store.now()
        crawl.note_unfed(began)
        rows = (row for row in crawl.urls.revised_since(moment) if (row.revised or 0) < began)
        for batch in batches((row for row in rows if change_since(row, moment) not in (None, Change.NEW)), _BATCH):
            wanted = [row for row in batch if not is_kept_out(row) and row.status is not Status.SKIPPED]
            restored = dict(filter(None, (_restore_page(writer, row, moment) for row in wanted)))
            deduplicate_rest(writer, writer.commit(partial(_restore_rows, restored, moment)))
            tally.restored += len(restored)
            tally.kept_out += len(batch) - len(wanted)
            tally.missing += len(wanted) - len(restored)
    return tally


def _restore_page(writer: Writer, row: UrlRow, moment: float) -> tuple[str, StoredPage] | None:
    """The old version becomes the newest, so the undone one stays in the history."""
    pages, revision = writer.crawl.pages, state_at(row, moment)
    packed = pages.get_version(row.key, revision.version) if revision and revision.version is not None else None
    newest = next(pages.get_packed([row.key]), None)
    if packed is None or newest is None:
        return None
    old = replace(unpacked(packed), edition=unpacked(newest).edition + 1, version=newest.version + 1)
    notes = {name: getattr(old, name) for name in ("edition", "version", "extractor", "editors")}
    page, links = old.as_page(row.url), links_in(packed.links)
    write = PageWrite(row.key, old.fetched_at, old.capture, page, links, notes, newest, archives=writer.history > 0)
    pages.write([write], writer.crawl.store.now())
    return row.key, old


def _restore_rows(restored: Mapping[str, StoredPage], moment: float, unit: UnitOfWork) -> None:
    options = last_options(unit.crawl.entry().options)
    unit.load(restored)
    rows = [unit.rows[key] for key in restored if unit.rows[key].status is not Status.SKIPPED]
    for row in rows:
        stored, revision = restored[row.key], state_at(row, moment)
        apply_content(row, stored.capture, stored.as_page(row.url), Versioning(stored.edition, stored.version))
        if revision and revision.digest != row.digest:
            row.digest, row.latest_digest = revision.digest, row.digest
        row.status, row.http_status, row.due = Status.FETCHED, stored.capture.status, unit.crawl.store.now()
        row.reason = row.rule = row.redirect_to = None
        row.failures = row.strikes = 0
        apply_purpose(row, options.purpose, options.on(row.host).robots_tags == "obey")
        unit.stages[row.key] = LAST
    deduplicate(unit, rows)


def forget(crawl: Crawl, keys: Sequence[str]) -> None:
    """Delete the rows' documents, responses, versions and items, and the anchors that their links gave."""
    with Writer(crawl) as writer:
        writer.reap_dead_workers()
        crawl.note_unfed(crawl.store.now())
        links = dict(crawl.pages.links_of(keys))
        deduplicate_rest(writer, writer.commit(partial(_forget_rows, keys, links)))
        crawl.pages.delete(keys)
        SearchIndex(crawl).erase(keys)
        Vectors(crawl).erase(keys)
        crawl.items.write(dict.fromkeys(keys, ()), crawl.store.now(), None)


def _forget_rows(keys: Sequence[str], links: Mapping[str, list[Link]], unit: UnitOfWork) -> None:
    unit.load(keys)
    rows = [unit.rows[key] for key in keys]
    update = LinkUpdate(unit, CrawlConfig(Options(), Plugins()), LinkMemory())
    for row in rows:
        apply_forgetting(row)
        update.revise_inlinks(row, links.get(row.key, ()), (), is_redacted=True)
        unit.stages[row.key] = LAST
    deduplicate(unit, rows)
