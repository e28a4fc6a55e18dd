"""Links in the pieces of HTML that a script holds as text. These have holes and loose ends, so no parser is used."""

from __future__ import annotations

import re
from collections.abc import Iterator
from html import unescape

from crawlproject.extract.js import uses
from crawlproject.extract.js.shapes import Evidence
from crawlproject.extract.js.uses import Use
from crawlproject.model import Role

_TAG = re.compile(r"<(a|area|iframe|form|script|link|img|source|video|audio)\s([^<>]{1,2000})", re.I)
_TARGET = re.compile(r"""(?<![\w:.-])(?:href|src|action)\s*=\s*(?:"([^"]*)"|'([^']*)')""", re.I)
_WRITES = re.compile(r"""method\s*=\s*["']?(post|put|patch|delete)""", re.I)


def links_in_markup(markup: str) -> Iterator[tuple[str, Use]]:
    for tag in _TAG.finditer(markup):
        name, target = tag[1].lower(), _TARGET.search(tag[2])
        if target is None:
            continue
        url = re.sub(r"&#?\w+;", lambda entity: unescape(entity[0]), target[1] or target[2] or "")
        if writes := _WRITES.search(tag[2]):
            yield url, uses.by_method(writes[1].upper(), Evidence.NAMED)
        elif name in ("a", "area", "iframe"):
            yield url, uses.NAMED
        elif name != "form":
            yield url, Use(Role.SCRIPT) if name == "script" else Use(Role.ASSET, Evidence.NAMED)
