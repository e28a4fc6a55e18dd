"""Finds what a page says of its own, for telling a change and a copy.

Main content is a guess, which must not hide a price or a reply. So a passage is left out only where the markup says
that it is furniture. One that may be either is marked as doubtful, and the site's other pages decide if it changes.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import accumulate, compress

from selectolax.lexbor import LexborNode

from crawlproject.extract.html.content import LEVELS, Content
from crawlproject.extract.html.corrections import find_price, find_stock
from crawlproject.extract.html.outline import Outline
from crawlproject.extract.html.text import tag_ids
from crawlproject.policy.changes import DOUBTFUL, OWN, TARGET, stable_lines, stable_target
from crawlproject.policy.urls import target_of

_NAV, _FOOTER, _HEADER, _ASIDE, _DIALOG = map(tag_ids, ["nav", "footer", "header", "aside", "dialog"])
_MAIN, _ARTICLE, _H1 = map(tag_ids, ["main", "article", "h1"])
_VALUE = tag_ids("dd td")
_LANDMARKS = _NAV | _FOOTER | _HEADER | _ASIDE | _DIALOG | _MAIN
_SURE_ROLES = frozenset({"navigation", "contentinfo", "banner", "search", "menubar"})
_LIKELY_ROLES = frozenset({"complementary", "menu", "dialog", "alertdialog"})
_NAME_PARTS = re.compile(r"[a-z]+|[A-Z][a-z]*").findall
_SURE_NAMES = frozenset({
    "related", "recommended", "recommendations", "upsell", "upsells", "crosssell", "similar", "trending", "ads",
    "advert", "advertisement", "adsbygoogle", "sponsored", "breadcrumb", "breadcrumbs",
})  # fmt: skip
_LIKELY_NAMES = frozenset({
    "nav", "navbar", "navigation", "menu", "sidebar", "footer", "masthead", "toolbar", "pagination", "pager", "share",
    "sharing", "social", "newsletter", "widget", "cookie", "cookies", "consent", "promo", "banner", "popular", "ad",
})  # fmt: skip
_COUNTER_NAMES = frozenset({"views", "viewcount", "hits", "visits", "pageviews"})
_TELLING = _SURE_NAMES | _LIKELY_NAMES | _COUNTER_NAMES
_STATE_WORDS = frozenset({"has", "with", "no", "is", "tag", "category"})  # as in `has-sidebar` or `tag-social`
_RECOMMENDS = re.compile(
    r"(?:you (?:may|might) also|related|similar|recommended|(?:most )?popular|trending|recently viewed|read next"
    r"|customers (?:who|also)|(?:recent|latest) (?:posts|comments)|more (?:from|like))\b.{0,40}",
    re.I,
).fullmatch
_COUNTER_LENGTH, _OFFER_LENGTH = 20, 25
_BOX_PASSAGES = 8
_MOST_TARGETS = 2000


class _Margin(IntEnum):
    """How sure the markup is that a block is furniture."""

    NONE = 0
    LIKELY = 1
    SURE = 2


def own_lines(content: Content, url: str) -> str:
    """The page's own passages and link targets, one to a line, each after a mark of policy/changes.py."""
    outline = content.view.outline
    if not outline.passages:
        return ""
    if content.view.has_chosen_content:
        chosen = list(compress(range(len(content.kept)), content.kept)) or [0]
        marks = [OWN if is_kept else "" for is_kept in content.kept]
        holder, margins = _holder(outline, chosen[0], chosen[-1]), []
        if outline.ends[holder] - outline.starts[holder] > len(chosen):  # it holds what the user has not chosen too
            return stable_lines(marks, outline.passages)
    else:
        page = _Regions(content)
        marks, holder, margins = page.marks(), page.holder, page.margin_blocks
    targets = (f"{TARGET}{target}" for target in _targets(outline, holder, margins, url))
    return "\n".join([stable_lines(marks, outline.passages), *targets])


class _Regions:
    """A page's margins, its `main` element, and its story: the least block with its title and its main content."""

    def __init__(self, content: Content) -> None:
        self._outline = outline = content.view.outline
        self._kept = content.kept
        prose = (len(passage) - linked for passage, linked in zip(outline.passages, outline.linked, strict=True))
        self._sums = [0, *accumulate(prose)]
        self._margins = [_Margin.NONE] * len(outline.passages)
        self._main = range(0)
        self.margin_blocks: list[int] = []
        self._title = self._find_title(content)
        self._find_margins()
        self.holder, self._story = self._find_story(content)

    def marks(self) -> list[str]:
        """For each passage: its mark, or nothing if it is furniture."""
        outline, story, main = self._outline, self._story, self._main
        marks, offers = [], set(self._offers_aside())
        for at, (passage, linked, is_kept, margin) in enumerate(
            zip(outline.passages, outline.linked, self._kept, self._margins, strict=True)
        ):
            is_link = 3 * linked >= 2 * len(passage)
            if margin is _Margin.SURE:
                marks.append("")
            elif at in offers:
                marks.append(OWN)
            elif at in story and not margin:
                marks.append(DOUBTFUL if is_link else OWN)
            elif is_kept:
                marks.append(DOUBTFUL)
            elif is_link:
                marks.append(DOUBTFUL if at in main and not margin else "")
            elif at in story or at in main or not (main or margin) or self._is_fact(at):
                marks.append(DOUBTFUL)
            else:
                marks.append("")
        return marks

    def _offers_aside(self) -> Iterator[int]:
        """A side box with no link has this page's own price and stock line, even if all pages have the same."""
        outline = self._outline
        for block in self.margin_blocks:
            node, tag, _ = outline.blocks[block]
            places = range(outline.starts[block], outline.ends[block])
            if tag in _ASIDE and len(places) <= _BOX_PASSAGES and node.css_first("a[href]") is None:
                yield from (at for at in places if _is_offer(outline.passages[at]))

    def _is_fact(self, at: int) -> bool:
        """A price, a stock line, or a value in a table or a list of terms."""
        outline = self._outline
        passage = outline.passages[at]
        return outline.blocks[outline.owners[at]][1] in _VALUE or bool(find_price(passage)) or _is_offer(passage)

    def _find_title(self, content: Content) -> int | None:
        """The place of its first passage."""
        starts = self._outline.starts
        if content.title_block is not None:
            return starts[content.title_block]
        return next((starts[block] for block in self._outline.with_tag(_H1) if self._kept[starts[block]]), None)

    def _find_margins(self) -> None:
        outline, sure_until = self._outline, 0
        for block, (_, tag, about) in enumerate(outline.blocks):
            start, end = outline.starts[block], outline.ends[block]
            if not (about or tag in _LANDMARKS) or not block or start == end or start < sure_until:
                continue
            role = about.get("role")
            if not (role or tag in _LANDMARKS or _telling_words(about.get("class")) or _telling_words(about.get("id"))):
                continue
            if tag in _MAIN or role == "main":
                if any(self._kept[start:end]) and end - start > len(self._main):
                    self._main = range(start, end)
            elif (margin := self._margin_of(block, tag, role)) and self._mark(block, margin) and margin is _Margin.SURE:
                sure_until = end
        for heading in outline.with_tag(frozenset(LEVELS) - _H1):
            box, start = outline.parents[heading], outline.starts[heading]
            if outline.starts[box] == start and _RECOMMENDS(outline.passages[start]) and self._has_links(box):
                self._mark(box, _Margin.SURE)

    def _margin_of(self, block: int, tag: int, role: str | None) -> _Margin:
        outline = self._outline
        if tag in _NAV or role in _SURE_ROLES:
            return _Margin.SURE
        if tag in _FOOTER or tag in _HEADER:
            if any(outline.blocks[outer][1] in _ARTICLE | _MAIN for outer in outline.ancestors(block)):
                return _Margin.NONE
            return _Margin.SURE if tag in _FOOTER and not outline.parents[block] else _Margin.LIKELY
        about = outline.blocks[block][2]
        words = _telling_words(about.get("id")) | _telling_words(about.get("class"))
        if not _COUNTER_NAMES.isdisjoint(words) and self._size(block) <= _COUNTER_LENGTH:
            return _Margin.SURE
        if not _SURE_NAMES.isdisjoint(words):
            return _Margin.SURE if self._has_links(block) or not self._is_kept(block) else _Margin.LIKELY
        is_likely = tag in _ASIDE or tag in _DIALOG or role in _LIKELY_ROLES or not _LIKELY_NAMES.isdisjoint(words)
        return _Margin.LIKELY if is_likely else _Margin.NONE

    def _mark(self, block: int, margin: _Margin) -> bool:
        """A block is no margin if the story is in it, as when a theme forgets an end tag."""
        start, end = self._outline.starts[block], self._outline.ends[block]
        holds_title = self._title is not None and start <= self._title < end
        holds_most = 2 * self._size(block) > self._sums[-1] and self._is_kept(block)
        if holds_most or (holds_title and self._outline.blocks[block][1] not in _NAV):
            return False
        self._margins[start:end] = [max(margin, other) for other in self._margins[start:end]]
        self.margin_blocks.append(block)
        return True

    def _find_story(self, content: Content) -> tuple[int, range]:
        outline = self._outline
        core = content.core or range(len(self._kept))
        places = [at for at in core if self._kept[at] and not self._margins[at]]
        places += [] if self._title is None else [self._title]
        if not places:
            return 0, range(0)
        first, last = min(places), max(places)
        holder = _holder(outline, first, last)
        return holder, range(outline.starts[holder], outline.ends[holder]) if holder else range(first, last + 1)

    def _size(self, block: int) -> int:
        return self._sums[self._outline.ends[block]] - self._sums[self._outline.starts[block]]

    def _is_kept(self, block: int) -> bool:
        return any(self._kept[self._outline.starts[block] : self._outline.ends[block]])

    def _has_links(self, block: int) -> bool:
        """As a box of teasers has, and a section of prose has not."""
        linked = sum(self._outline.linked[self._outline.starts[block] : self._outline.ends[block]])
        return 4 * linked > self._size(block)


def _is_offer(passage: str) -> bool:
    return len(passage) <= _OFFER_LENGTH and bool(find_price(passage) or find_stock(passage))


@lru_cache(maxsize=8192)
def _telling_words(names: str | None) -> frozenset[str]:
    """Those in a block's id or classes that may name furniture."""
    split = ([word.lower() for word in _NAME_PARTS(name)] for name in (names or "").split())
    return _TELLING.intersection(word for words in split if _STATE_WORDS.isdisjoint(words) for word in words)


def _holder(outline: Outline, first: int, last: int) -> int:
    """The innermost block that holds both passages."""
    spans = enumerate(zip(outline.starts, outline.ends, strict=True))
    return max((block for block, (start, end) in spans if start <= first and last < end), default=0)


def _targets(outline: Outline, holder: int, margins: list[int], url: str) -> Iterator[str]:
    """Of the links and images in the holder, but for those in its margins. A link in a sentence is the page's own."""
    start, end = outline.starts[holder], outline.ends[holder]
    inner = (block for block in margins if block > holder and start <= outline.starts[block] < end)
    left_out = {node.mem_id for block in inner for node in outline.blocks[block][0].css("a, img")}
    marks: dict[str, str] = {}
    for node in outline.blocks[holder][0].css("a[href], img[src]:not([src^='data:'])")[:_MOST_TARGETS]:
        if node.mem_id not in left_out:
            reference = node.attrs.get("href") or (node.attrs.get("src") or "").partition("?")[0].rpartition("/")[2]
            if reference not in marks:
                marks[reference] = OWN if _is_in_sentence(node) else DOUBTFUL
    own = target_of(url)
    for reference, mark in marks.items():
        if target := stable_target(reference, own):
            yield mark + target


def _is_in_sentence(link: LexborNode) -> bool:
    parent = link.parent
    return parent is not None and parent.tag == "p" and any(map(str.isalpha, parent.text(deep=False)))
