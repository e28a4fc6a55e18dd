"""Finds the Allow or Disallow line of a robots.txt that decides about a URL (RFC 9309 §2.2.2 and §2.2.3).

Protego matches the patterns. We rank them, since it counts `?` as three characters and does not say which line decided.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote_from_bytes

from protego import Protego

_ORIGIN = re.compile(rb"^https?://[^/]*", re.I)
_PRINTABLE = bytes(range(0x21, 0x7F))


class _Rule(NamedTuple):
    length: int  # the longest match decides, and Allow wins a tie: so the greatest rule wins
    allows: bool
    pattern: str
    written: bytes


class PathRules:
    def __init__(self, rules: Iterable[tuple[bool, bytes]]) -> None:
        ranked = {_Rule(len(form), allows, form, written) for allows, written in rules for form in _forms(written)}
        self._rules = sorted(ranked, reverse=True)
        self._matchers: dict[tuple[int, int], Protego] = {}

    def pattern_against(self, url: str) -> bytes | None:
        start, end = 0, len(self._rules)
        if not self._any_matches(start, end, url):
            return None
        while end - start > 1:  # halving, so that a file of thousands of lines costs a dozen matches
            middle = (start + end) // 2
            start, end = (start, middle) if self._any_matches(start, middle, url) else (middle, end)
        return None if self._rules[start].allows else self._rules[start].written

    def _any_matches(self, start: int, end: int, url: str) -> bool:
        if (start, end) not in self._matchers:
            lines = (f"Disallow: {rule.pattern}" for rule in self._rules[start:end])
            self._matchers[start, end] = Protego.parse("\n".join(["User-agent: *", *lines]))
        return not self._matchers[start, end].can_fetch(url, "*")


def _forms(written: bytes) -> set[str]:
    """The RFC's table has `?baz=https://foo.bar` match the same query with `:` and `/` escaped."""
    path, mark, query = quote_from_bytes(_ORIGIN.sub(b"", written) or b"/", _PRINTABLE).partition("?")
    return {path + mark + query, path + mark + query.replace(":", "%3A").replace("/", "%2F")}
