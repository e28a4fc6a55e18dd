"""Shows a document's Markdown as HTML that loads nothing, and whose links to pages stay in the console."""

from __future__ import annotations

from collections.abc import Callable

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from crawlproject.policy.urls import resolve
from crawlproject.terminal import printable

_PARSER = MarkdownIt("js-default").disable("image")  # this preset leaves HTML as text
_PARSER_WITHOUT_TABLES = MarkdownIt("js-default").disable(["image", "table"])
_HEADING_SHIFT = 2  # below the page's own heading, and its card's
# A short source can make a huge page: a long reference may be used many times, and short rows are padded.
_LINK_CHARACTERS = 300_000
_MOST_CELLS = 100_000


def as_html(markdown: str, base: str, link_to: Callable[[str], str]) -> Markup:
    """`base` is the document's URL."""
    lines = markdown.split("\n")
    cells = len(lines) * max(line.count("|") for line in lines)
    parser = _PARSER if cells <= _MOST_CELLS else _PARSER_WITHOUT_TABLES
    tokens = parser.parse(printable(markdown.expandtabs(4)))
    room = _LINK_CHARACTERS
    for token in tokens:
        token.attrs.pop("style", None)  # a column's alignment, which the content security policy forbids
        if token.type.startswith("heading"):
            token.tag = f"h{min(int(token.tag[1]) + _HEADING_SHIFT, 6)}"
        for link in (child for child in token.children or () if child.type == "link_open"):
            target, link.attrs = str(link.attrs["href"]), {}
            room -= len(target) + len(base)
            if room >= 0:
                _point(link, target, base, link_to)
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def _point(link: Token, target: str, base: str, link_to: Callable[[str], str]) -> None:
    """A link of any other scheme stays text."""
    if target.lower().startswith(("mailto:", "tel:")):
        link.attrs["href"] = target
    elif url := resolve(target, base):
        link.attrs["href"] = link_to(url)
