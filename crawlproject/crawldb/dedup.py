"""Keeps one document for each content, as rows arrive, change and go."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import islice

from cachetools import LRUCache

from crawlproject.crawldb.commit import DEMOTED, UnitOfWork, Writer
from crawlproject.extract.errors import UnreadableError
from crawlproject.extract.jobs import parse_in_pool
from crawlproject.extract.parser import Parser
from crawlproject.model import Page, UrlRow
from crawlproject.policy.changes import has_changed
from crawlproject.policy.duplicates import elect, mostly_agree, page_showing, shows_source
from crawlproject.policy.lifecycle import apply_original, competes
from crawlproject.policy.urls import key_of
from crawlproject.store.crawls import Crawl

_COPIES_AT_ONCE = 2000
_CLAIMANTS = 100  # a site may call its home page canonical everywhere. The rest are asked at their next visit


def deduplicate(unit: UnitOfWork, rows: Iterable[UrlRow], pages: Mapping[str, Page] | None = None) -> None:
    """Hold an election among these rows and the stored ones that they bear on. `pages` are parses in hand, by key.

    An original's copies are read only when it loses its place, so a page with a million copies costs no more than any.
    """
    urls = unit.crawl.urls
    _part_false_copies(unit, pages or {})
    candidates: dict[str, UrlRow] = {}
    renewed = []
    for row in rows:
        before = unit.before.get(row.key)
        if competes(row):
            candidates[row.key] = row
        if _standing(before) != _standing(row):
            renewed.append(row.url)
            if before and competes(before):
                candidates |= _dependants(unit, before, row)
    if renewed:
        candidates |= _competing(unit, islice(urls.originals_like(renewed), _CLAIMANTS + 2 * len(renewed)))
    agree, asked = _Comparison(unit, pages or {}).agree, set[str]()
    unchecked = set(renewed)
    while candidates:
        named = {key_of(row.canonical) for row in candidates.values() if row.canonical}
        unit.load(named)
        candidates |= _competing(unit, (unit.rows[key] for key in named if key in unit.rows))
        if digests := {row.digest or "" for row in candidates.values()} - asked:
            asked |= digests
            candidates |= _competing(unit, urls.originals_like(digests))
        if any(key_of(row.canonical) not in named for row in candidates.values() if row.canonical):
            continue
        _share_digests(unit, candidates.values())
        originals = elect(candidates.values(), agree)
        followers: dict[str, UrlRow] = {}
        for key, row in candidates.items():
            before = unit.before.get(key)
            if before and originals[key] is not row and _is_original(before) and row.duplicate_of is None:
                followers |= _copies(unit, before, successor=originals[key])
                unit.stages.setdefault(key, DEMOTED)
            if originals[key] is not row and row.url in unchecked:
                unchecked.remove(row.url)  # a commit that was cut short may have elected it, and told only its copies
                followers |= _copies(unit, row)
            apply_original(row, originals[key])
        if followers.keys() <= candidates.keys():
            return
        candidates |= followers


def deduplicate_rest(writer: Writer, units: list[UnitOfWork]) -> None:
    """Go on to the copies that a commit had no room for. A crash leaves them naming the wrong page until their turn."""

    def settle(original: UrlRow, unit: UnitOfWork) -> None:
        deduplicate(unit, _copies(unit, original).values())

    waiting = [row for unit in units for row in unit.demoted]
    while waiting:
        for unit in writer.commit(partial(settle, waiting.pop())):
            waiting += unit.demoted if unit.written else ()


def rival_originals(crawl: Crawl, digests: Collection[str]) -> list[str]:
    """The keys of originals that share a digest, as happens when two workers elect at the same moment."""
    rows = [row for row in crawl.urls.originals_like(digests) if competes(row)]
    counts = Counter(row.digest for row in rows)
    return [row.key for row in rows if counts[row.digest] > 1]


def _share_digests(unit: UnitOfWork, rows: Collection[UrlRow]) -> None:
    """A digest lasts until its page changes, so a new copy takes over the one by which the page's copies are known."""
    lasting = {row.latest_digest: row.digest for row in rows if row.latest_digest}
    for row in rows if lasting else ():
        before = unit.before.get(row.key)
        if row.digest in lasting and (before is None or before.digest != row.digest):
            row.digest, row.latest_digest = lasting[row.digest], row.digest


def _part_false_copies(unit: UnitOfWork, pages: Mapping[str, Page]) -> None:
    """A copy that only an earlier extractor took for one gets a digest of its own."""
    for key, page in pages.items():
        row = unit.rows[key]
        original = unit.get(key_of(row.duplicate_of)) if row.duplicate_of and row.latest_digest else None
        if original and original.digest == row.digest and original.latest_digest not in (None, row.latest_digest):
            stored = unit.crawl.pages.get(original.key)
            if stored and has_changed(stored, page, lambda _: True):
                row.digest, row.latest_digest = row.latest_digest, None


def _standing(row: UrlRow | None) -> tuple[str | None, str | None] | None:
    return (row.digest, row.canonical) if row and competes(row) else None


def _is_original(row: UrlRow) -> bool:
    return competes(row) and row.duplicate_of is None


def _competing(unit: UnitOfWork, rows: Iterable[UrlRow]) -> dict[str, UrlRow]:
    return {row.key: row for row in map(unit.adopt, rows) if competes(row)}


def _dependants(unit: UnitOfWork, before: UrlRow, row: UrlRow) -> dict[str, UrlRow]:
    """The copies whose place rested on what the row used to be."""
    if before.duplicate_of is not None:
        return _competing(unit, unit.crawl.urls.copies_of(before.duplicate_of, [before.url]))
    copies = _copies(unit, before)
    if competes(row) and row.digest != before.digest and row.fetched_at != before.fetched_at:
        for copy in copies.values():  # they have most likely changed with it, and one is about to be a document
            if copy.key not in unit.stages:
                copy.due = min(copy.due, copy.fetched_at or 0.0)
    return copies


def _copies(unit: UnitOfWork, original: UrlRow, successor: UrlRow | None = None) -> dict[str, UrlRow]:
    """Those with its content, and those that name it or one of these as canonical.

    Its `successor` was one of these, until a commit that was cut short promoted it.
    """
    urls, marks = unit.crawl.urls, [original.digest or "", original.url, *([successor.url] if successor else ())]
    found = list(islice(urls.copies_of(original.url, marks), _COPIES_AT_ONCE))
    if len(found) == _COPIES_AT_ONCE:
        unit.demoted.append(original)
    if named := [row.url for row in found if row.canonical is None]:
        found += islice(urls.copies_of(original.url, named), _COPIES_AT_ONCE)
    return _competing(unit, found)


class _Comparison:
    def __init__(self, unit: UnitOfWork, pages: Mapping[str, Page]) -> None:
        self._unit = unit
        self._pages = pages
        self._contents: LRUCache[str, str] = LRUCache(8)
        self._verdicts: dict[str, bool] = {}

    def agree(self, row: UrlRow, named: UrlRow) -> bool:
        before, named_before = (self._unit.before.get(each.key) for each in (row, named))
        unchanged = _standing(before) == _standing(row) and _standing(named_before) == _standing(named)
        settled = before and before.duplicate_of == named.url and (named.revised or 0) < (before.fetched_at or 0)
        if unchanged and settled:
            return True
        if row.key not in self._verdicts:
            compare = shows_source if page_showing(row) == named.url else mostly_agree
            self._verdicts[row.key] = compare(self._content(row.key), self._content(named.key))
        return self._verdicts[row.key]

    def _content(self, key: str) -> str:
        """`lru_cache` would make a reference cycle, which keeps the whole commit in memory until it is collected."""
        if key not in self._contents:
            self._contents[key] = self._read(key)
        return self._contents[key]

    def _read(self, key: str) -> str:
        """HTML that another extractor stored is parsed again: text with menus would make any two short pages agree."""
        if page := self._pages.get(key):
            return page.content
        row, stored = self._unit.rows[key], self._unit.crawl.pages.get(key)
        if stored is None or stored.extractor or stored.redacted_by or "html" not in (row.content_type or ""):
            return stored.content if stored else ""
        try:
            return parse_in_pool(Parser(""), row, stored.capture, stored.dom).content
        except UnreadableError:  # it was read by a parser of the user's; both pages are kept
            return ""
