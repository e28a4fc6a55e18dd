"""Pages that do nothing but send the reader on at once, by a refresh or a script."""

from __future__ import annotations

import re

from selectolax.lexbor import LexborHTMLParser

from crawlproject.extract.relations import refresh_target
from crawlproject.model import Capture, Page
from crawlproject.policy.media import is_script, media_type
from crawlproject.policy.urls import normalize, resolve, without_fragment

_MOST_TEXT = 400
_MOST_MARKUP = 64 * 1024
_MOST_SCRIPT = 2000
_MOST_SECONDS = 1.0
_HINT = re.compile(rb"refresh|location", re.I).search
_DELAY = re.compile(r"\s*+(\d++(?:\.\d++)?)").match
_COMMENT = re.compile(r"/\*.*?\*/|^\s*+(?://|<!--)[^\n]*+", re.S | re.M)
_LOCATION = r"(?:(?:window|document|self|top)\.){0,2}location"
# Only a script's first statement, after any plain declarations: one under a condition or in a handler may never run.
_FORWARDS = re.compile(
    r"""(?:\s*+(?:["']use strict["'];?|(?:var|let|const)\s[^;\n{}]*+;?))*+\s*+"""
    rf"""{_LOCATION}(?:(?:\.href)?\s*+=|\.(?:replace|assign)\()\s*+(["'`])(?P<url>(?:(?!\1|\$\{{)[^\n])++)\1"""
    rf"""(?:\s*+\+\s*+{_LOCATION}\.(?:search|hash))*+\s*+\)?\s*+(?:;|\Z)"""
).match


def forward_target(url: str, capture: Capture, page: Page) -> str | None:
    """The normalised URL, if the page has next to nothing of its own. One that reloads itself forwards nowhere."""
    if len(page.content) > _MOST_TEXT or "html" not in page.content_type or len(capture.body) > _MOST_MARKUP:
        return None
    base, reference = url, _at_once(capture.header("refresh"))
    if reference is None and _HINT(capture.body):
        tree = LexborHTMLParser(capture.body, encoding=True, scripting=True)  # so that <noscript> holds no elements
        if (declared := tree.css_first("base[href]")) is not None:
            base = resolve(declared.attributes["href"] or "", url) or url
        reference = _by_meta(tree) or _by_script(tree)
    target = normalize(reference, base) if reference else None
    return target if target and without_fragment(target) != without_fragment(url) else None


def _at_once(refresh: str | None) -> str | None:
    delay = _DELAY(refresh or "")
    return refresh_target(refresh or "") if delay and float(delay[1]) <= _MOST_SECONDS else None


def _by_meta(tree: LexborHTMLParser) -> str | None:
    meta = tree.css_first('meta[http-equiv="refresh" i]')
    return None if meta is None else _at_once(meta.attributes.get("content"))


def _by_script(tree: LexborHTMLParser) -> str | None:
    """A script that sets a cookie is a wall, which the browser must run."""
    kinds = ((node, media_type(node.attributes.get("type"))) for node in tree.css("script:not([src])"))
    sources = [node.text() for node, kind in kinds if kind in ("", "module") or is_script(kind)]
    if any("cookie" in source for source in sources):
        return None
    found = (_FORWARDS(_COMMENT.sub("", source)) for source in sources if len(source) <= _MOST_SCRIPT)
    return next((one["url"].replace("\\/", "/") for one in found if one), None)
