"""Which pages are worth a browser: `render=auto` learns it for each host and kind of page."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import lru_cache
from urllib.parse import unquote

from cachetools import LRUCache

from crawlproject.model import Page, UrlRow
from crawlproject.policy.link_words import page_names
from crawlproject.policy.text import MONTHS, words_of
from crawlproject.policy.urls import target_of
from crawlproject.render.decide.controls import says_more

HTML_TYPES = ("text/html", "application/xhtml+xml")

_TRIALS = 3
_CREDIT = 50  # renderings that a gain pays for
_REPEAT_COST = 10  # for one that found only links that others had found, such as a menu's
_RETRIALS = frozenset(32 * 4**power for power in range(12))  # a kind that gained nothing is tried again at these counts
_FRUITLESS_TRIALS = 30  # for a host, so that scripts that differ on every page do not have it all rendered
_PAGES_PER_TRIAL = 50  # after those
_KINDS_KEPT = 20_000
_HOSTS_KEPT = 20_000
_FINDS_KEPT = 50_000
_SPARSE_CHARACTERS = 200
_SCRIPTS_READ = 200
_SOURCE_READ = 4000
_MARKUP_READ = 500_000  # for empty containers and buttons
_BUTTONS_READ = 200

_LINES_COMPARED = 50
_TIME_WORDS = {*MONTHS, *words_of("am pm utc gmt at on ago now second seconds minute minutes hour hours day days")}
_NAMES = re.compile(r"[^/?&=.]+").findall
_SCRIPT = re.compile(rb"<script(?=[\s>/])([^<>]*+)").search
_SOURCE = re.compile(rb"""\ssrc\s*=\s*["']?\s*([^"'\s?#]*)""").search
_DATA = re.compile(rb"""\stype\s*=\s*["']?\s*(?!module|[\w/-]*script)\w""").search
_VARYING = re.compile(rb"[\da-f]*\d[\da-f]*").sub
_STRINGS = re.compile(rb""""[^"\\]*(?:\\.[^"\\]*)*(?:"|$)|'[^'\\]*(?:\\.[^'\\]*)*(?:'|$)""").sub
_ACTIONS = re.compile(rb"(?<![\w$])[a-z_$]+(?=\s?[(=])").findall
_MOUNTS = re.compile(
    rb""" id=["']?([a-z_-]{1,40})(?![\w-])[^<>]{0,200}+>\s*+</(?:div|main|section|ul|tbody)>"""
).findall
_BUTTONS = re.compile(rb"<button(?=[\s>])([^<>]*+)>((?:[^<]{1,200}+|<(?!/?button)){0,20}+)").findall
_TAGS = re.compile(rb"<[^<>]*+>").sub
_SIGNS_OF_MORE = (b"load-more", b"loadmore", b"infinite-scroll", b"tablist")


class RenderReason(StrEnum):
    ALWAYS = "always"
    ROUTE = "route"
    PAGE_GAINED = "page_gained"
    KIND_GAINED = "kind_gained"
    TRIAL = "trial"


class Fault(StrEnum):
    """What can go wrong in a rendering, besides a URL that does not load."""

    TIMEOUT = "timeout"
    SCRIPT = "script"


def kind_of(body: bytes, page: Page) -> int | None:
    """Pages of a kind have the same scripts, empty containers and signs of more to show. None if no script runs."""
    markup = (body.replace(b"\0", b"") if body[:2] in (b"\xff\xfe", b"\xfe\xff") else body).lower()
    scripts = frozenset(_scripts(markup))
    # A list with "Load more" carries the same scripts as the thousand articles around it.
    offers_more = any(
        (scripts or b"onclick" in attributes) and says_more(_TAGS(b" ", label).decode(errors="ignore").strip())
        for attributes, label in _BUTTONS(markup, 0, _MARKUP_READ)[:_BUTTONS_READ]
    )
    if not (scripts or offers_more or b"onload" in markup):
        return None
    signs = frozenset(sign for sign in _SIGNS_OF_MORE if sign in markup)
    return hash((scripts, frozenset(_MOUNTS(markup, 0, _MARKUP_READ)), is_sparse(page), offers_more, signs))


def _scripts(markup: bytes) -> Iterator[bytes | frozenset[bytes]]:
    end = 0
    for _ in range(_SCRIPTS_READ):
        if (tag := _SCRIPT(markup, end)) is None:
            return
        if (end := markup.find(b"</script", tag.end())) < 0:
            end = len(markup)
        if shape := _shape(tag[1][:_SOURCE_READ], markup[tag.end() + 1 : min(end, tag.end() + _SOURCE_READ)]):
            yield shape


@lru_cache(maxsize=512)
def _shape(attributes: bytes, source: bytes) -> bytes | frozenset[bytes] | None:
    """A script's file name, or what it calls and assigns: the same whatever data a page puts in it."""
    if _DATA(attributes):
        return None
    if named := _SOURCE(attributes):
        return _VARYING(b"", named[1].rpartition(b"/")[2][:100]) or b"/"
    return frozenset(_ACTIONS(_STRINGS(b"", source))) or (b"inline" if source.strip() else None)


def is_sparse(page: Page) -> bool:
    return len(page.content) < _SPARSE_CHARACTERS


def gains_text(static: Page, rendered: Page) -> bool:
    """Has it a tenth more words, or other `fields` or `rows`?"""
    before = set(words_of(static.text))
    has_other_values = (static.fields, static.rows) != (rendered.fields, rendered.rows)
    return 10 * len(set(words_of(rendered.text)) - before) > len(before) or has_other_values


def corrections(static: Page, rendered: Page) -> list[str]:
    """The lines in which scripts have put other words in the place of words, as when they unmask an address.

    A date that becomes "3 days ago" loses no word, and a menu that gains an entry loses none either.
    """
    sent, shown = static.content.split("\n"), rendered.text.split("\n")
    kept, known = set(shown), set(static.text.split("\n"))
    lost = [words_of(line) for line in sent if line not in kept][:_LINES_COMPARED]
    found = []
    for line in [line for line in shown if line not in known][:_LINES_COMPARED]:
        after = words_of(line)
        for before in lost:
            is_same_line = before[:1] == after[:1] or before[-1:] == after[-1:]
            gone = [word for word in set(before) - set(after) if word.isalpha() and word not in _TIME_WORDS]
            if is_same_line and gone and set(after) - set(before):
                found.append(line)
                break
    return found


def own_data(url: str, requested: Iterable[str]) -> list[str]:
    """The requests for data that name the page. Another page of its kind may get much where this one gets little."""
    names = {name for name in page_names(url) if len(name) > 1 or name.isdigit()}
    return [each for each in requested if not names.isdisjoint(_NAMES(unquote(target_of(each))))]


def new_words(before: Page, after: Page) -> int:
    return len(set(words_of(after.text)) - set(words_of(before.text)))


def fault_behind_change(
    row: UrlRow, faults: Collection[str], words: int, is_empty: bool, refusals: Collection[str] = ()
) -> str | None:
    """A page has come out unlike its stored rendering, with `words` added. Which fault, if any, may be the cause?

    A fault that the stored rendering had too is none, or a broken counter would hide a page's changes for ever.
    """
    stored = row.rendering or {}
    before = stored.get("words", 0)
    for fault in faults:
        if fault in stored.get("faults", ()):
            continue
        if fault == Fault.SCRIPT:  # these are common on pages that work
            if 2 * words < before:
                return fault
        elif words < before or is_empty or not (row.failures or fault in refusals):  # many apps ask who is signed in
            return fault
    return None


def reads_the_same(static: Page, rendered: Page) -> bool:
    """But for symbols, such as the arrow that folds a menu, and for text that a script has folded away."""
    ours, theirs = ((page.title, page.description, page.fields, page.rows) for page in (static, rendered))
    sent = iter(words_of(static.text))
    return ours == theirs and all(token in sent for token in words_of(rendered.text))


def is_wrecked(static: Page, rendered: Page) -> bool:
    """An app that is denied something may replace the text that it came with by an error message."""
    return not is_sparse(static) and 4 * len(rendered.text) < len(static.text)


def needs_body(row: UrlRow, mode: str) -> bool:
    """A 304 speaks for a page's markup alone, and not for what its scripts would make of it."""
    if mode == "off" or row.content_type not in HTML_TYPES:
        return False
    return mode == "always" or row.rendered or (row.readable and not row.comparable)


class Advice(Enum):
    RENDER = auto()
    SKIP = auto()
    WAIT = auto()  # ask again when one of the kind's renderings has ended


@dataclass(slots=True)
class HostStats:
    """Totals over all the kinds of page on a host."""

    pages: int = 0
    fruitless: int = 0  # renderings of kinds that have never gained


@dataclass(slots=True, eq=False)
class KindStats:
    """What is known of one kind of page on one host."""

    host: str
    totals: HostStats
    credit: int = _TRIALS
    running: int = 0
    skipped: int = 0
    gained: bool = False

    def advise(self) -> Advice:
        affordable = self.totals.fruitless < _FRUITLESS_TRIALS + self.totals.pages // _PAGES_PER_TRIAL
        if self.credit > self.running and (self.gained or affordable):
            return Advice.RENDER
        if self.running:
            return Advice.WAIT
        self.skipped += 1
        return Advice.RENDER if self.skipped in _RETRIALS else Advice.SKIP


@dataclass(slots=True)
class Learner:
    """It forgets the kinds that it has not met for longest, which costs their trials again."""

    _kinds: LRUCache[tuple[str, int], KindStats] = field(default_factory=lambda: LRUCache(_KINDS_KEPT))
    _hosts: LRUCache[str, HostStats] = field(default_factory=lambda: LRUCache(_HOSTS_KEPT))
    _finds: set[int] = field(default_factory=set)

    def meet(self, host: str, kind: int) -> KindStats:
        totals = self._hosts.setdefault(host, HostStats())
        stats = self._kinds.setdefault((host, kind), KindStats(host, totals))
        totals.pages += 1
        return stats

    def learn(self, stats: KindStats, links: Iterable[str] = (), text: bool = False) -> None:
        """Take note of what one rendering gained."""
        finds = {hash((stats.host, url)) for url in links}
        if text or not finds <= self._finds:
            stats.credit, stats.gained = _CREDIT, True
        else:
            stats.credit -= _REPEAT_COST if finds and stats.gained else 1
            stats.totals.fruitless += not stats.gained
        if len(self._finds) > _FINDS_KEPT:
            self._finds.clear()
        self._finds |= finds
