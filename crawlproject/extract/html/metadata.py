"""A page's headline, author and dates: from its structured data, or else from the lines around its heading."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any
from urllib.parse import urlsplit

from selectolax.lexbor import LexborNode

from crawlproject.extract.html.code import ancestors
from crawlproject.extract.html.content import LEVELS, Content
from crawlproject.extract.html.dates import date_in, date_in_url, has_year, read_date
from crawlproject.extract.html.elements import Attributes
from crawlproject.extract.html.structured import Item, listed, types_of
from crawlproject.extract.html.text import one_line
from crawlproject.extract.html.view import View
from crawlproject.extract.language import detect_language, standard_tag

_STORY = re.compile(r"Article|Posting|Recipe|Report|Question|HowTo|Review$").search
_NO_STORY = re.compile(r"Comment|Image|Video|Organization|WebSite|Person|Answer").search
_PUBLISHED = (
    "article:published_time", "og:article:published_time", "og:published_time", "citation_publication_date",
    "citation_date", "dcterms.issued", "dc.date.issued", "dcterms.created", "dc.date", "dcterms.date",
    "parsely-pub-date", "sailthru.date", "publish_date", "publish-date", "publishdate", "pubdate", "published_time",
    "datepublished", "published-date", "published_at", "date",
)  # fmt: skip
_MODIFIED = ("article:modified_time", "og:updated_time", "dcterms.modified", "dc.date.modified", "last-modified")
_AUTHORS = ("author", "article:author", "citation_author", "dc.creator", "dcterms.creator", "parsely-author")
_SEPARATOR = re.compile(r" +(?:[-–—|·•»«/]|::) +| *[|｜] *")
_UPDATED = re.compile(r"updated|modified|edited|revised|reviewed|aktualisiert|mis à jour|actualizado", re.I).search
_NAMED_PUBLISHED = re.compile(r"(?:^| )(?:dt-)?published(?: |$)").search  # the classes of hAtom and h-entry
_BYLINE = re.compile(
    r"(?:(?:[Ww]ritten|[Pp]osted) by:?|[Bb]y:?|BY|Author:|Von|Par|Por) "
    r"((?:[A-ZÀ-Þ][\w.'’-]*(?: (?:and )?|$|(?=,))){2,6})"
).match
_GENERIC_DOMAINS = ("ai", "cc", "co", "fm", "gg", "io", "me", "sh", "tv", "ws")  # countries' own, but sold to all
_BEFORE, _AFTER = 4, 14  # passages around the heading in which a byline may stand
_SHORT_LINE = 130
_MOST_TIMES = 10
_DEEPEST = 16  # elements between a `time` and its `article`
_HEADLINE_LENGTH, _AUTHOR_LENGTH = 500, 200


class Metadata:
    def __init__(self, view: View, content: Content, url: str, lang: str | None = None) -> None:
        self._lang = lang
        self._view, self._content, self._url = view, content, url
        self._meta = view.structured.meta
        self._all_things = view.structured.things()
        things = [one for one in self._all_things if not _NO_STORY(" ".join(types_of(one)))]
        self._things = sorted(things, key=lambda one: not _STORY(" ".join(types_of(one))))

    @cached_property
    def _heading(self) -> int | None:
        """The block of the heading that the page's titles repeat, or else of the content's first `h1`."""
        outline = self._content.view.outline
        titles = _plain(" ".join([self._view.title, self._meta.get("og:title", ""), *self._said("headline")]))
        first = None
        for block in self._content.heading_blocks[:5]:
            level, words = LEVELS[outline.blocks[block][1]], _plain(outline.text_of(block))
            if words != _plain(self._meta.get("og:site_name", "")):
                if words in titles and (level == 1 or 3 * len(words) > len(self._view.title)):
                    return block
                first = block if first is None and level == 1 else first
        return first

    def headline(self) -> str | None:
        title = self._view.title or self._meta.get("og:title", "")
        if self._heading is not None:
            heading = self._content.view.outline.text_of(self._heading)
            is_site_name = _plain(heading) in map(_plain, _SEPARATOR.split(title)[1:][-1:])
            if not is_site_name and (_plain(heading) in _plain(title) or self._is_designed or not title):
                return heading[:_HEADLINE_LENGTH]
        said = next(self._said("headline"), None) or self._meta.get("og:title") or title
        return self._without_site_name(one_line(said, _HEADLINE_LENGTH)) or None

    @property
    def _is_designed(self) -> bool:
        """Its title is then written for search engines, and its heading for readers."""
        return bool(self._things) or "og:title" in self._meta

    def _without_site_name(self, title: str) -> str:
        cuts = list(_SEPARATOR.finditer(title))
        if not cuts:
            return title
        site = _plain(self._meta.get("og:site_name", ""))
        first, last = title[: cuts[0].start()], title[cuts[-1].end() :]
        if site and _plain(first) == site:
            return title[cuts[0].end() :]
        return title[: cuts[-1].start()] if len(last) <= 50 else title

    def _said(self, name: str) -> Iterator[str]:
        for thing in self._things:
            for value in listed(thing.get(name)):
                if isinstance(value, str):
                    yield html.unescape(value)

    def author(self) -> str | None:
        named = (", ".join(dict.fromkeys(self._names(thing.get("author")))) for thing in self._things)
        bylines = (found[1].removesuffix("and ") for line in self._near_heading if (found := _BYLINE(line)))
        for name in chain(named, map(self._meta.get, _AUTHORS), bylines):
            if name and "://" not in name and (name := one_line(html.unescape(name), _AUTHOR_LENGTH)):
                return name.removeprefix("By ").removeprefix("by ")
        return None

    def _names(self, people: Any) -> Iterator[str]:
        for person in listed(people)[:20]:
            if isinstance(person, dict):
                person = person.get("name") or self._referred(person.get("@id")).get("name")
            if isinstance(person, str) and person.strip():
                yield person.strip()

    def _referred(self, identifier: object) -> Item:
        return next((thing for thing in self._all_things if identifier and thing.get("@id") == identifier), {})

    @cached_property
    def _language(self) -> str | None:
        """For dates. English is written in two orders, so a country's domain stands in for a region."""
        language = self._lang or detect_language(self._content.text)
        domain = (urlsplit(self._url).hostname or "").rpartition(".")[2]
        is_country = len(domain) == 2 and domain not in _GENERIC_DOMAINS
        return standard_tag(f"en-{domain}") if language == "en" and is_country else language

    def _read_date(self, value: object) -> str | None:
        return read_date(value, lambda: self._language)

    def published(self) -> str | None:
        said = chain(self._said("datePublished"), map(self._meta.get, _PUBLISHED), self._said("dateCreated"))
        return (
            next(filter(None, map(self._read_date, said)), None)
            or self._shown_date(self._near_heading, is_update=False)
            or date_in_url(self._url)
            or self._marked_date()
            or self._article_date()
            or self._shown_date(self._around_content(), is_update=False)
            or self._shown_date(self._near_heading, is_update=True)
        )

    def modified(self) -> str | None:
        said = chain(self._said("dateModified"), map(self._meta.get, _MODIFIED))
        return next(filter(None, map(self._read_date, said)), None) or self._shown_date(
            self._near_heading, is_update=True
        )

    @cached_property
    def _near_heading(self) -> list[str]:
        """The short lines after the heading, and then those before it."""
        outline, kept = self._content.view.outline, self._content.kept
        if self._heading is not None:
            start, end = outline.starts[self._heading], outline.ends[self._heading]
        else:
            start = end = kept.index(True) if any(kept) else 0
        return _short_lines(
            [*outline.passages[end : end + _AFTER], *outline.passages[max(start - _BEFORE, 0) : start][::-1]]
        )

    def _around_content(self) -> list[str]:
        """The short lines at both ends of the content. Dates among long prose are what it is about."""
        passages, kept = self._content.view.outline.passages, self._content.kept
        if not any(kept):
            return []
        start, end = kept.index(True), len(kept) - kept[::-1].index(True)
        near = [*passages[start : start + _BEFORE], *passages[max(start - _AFTER, 0) : start][::-1]]
        return _short_lines([*near, *passages[end : end + _BEFORE]])

    @cached_property
    def _times(self) -> list[tuple[LexborNode, Attributes]]:
        return [(node, about) for tag, node, about in self._content.view.noted if tag == "time"][:_MOST_TIMES]

    def _marked_date(self) -> str | None:
        """Microdata outside any item that we read, or the page's only `time`."""
        marked = (about for _, _, about in self._view.noted if about.get("itemprop") == "datePublished")
        values = [about.get("content") or about.get("datetime") for about in marked]
        values.append(_only_moment(about for _, about in self._times))
        return next(filter(None, map(self._read_date, values)), None)

    def _article_date(self) -> str | None:
        """The `time` of the heading's `article`, wherever in it that stands. Comments are articles of their own."""
        blocks = self._content.view.outline.blocks
        article = None if self._heading is None else _article_of(blocks[self._heading][0])
        if article is None:
            return None
        own = [about for node, about in self._times if _article_of(node) == article]
        named = [about for about in own if _NAMED_PUBLISHED(about.get("class") or "")]
        return self._read_date(_only_moment(named or own))

    def _shown_date(self, lines: list[str], is_update: bool) -> str | None:
        """A `time` element gives the exact moment of a line such as "3 days ago"."""
        for line in lines:
            if not self._times and not has_year(line):
                continue
            if word := _UPDATED(line):
                line = line[word.start() :] if is_update else line[: word.start()]
            elif is_update:
                continue
            moments = (self._read_date(moment) for words, moment in self._shown_times if words and words in line)
            if found := next(filter(None, moments), None) or date_in(line, lambda: self._language):
                return found
        return None

    @cached_property
    def _shown_times(self) -> list[tuple[str, str | None]]:
        return [(one_line(node.text(), _SHORT_LINE), about.get("datetime")) for node, about in self._times]


def _only_moment(times: Iterable[Attributes]) -> str | None:
    """The `datetime` on which all these `time` elements agree."""
    moments = {about.get("datetime") for about in times}
    return moments.pop() if len(moments) == 1 else None


def _article_of(node: LexborNode) -> int | None:
    """The identity of the nearest `article` around a node."""
    return next((outer.mem_id for outer in ancestors(node, _DEEPEST) if outer.tag == "article"), None)


def _short_lines(passages: list[str]) -> list[str]:
    return [line for passage in passages if len(passage) < _SHORT_LINE for line in passage.split("\n")]


def _plain(text: str) -> str:
    """Titles and headings differ in their quotation marks, dashes and case."""
    return "".join(filter(str.isalnum, text[: 3 * _HEADLINE_LENGTH].lower()))
