"""Flattens markup that is nested too deeply, as browsers do.

HTML's tree construction looks through all the open elements for many a tag, and makes a copy of each unclosed
formatting element in every later block. So deep nesting costs the square of its size, in time or in memory.
"""

from __future__ import annotations

import re
from collections import Counter

from crawlproject.extract.text import BLOCKS, MARGINS

NESTING = 512  # Chromium's limit
_OPEN_FORMATTING = 12
_SMALL = 2048  # bytes that can do no harm
_CHUNK = 8192
_UNCLOSED = 2000  # tags, some of which need no closing

_FORMATTING = frozenset(b"b big code em font i nobr s small strike strong tt u".split())
_FORMATTING_TAG = re.compile(rb"<(/?(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u))[\s>]", re.I)
_VOID = frozenset(
    b"area base basefont bgsound br col embed frame hr image img input keygen link meta param source track wbr "
    b"html head body plaintext".split()
)
_RAW = b"script|style|textarea|title|xmp|iframe|noembed|noframes|noscript"
_ENDED_BY_THE_NEXT = frozenset(b"a p li dd dt td th tr tbody option optgroup rt rp button form".split())
_CONTAINERS = frozenset(b"ul ol dl li dd dt table select svg math object template".split())
_LINE_BREAKING = frozenset(f"{BLOCKS} {MARGINS} pre".encode().split())
_TOKEN = re.compile(
    rb"<(?:!--.*?(?:-->|\Z)|(%s)[\s>].*?(?:</\1|\Z)|(/?)([a-z][^\s/>]*+)[^>]*+)" % _RAW, re.I | re.S
)  # fmt: skip


def flatten(markup: bytes) -> bytes:
    """Elements past the limit become empty ones, which keep their attributes. No text or link is lost."""
    if len(markup) < _SMALL or not (_may_be_deep(markup) or _leaves_formatting_open(markup)):
        return markup
    return _TOKEN.sub(_Flattener().rewrite, markup)


def _may_be_deep(markup: bytes) -> bool:
    unclosed = 0
    for start in range(0, len(markup), _CHUNK):
        end = start + _CHUNK
        unclosed = max(unclosed + markup.count(b"<", start, end) - 2 * markup.count(b"</", start, end + 1), 0)
        if unclosed > _UNCLOSED:
            return True
    return False


def _leaves_formatting_open(markup: bytes) -> bool:
    found = _FORMATTING_TAG.findall(markup)
    if len(found) <= _OPEN_FORMATTING:
        return False
    counts = Counter(b" ".join(found).lower().split())
    return sum(max(counts[name] - counts[b"/" + name], 0) for name in _FORMATTING) > _OPEN_FORMATTING


class _Flattener:
    """Follows the open elements roughly. A mistake only flattens a little more, or a little less."""

    def __init__(self) -> None:
        self._open: list[bytes] = []
        self._counts: Counter[bytes] = Counter()  # of those open
        self._formatting: Counter[bytes] = Counter()  # those never closed by a tag of their own
        self._emptied: Counter[bytes] = Counter()  # whose end tags are yet to come

    def rewrite(self, tag: re.Match[bytes]) -> bytes:
        name = (tag[3] or b"br").lower()
        if name in _VOID or (self._end(name) if tag[2] else self._start(name, tag[0].endswith(b"/"))):
            return tag[0]
        rest = tag[0][tag.end(3) - tag.start() :]
        return (b"<br" if name in _LINE_BREAKING else b"<wbr") + rest

    def _start(self, name: bytes, closes_itself: bool) -> bool:
        if closes_itself and (name in (b"svg", b"math") or self._counts[b"svg"] or self._counts[b"math"]):
            return True
        if name in _ENDED_BY_THE_NEXT and self._counts[name]:
            for other in reversed(self._open[-8:]):
                if other == name:
                    self._close(name)
                if other == name or other in _CONTAINERS:
                    break
        if name in _FORMATTING:
            fits = self._formatting.total() < _OPEN_FORMATTING
            self._formatting[name] += fits
        elif fits := len(self._open) < NESTING or name == b"a":
            self._open.append(name)
            self._counts[name] += 1
        self._emptied[name] += not fits
        return fits

    def _end(self, name: bytes) -> bool:
        if self._emptied[name]:
            self._emptied[name] -= 1
            return False
        if self._formatting[name]:
            self._formatting[name] -= 1
        elif self._counts[name]:
            self._close(name)
        return True

    def _close(self, name: bytes) -> None:
        closed = None
        while closed != name:
            closed = self._open.pop()
            self._counts[closed] -= 1
