"""Families of URLs that go on for ever and give nothing new."""

from __future__ import annotations

import re
from collections import Counter, OrderedDict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import repeat

from crawlproject.model import UrlRow
from crawlproject.policy.urls import host_of, path_of, target_of

BARREN_RUN = 50  # barren pages in a row that end a family
_FEW_TRIPLES = 3  # no more than this many unseen word triples is "almost none"
_SUSPECT_RUN = 10  # a link into a family that has been dry this long is no discovery
_LONGEST_REST = 31  # a fertile family has one page in 32 read, since reading costs as much as parsing
_WORDS_READ = 20_000
_TRIPLES_KEPT = 150_000
_FAMILIES_KEPT = 20_000

_DIGITS = re.compile(r"(?<!%)(?<!%[0-9A-F])\d+")  # but not those of an escape, which spell a letter
_FIGURE = re.compile(r"\d+")


def family_of(url: str) -> str:
    """The host and the path with its digits masked, with or without a query."""
    path, mark, _ = target_of(url).partition("?")
    return host_of(url) + _DIGITS.sub("#", path)[:300] + mark


def family_left(row: UrlRow, traps: Collection[str]) -> str | None:
    """The family, among those that its host has left, for whose sake the URL is not to be requested."""
    return family if (family := family_of(row.url)) in traps else None


def repeats_segments(url: str) -> bool:
    """Has a relative link kept growing the path? Figures may repeat, as in `/1/1/1/1`, but not without end."""
    if url.count("/") < 6:
        return False
    counts = Counter(filter(None, path_of(url).split("/")))
    return any(count >= (8 if len(segment) < 3 else 4) for segment, count in counts.items())


@dataclass(slots=True)
class _Family:
    dry: int = 0  # pages in a row with no new text
    barren: int = 0  # pages in a row with no new text and no new link
    rest: int = 0  # pages to pass unread
    fertile: int = 0  # pages in a row that were read and gave new text


class TrapDetector:
    """Watches the pages of each family go by, in bounded memory. To forget only makes it slower to leave."""

    def __init__(self) -> None:
        self._families: OrderedDict[str, _Family] = OrderedDict()
        self._recent: set[int] = set()
        self._older: set[int] = set()

    def observe(self, url: str, text: str, new_links: Iterable[str]) -> str | None:
        """Take in a page fetched for the first time, and give its family if this page ends it."""
        name = family_of(url)
        family = self._families.get(name)
        if family is None:
            self._families[name] = _Family()
            if len(self._families) > _FAMILIES_KEPT:
                self._families.popitem(last=False)
            return None  # on many sites each page is a family of one, and none need be read
        self._families.move_to_end(name)
        if family.rest:
            family.rest -= 1
        elif self._adds_text(url, text):
            family.dry = family.barren = 0
            family.fertile += 1
            family.rest = min(family.fertile // 2, _LONGEST_REST)
        else:
            family.fertile = 0
            family.dry += 1
            family.barren = 0 if any(self._is_discovery(link, name) for link in new_links) else family.barren + 1
        return name if family.barren >= BARREN_RUN else None

    def _is_discovery(self, link: str, source_family: str) -> bool:
        name = family_of(link)
        return name != source_family and (name not in self._families or self._families[name].dry < _SUSPECT_RUN)

    def _adds_text(self, url: str, text: str) -> bool:
        if own := {figure.lstrip("0") for figure in _FIGURE.findall(target_of(url))}:
            text = _FIGURE.sub(lambda figure: "#" if figure[0].lstrip("0") in own else figure[0], text)
        words = ["", "", *text.split(maxsplit=_WORDS_READ)]
        triples = set(map(hash, zip(repeat(host_of(url)), words, words[1:], words[2:], strict=False)))
        unseen = len(triples - self._recent - self._older)
        if len(self._recent) > _TRIPLES_KEPT:
            self._older, self._recent = self._recent, set()
        self._recent |= triples
        return unseen > _FEW_TRIPLES or unseen * 10 > len(triples)
