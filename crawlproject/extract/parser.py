"""Chooses how to read a response, by what it is."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import chain

from crawlproject import limits
from crawlproject.extract.css import add_style_links
from crawlproject.extract.data import add_json_links
from crawlproject.extract.decode import decode, decode_as, encoding_of
from crawlproject.extract.edits import editable_parts
from crawlproject.extract.errors import UnreadableError
from crawlproject.extract.feed import FEED_ROOTS, add_feed_links, add_xml_links
from crawlproject.extract.gzip import gunzip
from crawlproject.extract.html.fields import Fields, Rows
from crawlproject.extract.html.reader import HtmlReader, as_html
from crawlproject.extract.language import standard_tag
from crawlproject.extract.links import Links
from crawlproject.extract.markdown_links import add_markdown_links
from crawlproject.extract.relations import add_link_header, note_statement, obey_header, refresh_target
from crawlproject.extract.sitemap import SITEMAP_ROOTS, read_sitemap
from crawlproject.extract.usage import note_embedded_reservation
from crawlproject.extract.xml import tags
from crawlproject.model import Capture, Link, Page, Role, Script, Selectors, UrlRow, Via
from crawlproject.policy import media, office
from crawlproject.policy.per_host import PerHost
from crawlproject.policy.urls import path_of

#: Fills in a page from a body. It may raise anything, which costs that URL alone.
ContentParser = Callable[[Page, bytes], None]

PARSE_SECONDS = 20.0  # of CPU, and a tenth more for each MiB
_PAGES = (media.HTML, media.XHTML)
_TEXTS = (
    media.PLAIN, "text/markdown", "text/x-markdown", "text/x-rst", "text/prs.fallenstein.rst", "text/asciidoc",
    "text/csv", "text/tab-separated-values",
)  # fmt: skip
_SCRIPT, _CSS = "text/javascript", "text/css"
_CHARSET_RULE = re.compile(rb'@charset "([\w-]+)";').match
_STARTS_WITH_TAG = re.compile(rb"(?:\xef\xbb\xbf)?\s*+<").match


class ParseMode(Enum):
    """Where a response is parsed."""

    QUICK = auto()  # in the pool, from its lowest tier
    SLOW = auto()  # in the pool, from a higher tier: PDFs, office files and gzip
    OWN = auto()  # in this process, since a user's parser need not be picklable


@dataclass(frozen=True, slots=True)
class Parser:
    agent: str
    fields: Fields = field(default_factory=dict)
    others: Mapping[str, ContentParser] = field(default_factory=dict)  # by media type; they come before our own
    seconds: float = PARSE_SECONDS
    robots_tags: PerHost[str] = field(default_factory=lambda: PerHost("obey"))
    content_selector: PerHost[str | None] = field(default_factory=lambda: PerHost(None))
    ignore_selector: PerHost[str | None] = field(default_factory=lambda: PerHost(None))
    rows: Rows | None = None

    def mode(self, capture: Capture, dom: str | None = None) -> ParseMode:
        kind = media.HTML if dom is not None else self._media_type(capture)
        if kind in self.others:
            return ParseMode.OWN
        return ParseMode.SLOW if kind in (media.PDF, media.GZIP, *office.KINDS) else ParseMode.QUICK

    def portable(self) -> Parser:
        """A copy that can be sent to a parsing process."""
        return replace(self, fields=dict(self.fields), others={})

    def parse(self, row: UrlRow, capture: Capture, dom: str | None = None) -> Page:
        """Parse a response in this process, with no limit on time or memory. JS literals are a separate step.

        `dom` is the HTML after rendering, to be read in place of the body.

        Raises UnreadableError, or whatever a user's parser does.
        """
        kind = self._media_type(capture)
        if dom is not None and kind not in _PAGES:
            kind = media.HTML
        elif dom is None and kind not in self.others:
            kind = _as_loaded(kind, row, capture.body)
        page = self._read(row, capture, kind, dom)
        page.dom = dom
        return page

    def _media_type(self, capture: Capture) -> str:
        declared = media.media_type(_content_type(capture))
        if declared in self.others:
            return declared
        kind = media.sniff("" if declared in office.KINDS else declared, capture.body)
        return kind if kind in self.others else office.kind_of(declared, capture.body) or kind

    def _read(self, row: UrlRow, capture: Capture, kind: str, dom: str | None) -> Page:
        page, links = Page(row.url, kind, rendered=dom is not None), Links(row.url)
        body, content_type = capture.body, _content_type(capture)
        self._read_headers(page, links, capture)
        page.lang = header_language = standard_tag(capture.header("content-language"))
        if kind in self.others:
            _read_other(page, links, self.others[kind], body if dom is None else dom.encode(errors="replace"))
        elif kind in _PAGES:
            self._read_page(page, links, body, encoding_of(body, content_type, markup=True, url=row.url), dom)
        elif kind == media.PDF:
            from crawlproject.extract.pdf.reader import read_pdf

            read_pdf(page, links, body)
        elif kind in office.KINDS:
            from crawlproject.extract.office.reader import read_office

            read_office(page, links, body)
        elif media.is_script(kind):
            page.scripts = [Script(decode(body, content_type), row.url, row.base or row.referrer or row.url)]
        elif kind in _TEXTS:
            page.text, page.readable = decode(body, content_type, url=row.url).replace("\r\n", "\n").strip("\n"), True
            add_markdown_links(page, links)
        else:
            _read_data(links, kind, body, content_type)
        note_embedded_reservation(page, body)
        if self.robots_tags.of(row.url) == "ignore":
            page.noindex = page.nofollow = False
        page.links = list(links.found.values())
        if page.nofollow:
            page.links = [link for link in page.links if link.role is Role.ASSET]
        page.lang = (standard_tag(page.lang) or header_language) if page.readable else None
        page.as_parsed = editable_parts(page)
        return page

    def _read_page(self, page: Page, links: Links, body: bytes, encoding: str, dom: str | None) -> None:
        selectors = Selectors(self.content_selector.of(page.url), self.ignore_selector.of(page.url))
        page.selectors = selectors if any(selectors) else None
        markup = _markup(body, page.content_type, encoding) if dom is None else dom
        HtmlReader(page, links, self.agent.lower(), encoding).read(markup, self.fields, self.rows)

    def _read_headers(self, page: Page, links: Links, capture: Capture) -> None:
        for name, value in capture.headers:
            name = name.lower()
            if name == "x-robots-tag":
                obey_header(page, value, self.agent.lower())
            elif name == "link":
                add_link_header(page, links, _as_utf8(value))
            elif name == "refresh":
                links.add(refresh_target(_as_utf8(value)))
            else:
                note_statement(page, name, value)


def markup_of(url: str, kind: str, capture: Capture) -> str | bytes:
    """The HTML of a response, as `Parser` reads it."""
    return _markup(capture.body, kind, encoding_of(capture.body, _content_type(capture), markup=True, url=url))


def _markup(body: bytes, kind: str, encoding: str) -> str | bytes:
    if kind == media.XHTML:
        return as_html(decode_as(body, encoding))
    return body.removeprefix(BOM_UTF8) if encoding == "utf-8" else decode_as(body, encoding)


def _content_type(capture: Capture) -> str | None:
    """Of several, browsers take the last."""
    return next((value for name, value in reversed(capture.headers) if name.lower() == "content-type"), None)


def _as_utf8(value: str) -> str:
    try:
        return value.encode("latin-1").decode()
    except UnicodeError:
        return value


def _as_loaded(kind: str, row: UrlRow, body: bytes) -> str:
    """What a page loads as a script or a sheet is one, under any careless label. An error page is not."""
    if kind in (media.PLAIN, media.HTML, media.BINARY) and not _STARTS_WITH_TAG(body):
        if row.role is Role.SCRIPT:
            return _SCRIPT
        if row.role is Role.ASSET and path_of(row.url).endswith(".css"):
            return _CSS
    return kind


def _read_other(page: Page, links: Links, parse: ContentParser, body: bytes) -> None:
    parse(page, body)
    if not (isinstance(page.text, str) and isinstance(page.title, str)):
        raise TypeError("a parser must set `text` and `title` to strings")
    for link in page.links:
        link = Link(link) if isinstance(link, str) else link
        links.add(link.url, link.role, link.anchor[: limits.ANCHOR_LENGTH], link.via, link.method)
    page.canonical = links.resolve(page.canonical) if page.canonical else None
    page.readable = page.readable or bool(page.text or page.title or page.fields or page.rows)


def _read_data(links: Links, kind: str, body: bytes, content_type: str | None) -> None:
    """Responses that give links, but no document."""
    if kind == _CSS:
        rule = None if "charset" in (content_type or "").lower() else _CHARSET_RULE(body)
        add_style_links(links, decode(body, f";charset={rule[1].decode()}" if rule else content_type))
    elif media.is_json(kind):
        add_json_links(links, decode(body, content_type))
    elif kind == media.GZIP:
        if media.sniff("", gunzip(body, 2 * limits.KIB)[0]) == media.XML:
            _read_listed(links, body)
    elif media.is_xml(kind):
        stream = tags(decode(body, content_type, markup=True))
        root = next(stream, None)
        if root and root.name in SITEMAP_ROOTS:
            _read_listed(links, body)
        elif root:
            (add_feed_links if root.name in FEED_ROOTS else add_xml_links)(links, chain([root], stream))


def _read_listed(links: Links, body: bytes) -> None:
    """A sitemap that is a seed, or that a page links to."""
    sitemap = read_sitemap(body, links.base, limits.SITEMAP_BYTES)
    if sitemap.excess:
        raise UnreadableError("too_large", sitemap.excess)
    for link in sitemap.links:
        links.put(link)
    for child in sitemap.sitemaps:
        links.add(child, via=Via.SITEMAP)
