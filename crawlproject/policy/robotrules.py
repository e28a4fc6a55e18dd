"""Matches a URL against the Allow and Disallow lines of a robots.txt (RFC 9309 §2.2.2 and §2.2.3).

Protego gives no way to learn which line decided, and tries each line in turn for each URL.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from string import ascii_letters, digits
from typing import NamedTuple

_UNRESERVED = frozenset((ascii_letters + digits + "-._~").encode())
_TO_RESPELL = re.compile(rb"%[0-9A-Fa-f]{2}|[^A-Za-z0-9._~:/?@!&()+,;=-]")
_ORIGIN = re.compile(rb"^https?://[^/]*", re.I)


class _Rule(NamedTuple):
    length: int  # the longest match decides, and Allow wins a tie: so the greatest rule wins
    allows: bool
    written: bytes
    pieces: list[bytes]  # what stands between the asterisks
    anchored: bool
    clue: bytes  # the longest piece after the first, whose absence rules out most URLs at once


class PathRules:
    def __init__(self, rules: Iterable[tuple[bool, bytes]]) -> None:
        self._by_start: dict[bytes, list[_Rule]] = {}  # by the first piece, greatest first
        parsed = (_rule(allows, written, form) for allows, written in set(rules) for form in _forms(written))
        for rule in sorted(parsed, reverse=True):
            self._by_start.setdefault(rule.pieces[0], []).append(rule)
        self._lengths = sorted(set(map(len, self._by_start)))

    def pattern_against(self, target: str) -> bytes | None:
        """`target` is a path and query."""
        path, best = _spelt(target.encode()), None
        for length in self._lengths:
            if length > len(path):
                break
            for rule in self._by_start.get(path[:length], ()):
                if rule.clue in path and _matches(rule, path):
                    best = rule if best is None else max(best, rule)
                    break
        return None if best is None or best.allows else best.written


def _forms(written: bytes) -> set[bytes]:
    """The RFC's table has `?baz=https://foo.bar` match the same query with `:` and `/` escaped."""
    path, mark, query = (_ORIGIN.sub(b"", written) or b"/").partition(b"?")
    return {path + mark + query, path + mark + query.replace(b":", b"%3A").replace(b"/", b"%2F")}


def _rule(allows: bool, written: bytes, form: bytes) -> _Rule:
    anchored = form.endswith(b"$")
    pieces = [_spelt(piece) for piece in form.removesuffix(b"$").split(b"*")]
    length = sum(map(len, pieces)) + len(pieces) - 1 + anchored
    return _Rule(length, allows, written, pieces, anchored, max(pieces[1:], key=len, default=b""))


def _matches(rule: _Rule, path: bytes) -> bool:
    """Each piece takes the first place that it can, so no pattern can make this backtrack."""
    pieces = rule.pieces
    at = len(pieces[0])
    for piece in pieces[1:]:
        if (at := path.find(piece, at)) < 0:
            return False
        at += len(piece)
    return not rule.anchored or at == len(path) or (len(pieces) > 1 and path.endswith(pieces[-1]))


def _spelt(text: bytes) -> bytes:
    """One spelling for URLs and patterns. A literal `*` or `$` is escaped in it."""
    return _TO_RESPELL.sub(_respell, text)


def _respell(match: re.Match[bytes]) -> bytes:
    byte = int(match[0][1:], 16) if len(match[0]) == 3 else match[0][0]
    return bytes([byte]) if byte in _UNRESERVED else b"%%%02X" % byte
