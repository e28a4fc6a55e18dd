"""The links of Markdown files, such as llms.txt."""

from __future__ import annotations

import html
import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from crawlproject import limits
from crawlproject.extract.links import Links
from crawlproject.model import Page, Role
from crawlproject.policy import media
from crawlproject.policy.urls import path_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_TYPES = ("text/markdown", "text/x-markdown")
_NAME = re.compile(r"(?:\.md|\.markdown|\.mdx|/llms(?:-\w+)?\.txt)$", re.I).search  # servers call these plain text
_LENGTH = limits.MIB  # of the start that is read, since an llms-full.txt may take longer than a page is allowed
_MAY_LINK = re.compile(r"\]|://|href|src").search
_BARE_URL = re.compile(r"""\bhttps?://(?:[^\s<>()"`]|\([^\s<>()]*+\))++""")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_TAG = re.compile(r"""<(a|img)\s[^<>]*?(?<![\w-])(?:href|src)\s*+=\s*+["']([^"'<>]*+)""", re.I)


def add_markdown_links(page: Page, links: Links) -> None:
    """Add the links in the page's text, if that is Markdown. Code has none, and a bare URL is one, as on GitHub."""
    if page.content_type not in _TYPES and not (page.content_type == media.PLAIN and _NAME(path_of(page.url))):
        return
    text = page.text if len(page.text) <= _LENGTH else page.text[:_LENGTH].rpartition("\n")[0]
    blocks, inlines = _parsers()
    definitions: dict[str, object] = {}
    for block in blocks.parse(text, definitions):
        if block.type == "html_block":
            _add_html(links, block.content)
        elif block.type == "inline" and _MAY_LINK(block.content):
            _add_inline(links, inlines.parseInline(block.content, definitions)[0].children or [])


@cache
def _parsers() -> tuple[MarkdownIt, MarkdownIt]:
    """One for blocks and one for their text, which most paragraphs can be spared."""
    from markdown_it import MarkdownIt

    class Verbatim(MarkdownIt):
        def normalizeLink(self, url: str) -> str:
            return url  # or a URL would be spelt otherwise than in the site's HTML

    return Verbatim().disable("inline"), Verbatim()


def _add_inline(links: Links, tokens: Sequence[Token]) -> None:
    target: str | None = None
    words: list[str] = []
    for token in tokens:
        if token.type == "link_open":
            target, words = str(token.attrs["href"]), []
        elif token.type == "link_close":
            links.add(target, anchor=" ".join("".join(words).split())[: limits.ANCHOR_LENGTH])
            target = None
        elif token.type == "html_inline":
            _add_html(links, token.content)
        elif token.type == "text" and target is None:
            for url in _BARE_URL.findall(token.content):
                links.add(url.rstrip(".,:;!?'*_~]|"))
        else:
            words.append(" " if token.type.endswith("break") else token.content)
            if token.type == "image":
                links.add(str(token.attrs["src"]), Role.ASSET)


def _add_html(links: Links, markup: str) -> None:
    for name, reference in _TAG.findall(_COMMENT.sub("", markup)):
        links.add(html.unescape(reference), Role.PAGE if name.lower() == "a" else Role.ASSET)
