"""Keeps one document for each content, as rows arrive, change and go."""

from __future__ import annotations

from functools import cache

from crawlproject.crawldb.ledger import Ledger
from crawlproject.model import UrlRow
from crawlproject.policy.duplicates import elect, mostly_agree
from crawlproject.policy.lifecycle import apply_original, competes
from crawlproject.policy.urls import key_of


def settle_copies(ledger: Ledger, rows: list[UrlRow]) -> None:
    """Hold an election among these rows and the stored ones that they bear on.

    An original's copies are read only when it loses its place, so a page with a million copies costs no more than any.
    """
    urls, arrived = ledger.crawl.urls, {row.key for row in rows}
    candidates = {row.key: row for row in rows if competes(row)}
    for row in rows:
        before = ledger.before.get(row.key)
        if before and _is_original(before) and (before.digest != row.digest or not competes(row)):
            candidates |= _copies(ledger, before)
    if not candidates:
        return

    @cache
    def text_of(key: str) -> str:
        page = ledger.crawl.pages.get(key)
        return page.text if page else ""

    while candidates:
        named = {key_of(row.canonical) for row in candidates.values() if row.canonical}
        ledger.load(named)
        candidates |= {key: ledger.rows[key] for key in named if key in ledger.rows and competes(ledger.rows[key])}
        marks = {
            mark
            for row in candidates.values()
            for mark in (row.digest, row.url if row.key in arrived else None)
            if mark
        }
        candidates |= {row.key: row for row in map(ledger.adopt, urls.originals_like(marks)) if competes(row)}
        originals = elect(candidates.values(), lambda one, other: mostly_agree(text_of(one.key), text_of(other.key)))
        followers: dict[str, UrlRow] = {}
        for key, row in candidates.items():
            before = ledger.before.get(key)
            if before and _is_original(before) and row.duplicate_of is None and originals[key] is not row:
                followers |= _copies(ledger, before)
            apply_original(row, originals[key])
        if followers.keys() <= candidates.keys():
            return
        candidates |= followers


def _is_original(row: UrlRow) -> bool:
    return competes(row) and row.duplicate_of is None


def _copies(ledger: Ledger, original: UrlRow) -> dict[str, UrlRow]:
    """Those with its content, those that name it or one of these as canonical, and so on."""
    found: dict[str, UrlRow] = {}
    marks = {original.digest or "", original.url}
    asked: set[str] = set()
    while marks := set(list(marks - asked)[:10_000]):
        asked |= marks
        found |= {row.key: row for row in map(ledger.adopt, ledger.crawl.urls.copies_of(original.url, marks))}
        marks = {mark for row in found.values() for mark in (row.digest or "", row.url)}
    return {key: row for key, row in found.items() if competes(row)}
