"""What a fetched sample says about the other URLs of its pattern."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from crawlproject.model import Link, LinkMark, Outcome, Page, Role, UrlRow, Via
from crawlproject.policy import link_words as words
from crawlproject.policy.accounts import redirects_to_sign_in
from crawlproject.policy.learning.lessons import Evidence
from crawlproject.policy.learning.novelty import News
from crawlproject.policy.link_words import joined, parts_of, words_in
from crawlproject.policy.text import overlap, words_of
from crawlproject.policy.url_patterns import (
    Kind,
    Pattern,
    family_of,
    has_hash,
    is_about_referrer,
    is_from_data,
    list_of,
    names_a_view,
)
from crawlproject.policy.urls import normalize, path_and_query, path_of, site_of, target_of

_REPEATED = 0.9
_FEW_TRIPLES = 30
_SHORT_TEXT = 400
_SHARE_OF_LINKS = 0.15  # of a list's text
_LINKS_READ = 1000
_MARKUP_READ = 300_000
_DENIED = (401, 403, 405)
_MISSING = (404, 410)
_ITEM_BELOW = re.compile(r"\*/[^/?#]+/#/?$").search  # as in /lamp/reviews/7
_PIECES = re.compile(r"[^/?&=.]+").findall
_FORMS = re.compile(rb"<form\b([^<>]*+)>(.*?)(?:</form|\Z)", re.I | re.S).findall
_POSTS = re.compile(rb"""\smethod\s*=\s*["']?post""", re.I).search
_ACTION = re.compile(rb"""\saction\s*=\s*["']?([^"'\s]*)""", re.I).search
_FILLED_IN = re.compile(rb"<textarea\b[^<>]*+>\s*+[^<\s]", re.I).search
_FIELD = re.compile(rb"""<(?:textarea|select|input(?![^<>]*type\s*=\s*["']?(?:hidden|submit)))""", re.I).search


class Source(NamedTuple):
    """A stored page that a sample is compared with."""

    text: str = ""
    content: str = ""


NO_SOURCE = Source()


def is_sorting(pattern: Pattern) -> bool:
    name = pattern.name[1:]
    is_named = joined(name) in words.SORTING or not words.SORTING.isdisjoint(words_in(name))
    return pattern.kind is Kind.PARAMETER and is_named


def is_telling(pattern: Pattern, row: UrlRow) -> bool:
    """Could the row's answer count against the pattern? Pages that only share one, such as /item/#, must be copies."""
    if pattern.kind is not Kind.SHAPE or "*" in pattern.name or is_from_data(row) or row.mark == LinkMark.NOFOLLOW:
        return True
    return row.referrer in (row.duplicate_of, row.redirect_to)


def items_of(page: Page, url: str) -> list[Link]:
    """The links that may be the items of a list: those to other pages of the site that do not carry this URL along."""
    path, query = path_and_query(url)
    site, pairs, found = site_of(url), set(query.split("&")), []
    for link in page.links[:_LINKS_READ]:
        if link.role is not Role.PAGE or link.mark or not link.anchor or site_of(link.url) != site:
            continue
        its_path, its_query = path_and_query(link.url)
        is_variant = its_path == path and (parts_of(url).has_named_path or family_of(link.url) == family_of(url))
        if is_variant or ((its_query or "/page/" in its_path) and list_of(link.url)):
            continue
        if not its_query or (pairs.isdisjoint(its_query.split("&")) and f"={path}" not in unquote(its_query)):
            found.append(link)
    return found


class Permalink(NamedTuple):
    folder: str  # it ends with a hash
    file: str  # the path below that


def permalinks_of(page: Page, url: str) -> list[Permalink]:
    """The page's links to its own file below a hash."""
    ending, found = url[url.rindex("/") :], list[Permalink]()
    if ending == "/" or "?" in url:
        return found
    for link in page.links:
        if link.url.endswith(ending) and has_hash(link.url) and link.url.split("/")[:4] == url.split("/")[:4]:
            segments = path_of(link.url).split("/")
            cut = 1 + next((at for at, segment in enumerate(segments) if has_hash(f"/{segment}")), 0)
            file = "/".join(segments[cut:])
            if cut > 2 and file and url.endswith(f"/{file}"):
                found.append(Permalink("/".join(segments[:cut]), file))
    return found


@dataclass
class Sample:
    row: UrlRow
    outcome: Outcome
    source: Source  # the page that links to it
    bare: Source = NO_SOURCE  # the page at its path without a query
    news: News = News.NOTHING
    is_first_list: bool = False  # no other with its path has been read, so its items cannot be compared
    has_new_picture: bool = False
    has_new_items: bool = False  # that no page with its path has listed

    def is_named(self, pattern: Pattern) -> bool:
        """Does the link's label, or what its URL adds to that of its page, say that it is a view?"""
        url, source = self.row.url, self.row.referrer or ""
        is_below_hash = pattern.name.endswith("*") and has_hash(url) and not has_hash(source)
        return pattern.kind is Kind.FOLDER or is_below_hash or names_a_view("/".join((*self._added, self._label)))

    def evidence(self, pattern: Pattern) -> Evidence | None:
        """None if it is a page or a file in its own right, or says nothing either way."""
        row = self.row
        if pattern.kind is Kind.GUESS:
            return Evidence.MISSING if row.http_status in _MISSING else None
        if pattern.kind is Kind.QUERY:
            return self._ignored_query(pattern)
        if row.redirect_to is not None:
            return self._redirect(pattern, row.redirect_to)
        if row.digest is None:
            return Evidence.DATA if is_from_data(row) and row.http_status in _DENIED else None
        if not row.readable:
            return self._unreadable()
        if is_from_data(row) and pattern.kind is Kind.SHAPE:
            return None
        if pattern.kind is Kind.FOLDER:
            return Evidence.REVISION if self.news < News.TEXT and "html" in (row.content_type or "") else None
        return self._variant(pattern) if pattern.kind is Kind.PARAMETER else self._derived(pattern)

    def _ignored_query(self, pattern: Pattern) -> Evidence | None:
        """On one path, a query may say which page it is. That several are copies of one another proves nothing."""
        row = self.row
        bare, original = row.url.partition("?")[0], row.duplicate_of or row.redirect_to or ""
        if pattern.is_first_page:
            unpaged = {pair for pair in row.url.partition("?")[2].split("&") if pair != pattern.name[3:]}
            its_path, _, its_query = original.partition("?")
            return Evidence.COPY if its_path == bare and set(filter(None, its_query.split("&"))) == unpaged else None
        if original == bare or self._repeats_bare or (pattern.is_query_on_any_path and original.startswith(f"{bare}?")):
            return Evidence.COPY
        return Evidence.NOINDEX if pattern.is_query_on_any_path and row.noindex else None

    @property
    def repeats_own_path(self) -> bool:
        """Has it the very text of a page with its path: the one without a query, or the one that links to it?"""
        if self._repeats_bare:
            return True
        row, page = self.row, self.outcome.page
        is_same_path = row.url.partition("?")[0] == (row.referrer or "").partition("?")[0]
        return is_same_path and not self.has_new_items and bool(page and page.text and page.text == self.source.text)

    @property
    def is_known_list(self) -> bool:
        """Is it a list of items that other lists with its path have shown?"""
        return not self.has_new_items and self.news <= News.LABELS and self._is_list

    def _redirect(self, pattern: Pattern, target: str) -> Evidence | None:
        if target == self.row.referrer:
            return Evidence.RETURNS
        is_about_source = is_about_referrer(self.row) or pattern.kind is Kind.PARAMETER
        asks = is_about_source and redirects_to_sign_in(self.row.url, target, self.row.http_status)
        return Evidence.SIGN_IN if asks else None

    def _unreadable(self) -> Evidence | None:
        row, kind = self.row, self.row.content_type or ""
        if row.noindex or "html" in kind:
            return None if is_from_data(row) else Evidence.NOINDEX
        return Evidence.DATA if kind.endswith(("json", "xml")) and row.via not in (Via.JS, Via.DOM) else None

    def _variant(self, pattern: Pattern) -> Evidence | None:
        """The same path with another query."""
        if self._is_copy:
            return Evidence.COPY
        if is_sorting(pattern) and (self._is_list or self.news < News.FIGURES):
            return Evidence.LIST
        if self.has_new_items:
            return None
        if self.is_known_list:
            return Evidence.LIST
        if self._is_other_format(pattern):
            return Evidence.FORMAT
        is_empty = self.news is News.NOTHING or self.row.duplicate_of is not None
        return self._form(pattern) or (Evidence.EMPTY if is_empty else None)

    def _derived(self, pattern: Pattern) -> Evidence | None:
        """A URL that is made from that of the page that links to it."""
        name, row = pattern.name, self.row
        if "*" not in name:
            return Evidence.COPY if row.duplicate_of is not None else None
        if self._is_other_format(pattern):
            return Evidence.FORMAT
        if form := self._form(pattern):
            return form
        if name.rstrip("/").rpartition("/")[2].startswith("*") and "?" not in name:
            return (
                None  # the same name in another folder may be a translation or a version, of which a few pages differ
            )
        if self._is_copy:
            return Evidence.COPY
        # A page's one page of reviews or comments is no excerpt: it holds the rest as soon as there are many.
        is_contained = self._content and all(line in self.source.text for line in self._content.split("\n"))
        return Evidence.EXCERPT if _ITEM_BELOW(name) and is_contained else None

    def _is_other_format(self, pattern: Pattern) -> bool:
        """A history of prices is no view, whatever its name: it must repeat its page, or list only what is known."""
        if not self.is_named(pattern):
            return False
        if self.row.referrer in (self.row.canonical, self.row.duplicate_of):
            return True
        shared, ours, _ = overlap(self._content, self.source.text)
        if not words.FORMATS.isdisjoint(self._added):  # what a diff shows of an older text is no news
            return 10 * shared >= ours > 0
        return self.news < News.TEXT and (4 * shared >= ours > 0 or (self._is_list and self.news <= News.LABELS))

    def _form(self, pattern: Pattern) -> Evidence | None:
        """A form that posts to its own page. It is a command if it edits, confirms, or has a verb for a name."""
        capture, url = self.outcome.capture, self.row.url
        for attributes, inside in _FORMS(capture.body[:_MARKUP_READ]) if capture else ():
            action = _ACTION(attributes)
            target = normalize(action[1].decode(errors="replace"), url) if action else url
            if not _POSTS(attributes) or target is None or path_of(target) != path_of(url):
                continue
            if pattern.kind is Kind.PARAMETER and not _FILLED_IN(inside):
                continue  # the page without the parameter may have the same form
            is_short = len(self._content) <= _SHORT_TEXT
            in_path = {
                word for segment in parts_of(url).segments if segment in self._added for word in words_in(segment)
            }
            verbs = words.POSSIBLE_VERBS & {*in_path, *words_in(self._label)}
            if (_FILLED_IN(inside) or verbs) and (is_short or self.news < News.TEXT):
                return Evidence.COMMAND
            if verbs & in_path & words.VERBS:
                return Evidence.COMMAND
            if is_short and self.news < News.TEXT and not self._is_list:
                return Evidence.FORM if _FIELD(inside) else Evidence.COMMAND
        return None

    @property
    def _repeats_bare(self) -> bool:
        return bool(self._content) and self._content == self.bare.content and not self.has_new_picture

    @property
    def _content(self) -> str:
        return self.outcome.page.content if self.outcome.page else ""

    @cached_property
    def _added(self) -> set[str]:
        """The parts of its URL that the page that links to it lacks."""
        return set(_PIECES(target_of(self.row.url))) - set(_PIECES(self.row.referrer or ""))

    @property
    def _label(self) -> str:
        """A longer one is a title, such as "A history of tea"."""
        label = self.row.inlinks[0][1] if self.row.inlinks else ""
        return label if label.count(" ") < 3 else ""

    @cached_property
    def _is_copy(self) -> bool:
        """Nearly all of each text is in the other, and it has no figure of its own."""
        if self.row.duplicate_of == self.row.referrer:
            return True
        shared, ours, theirs = overlap(self._content, self.source.content)
        if ours < _FEW_TRIPLES or shared < _REPEATED * max(ours, theirs):
            return False
        return all(word.isalpha() for word in set(words_of(self._content)) - set(words_of(self.source.text)))

    @cached_property
    def _is_list(self) -> bool:
        page, content = self.outcome.page, self._content
        links = page.links[:_LINKS_READ] if page else []
        anchors = {link.anchor for link in links if link.anchor and link.anchor in content}
        return bool(anchors) and sum(map(len, anchors)) >= _SHARE_OF_LINKS * len(content)
