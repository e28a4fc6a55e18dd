"""Builds HTML in which any string is text. Only what `el` has made counts as markup."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import TypeAlias
from urllib.parse import unquote

from crawlproject.policy.urls import authority_of
from crawlproject.terminal import printable

_LONGEST_LINK = 400  # a longer URL is only shown, so that a site cannot make the page large
_LONGEST_TEXT = 140
_ESCAPED_LETTERS = re.compile(r"(?:%[89A-F][0-9A-F]|%7[BD])+")


@dataclass(frozen=True, slots=True)
class Markup:
    html: str


Content: TypeAlias = "Markup | str | Iterable[Content] | None"


def el(tag: str, *content: Content, **attributes: str | float | None) -> Markup:
    """`tag` may bring classes, as in `td.number`. In an attribute's name, `_` stands for `-`."""
    name, *classes = tag.split(".")
    attributes = {"class": " ".join(classes) or None, **attributes}
    pairs = (
        f' {key.replace("_", "-")}="{_text(str(value))}"' for key, value in attributes.items() if value is not None
    )
    return Markup(f"<{name}{''.join(pairs)}>{_html(content)}</{name}>")


def _html(content: Content) -> str:
    if content is None:
        return ""
    if isinstance(content, Markup):
        return content.html
    return _text(content) if isinstance(content, str) else "".join(map(_html, content))


def _text(text: str) -> str:
    return escape(printable(text))


def clip(text: str, length: int = _LONGEST_TEXT) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def legible(path: str) -> str:
    """Letters and braces as a browser's address bar shows them. Other escapes mean something, and stay."""

    def letters(escapes: re.Match[str]) -> str:
        text = unquote(escapes[0])
        return text if text.isprintable() and "\ufffd" not in text else escapes[0]

    return _ESCAPED_LETTERS.sub(letters, path)


def address(url: str, linked: bool = True) -> Markup:
    """A URL with its host toned down. It is a link only if it is http or https."""
    if not url.startswith(("http://", "https://")):
        return el("span.url", clip(url))
    host = authority_of(url)
    parts = el("span.host", clip(host, 80)), Markup("<wbr>"), clip(legible(url.partition("//")[2][len(host) :]))
    return el("a.url", parts, href=url) if linked and len(url) <= _LONGEST_LINK else el("span.url", parts)


def card(title: str, *content: Content, note: Content = None, span: str = "whole", id: str | None = None) -> Markup:
    return el(f"section.card.{span}", el("header", el("h2", title), note and el("p.note", note)), content, id=id)


def folded(rows: list[Markup], shown: int, total: int, rest: Content) -> Content:
    """The first rows, more on a click, and a word on those that the page has no room for."""
    shown = len(rows) if len(rows) <= shown + 2 else shown
    more = rows[shown:]
    return (
        el("ul.rows", rows[:shown]),
        el("details", el("summary", f"{len(more):,} more"), el("ul.rows", more)) if more else None,
        el("p.note.rest", f"These are {len(rows):,} of {total:,}. ", rest) if total > len(rows) else None,
    )


def nothing(text: str) -> Markup:
    return el("p.nothing", text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    return (
        f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"
    )
