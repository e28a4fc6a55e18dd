"""Families of URLs that go on for ever and give nothing new."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from cachetools import LRUCache
from xxhash import xxh3_64_intdigest

from crawlproject.model import Outcome, Role, Status, UrlRow
from crawlproject.policy.traps.novelty import Novelty
from crawlproject.policy.url_patterns import family_of, wider_families
from crawlproject.policy.urls import path_of, target_of

STALE_RUN = 50  # stale pages in a row that end a family
WIDER_RUN = 100  # stale pages in a row, each with new links, that end a wider one
PROBE_SHARE = 10  # of the URLs in a left family that real pages link to, one in this many is still requested
_DRY_RUN = 10  # a link into a family that has given no text for this long is no discovery
_LONGEST_REST = 31  # a productive family has one page in 32 read, since reading costs as much as parsing
_FEW_PAGES = 4  # a family no larger is read at the pace of its host
_MANY_QUERIES = 3
_FAMILIES_KEPT = 20_000
_DATA_READ = 20_000
_LOADED = (Role.SCRIPT, Role.ASSET)
_PAIRS = re.compile(r"(?<![^?&])[^?&=]+=[^?&]+").findall
_FIGURE = re.compile(r"\d+")


def blocked_family(row: UrlRow, traps: Collection[str]) -> str | None:
    """The family, among those that its host has left, for whose sake the URL is not to be requested."""
    name = family_among(row, traps)
    return None if name is None or name == probed_family(row, traps) else name


def family_among(row: UrlRow, traps: Collection[str]) -> str | None:
    """The widest of these families that the row is counted in."""
    if row.role in _LOADED:
        return None
    family = family_of(row.url)
    wider_runs = [wider for wider, hops in reversed(wider_families(family)) if row.barren_hops >= hops]
    return next((name for name in (*wider_runs, _name_for(row, family)) if name in traps), None)


def probed_family(row: UrlRow, traps: Collection[str]) -> str | None:
    """The left family that is to be taken up again if this page has something new."""
    return name if _is_probe(row) and (name := _name_for(row, family_of(row.url))) in traps else None


def _name_for(row: UrlRow, family: str) -> str:
    """URLs found on real pages are judged apart from those that a trap makes, so that they are not lost with it."""
    return family if row.barren_hops else f"{family} (empty pages)"


def _is_probe(row: UrlRow) -> bool:
    return row.barren_hops <= 1 and xxh3_64_intdigest(target_of(row.url).encode()) % PROBE_SHARE == 0


def repeats_segments(url: str) -> bool:
    """Has a relative link kept growing the path? Figures may repeat, as in `/1/1/1/1`, but not without end."""
    if url.count("/") < 6:
        return False
    segments = path_of(url).split("/")
    if len(segments) - len(set(segments)) < 3:
        return False
    counts = Counter(filter(None, segments))
    return any(count >= (8 if len(segment) < 3 or segment.isdigit() else 4) for segment, count in counts.items())


def repeats_query(url: str) -> bool:
    """Has a link kept adding to its own query, or wrapping it in a parameter of the next?"""
    if "?" not in url:
        return False
    pairs = Counter(_PAIRS(url.partition("?")[2]))
    return "%252525" in url or any(count >= 3 and "[" not in unquote(pair) for pair, count in pairs.items())


@dataclass(frozen=True, slots=True)
class Finding:
    barren_hops: int = 0  # for the URLs that were first found on the page
    ended: Sequence[str] = ()  # the families that it ends


@dataclass(slots=True)
class _Family:
    pages: int = 0
    dry: int = 0  # responses in a row with nothing new of their own
    stale: int = 0  # pages in a row with no new link either, among those reached through a stale page
    empty: int = 0  # and among the others
    rest: int = 0  # pages to pass unread
    last_rest: int = 0


_HAS_NEWS = Finding()


class TrapDetector:
    """Watches the pages of each family go by, in bounded memory. To forget only makes it slower to leave."""

    def __init__(self) -> None:
        self._families: LRUCache[str, _Family] = LRUCache(_FAMILIES_KEPT)
        self._wider_runs: dict[str, int] = {}  # the length of each one's stale run
        self._novelty = Novelty()

    def observe(self, row: UrlRow, outcome: Outcome, found: Sequence[UrlRow], read: bool = False) -> Finding:
        """Take in a URL's first answer, and the new rows that it led to. `read`: do not let it pass unread."""
        if row.role in _LOADED:
            return _HAS_NEWS
        name = family_of(row.url)
        family = self._family(name)
        if outcome.status is not Status.FETCHED:  # so that a calendar is not kept alive by a dead link on each day
            family.dry = 0 if self._discoveries(found, name) else family.dry + 1
            return Finding(row.barren_hops)
        read = read or _multiplies(row, found)
        if self._has_new_content(row, outcome, family, read) or any(self._is_picture(new, row) for new in found):
            family.dry = 0
            family.stale, family.empty = (0, family.empty) if row.barren_hops else (family.stale, 0)
            for wider, _ in wider_families(name) if self._wider_runs else ():
                self._wider_runs.pop(wider, None)
            return _HAS_NEWS
        family.dry += 1
        return Finding(row.barren_hops + 1, self._count_stale(row, outcome, found, name))

    def _family(self, name: str) -> _Family:
        return self._families.setdefault(name, _Family())

    def _has_new_content(self, row: UrlRow, outcome: Outcome, family: _Family, read: bool) -> bool:
        host = self._family(row.host)
        host.pages += 1
        family.pages += 1
        pace = family if family.pages > _FEW_PAGES or family.dry else host
        if row.duplicate_of is None:
            if not (read or row.barren_hops) and (pace.rest or host.pages <= _FEW_PAGES):
                pace.rest = max(pace.rest - 1, 0)
                return True
            if self._says_something(row, outcome):
                pace.rest = pace.last_rest = min(3 * pace.last_rest + 1, _LONGEST_REST)
                return True
        for each in (family, pace):
            each.rest = each.last_rest = 0
        return False

    def _says_something(self, row: UrlRow, outcome: Outcome) -> bool:
        page = outcome.page
        if page and page.readable:
            return self._novelty.is_new(row.url, f"{page.title}\n{page.content}", (link.anchor for link in page.links))
        kind = row.content_type or ""
        if kind == "text/calendar":  # a calendar offers one for each day, and each has stamps of its own
            return False
        if outcome.capture and kind.endswith(("json", "xml")):
            return self._novelty.is_new(row.url, outcome.capture.body[:_DATA_READ].decode(errors="replace"))
        return True

    def _count_stale(self, row: UrlRow, outcome: Outcome, found: Sequence[UrlRow], name: str) -> list[str]:
        family, spreads = self._family(name), any(new.role not in _LOADED for new in found)
        if not spreads and outcome.page and outcome.page.readable and not outcome.page.content:
            return []  # perhaps a shell that a browser would fill
        discoveries = self._discoveries(found, name)
        run = 0 if discoveries else (family.stale if row.barren_hops else family.empty) + 1
        family.stale, family.empty = (run, family.empty) if row.barren_hops else (family.stale, run)
        ended = [_name_for(row, name)] if run >= STALE_RUN else []
        if len(self._wider_runs) > _FAMILIES_KEPT:
            self._wider_runs.clear()
        # One family alone must not end its wider, which may be a whole site behind one `index.php`.
        for wider, hops in wider_families(name) if spreads and run <= _DRY_RUN else ():
            if row.barren_hops >= hops - 1 and all(other.startswith(wider[:-1]) for other in discoveries):
                self._wider_runs[wider] = self._wider_runs.get(wider, 0) + 1
                if self._wider_runs[wider] >= WIDER_RUN:
                    return [*ended, wider]
        return ended

    def _discoveries(self, found: Sequence[UrlRow], source_family: str) -> set[str]:
        """The other families that a page has new links into, unless they too have run dry."""
        names = {family_of(new.url) for new in found if new.role not in _LOADED} - {source_family}
        return {name for name in names if name not in self._families or self._families[name].dry < _DRY_RUN}

    def _is_picture(self, new: UrlRow, page: UrlRow) -> bool:
        """A gallery's pages differ only in these. A known file with a query of its own making is a counter, though."""
        if new.role is not Role.ASSET:
            return False
        file, _, query = new.url.partition("?")
        if not query or self._novelty.is_new_name(file):
            return True
        return not set(_FIGURE.findall(query)).isdisjoint(_FIGURE.findall(target_of(page.url)))


def _multiplies(row: UrlRow, found: Sequence[UrlRow]) -> bool:
    """Does it add several queries to its own path, as filters do? Each such page passed unread costs many more."""
    path, mark, _ = row.url.partition("?")
    return bool(mark) and sum(new.url.startswith(path + mark) for new in found) >= _MANY_QUERIES
