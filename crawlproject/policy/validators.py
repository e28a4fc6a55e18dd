"""What to send in a conditional request, and when a 304 is not the whole answer."""

from __future__ import annotations

import re
from collections.abc import Iterable

from crawlproject.model import UrlRow
from crawlproject.policy.usage import STATEMENTS

_DIRECTIVES_LENGTH = 500
_CODING_SUFFIX = re.compile(r'-(?:gzip|br|zstd|deflate)(?="$)')
_RESTRICTS = re.compile(r"noindex|nofollow|noai|\bnone\b", re.I).search
_CANONICAL = re.compile(r"""<([^<>]*+)>[^<]*?\brel\s*=\s*"?[^";,<]*canonical""", re.I).search


def if_none_match(etag: str) -> str:
    """Apache's mod_deflate and mod_brotli add a suffix to the tag that they send, and compare only the plain one."""
    plain = _CODING_SUFFIX.sub("", etag)
    return etag if plain == etag else f"{etag}, {plain}"


def directives_of(headers: Iterable[tuple[str, str]]) -> str:
    """The headers that decide whether a page is a document, and what it may be used for, in a form to compare."""
    found = set()
    for name, value in headers:
        if name.lower() == "x-robots-tag" and _RESTRICTS(value):
            found.add(value.lower())
        elif name.lower() in STATEMENTS:
            found.add(f"{name.lower()}: {value}")
        elif name.lower() == "link" and (canonical := _CANONICAL(value[:4000])):
            found.add(canonical[1])
    return "; ".join(sorted(found))[:_DIRECTIVES_LENGTH]


def needs_full_response(row: UrlRow, headers: Iterable[tuple[str, str]]) -> bool:
    """After a 304. A header that it lacks may have been lifted, or only left out (RFC 9110 §15.4.5)."""
    return directives_of(headers) != (row.directives or "")
