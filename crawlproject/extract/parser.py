"""Chooses how to read a response, by what it is."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from crawlproject.extract.decode import decode
from crawlproject.extract.html import read_html
from crawlproject.limits import MIB
from crawlproject.model import Capture, Page, Role, Script, UrlRow
from crawlproject.policy.media import media_type

#: Fills in a page from a body. It may raise anything, which costs that URL alone.
ContentParser = Callable[[Page, bytes], None]


@dataclass(frozen=True, slots=True)
class Parser:
    agent: str
    fields: Mapping[str, str] = field(default_factory=dict)
    others: Mapping[str, ContentParser] = field(default_factory=dict)  # by media type; they come before our own

    def is_slow(self, capture: Capture) -> bool:
        """Should it be parsed off the event loop?"""
        return len(capture.body) > MIB

    def parse(self, row: UrlRow, capture: Capture, dom: str | None = None) -> Page:
        """`dom` is the HTML after rendering, to be read in place of the body. JS literals are a separate step."""
        content_type = capture.header("content-type")
        page = Page(row.url, media_type(content_type), dom=dom, rendered=dom is not None)
        if page.content_type in self.others:
            self.others[page.content_type](page, capture.body)
        elif page.content_type in ("text/html", "application/xhtml+xml", ""):
            read_html(page, dom if dom is not None else decode(capture.body, content_type, markup=True))
        elif row.role is Role.SCRIPT or page.content_type.endswith("script"):
            page.scripts = [Script(decode(capture.body, content_type), row.url, row.base or row.referrer or row.url)]
        elif page.content_type == "text/plain":
            page.text, page.readable = decode(capture.body, content_type), True
        return page
