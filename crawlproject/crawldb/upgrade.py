"""Keeps pages that were stored before main content was extracted from looking changed for that alone.

Such a row keeps its digest for as long as its content stays the same, and notes today's digest as an alias.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from crawlproject.crawldb.commit import UnitOfWork
from crawlproject.extract.jobs import parse_in_pool
from crawlproject.extract.parser import Parser
from crawlproject.model import Capture, Outcome, Page, UrlRow
from crawlproject.policy.duplicates import digest_of
from crawlproject.store.pages import Pages, StoredPage


def recognise_old_pages(pages: Pages, parser: Parser, turns: Iterable[tuple[UrlRow, Outcome]]) -> None:
    """Call it before the new responses replace the stored ones."""
    differing = {
        row.key: (row, page, capture)
        for row, outcome in turns
        if row.readable and row.digest_alias is None and (page := outcome.page) and (capture := outcome.capture)
        if page.readable and digest_of(page, capture.body) != row.digest
    }
    for key, stored in pages.get_many(differing) if differing else ():
        row, page, capture = differing[key]
        if stored.predates_main_text and _is_unchanged(parser, row, stored, page, capture):
            page.known_as = row.digest


def _is_unchanged(parser: Parser, row: UrlRow, stored: StoredPage, page: Page, capture: Capture) -> bool:
    if page.text and (stored.title, stored.text) == (page.title, page.text):
        return True
    if (stored.capture.body, stored.dom) == (capture.body, page.dom):
        return True
    try:
        before = parse_in_pool(parser, row, stored.capture, stored.dom)
    except Exception:
        return False
    return digest_of(before, stored.capture.body) == digest_of(page, capture.body)


def adopt_old_digests(unit: UnitOfWork, rows: Collection[UrlRow]) -> None:
    """A new copy of such a page takes its digest, by which copies are known."""
    if old := {row.digest_alias: row.digest for row in rows if row.digest_alias}:
        for row in rows:
            before = unit.before.get(row.key)
            if row.digest in old and (before is None or before.digest != row.digest):
                row.digest, row.digest_alias = old[row.digest], row.digest
