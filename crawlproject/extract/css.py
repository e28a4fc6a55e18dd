"""The images, fonts and other sheets that a style sheet names."""

from __future__ import annotations

import re

from crawlproject.extract.links import Links
from crawlproject.model import Role

_STRING = r"""(?:"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?)"""
# Comments and other strings are matched only to be passed over.
_TOKEN = re.compile(
    rf"""/\*.*?(?:\*/|\Z)
    |@namespace[^;]*+
    |url\(\s*+(?P<url>{_STRING}|(?:[^)\\\s]++|\\[0-9a-f]{{1,6}}\s?|\\.)*+)
    |@import\s*+(?P<sheet>{_STRING})
    |image-set\(\s*+(?P<first>{_STRING})
    |(?<=\dx),\s*+(?P<later>{_STRING})(?=\s*+[\d.]++x)
    |{_STRING}""",
    re.I | re.S | re.X,
)
_MAY_LINK = re.compile(r"url\(|@import|image-set\(").search
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\n|(.))", re.S)


def add_style_links(links: Links, style: str) -> None:
    if not _MAY_LINK(style.lower()):
        return
    for token in _TOKEN.finditer(style):
        if token.lastgroup and (reference := token[token.lastgroup]):
            if reference[0] in "\"'":
                reference = reference[1:].removesuffix(reference[0])
            if not reference.startswith(("#", "data:")):
                links.add(_ESCAPE.sub(_unescape, reference), Role.ASSET)


def _unescape(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[2] or ""
    point = int(escape[1], 16)
    return chr(point) if 0 < point < 0xD800 or 0xDFFF < point <= 0x10FFFF else "\ufffd"
