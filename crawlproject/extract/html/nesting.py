"""Flattens markup that is nested too deeply, as browsers do.

HTML's tree construction looks through all the open elements for many a tag, and makes a copy of each unclosed
formatting element in every later block. So deep nesting costs the square of its size, in time or in memory.
"""

from __future__ import annotations

import re
from collections import Counter
from itertools import accumulate, tee
from operator import sub

from crawlproject.extract.html.text import BLOCKS, MARGINS

NESTING = 512  # Chromium's limit
_OPEN_FORMATTING = 12
_HARMLESS = 300_000  # unclosed tags times all tags, which bounds both the steps and the copies
_COPIED_BYTES = 1_000_000  # of one element's attributes
_NEAR, _HORIZON = 150, 65_536  # bytes after a tag: too few for many copies, and the most in which tags are counted
_CHUNK = 8192
_SHORT = 40_000  # bytes, in which the tags are mostly too few to do harm
_UNCLOSED = 2000  # tags, some of which need no closing

_FORMATTING = frozenset(b"b big code em font i nobr s small strike strong tt u".split())
_LONG_TAG = re.compile(
    rb"""<(?=[abcefinstuABCEFINSTU])((?i:a|%s))\s(?=[^>]{256})(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+>?"""
    % b"|".join(sorted(_FORMATTING))
)
_FORMATTING_TAG = re.compile(rb"<(/?(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u))[\s>]")
_VOID = frozenset(
    b"area base basefont bgsound br col embed frame hr image img input keygen link meta param source track wbr "
    b"html head body plaintext".split()
)
_RAW_ENDS = {
    name: re.compile(rb"</(?i:%s)" % name).search
    for name in b"script style textarea title xmp iframe noembed noframes noscript".split()
}
_SIBLINGS = {b"dt": b"dd", b"th": b"td"}
_ENDED_BY_THE_NEXT = frozenset(b"a p li dd td tr tbody option optgroup rt rp button form".split())
_NESTING_TAG = re.compile(
    rb"<(/?)(?=[a-zA-Z])(?!(?:%s)[\s/>]|(?:path|use|circle|rect|stop|line|polygon|polyline|ellipse)\s[^<>]*/>)"
    % b"|".join([*_VOID, b"p", b"li", b"dd", b"dt", b"td", b"th", b"tr", b"option"])
)
_CONTAINERS = frozenset(b"ul ol dl li dd table select svg math object template".split())
_LINE_BREAKING = frozenset(f"{BLOCKS} {MARGINS} pre td tr".encode().split())
_TOKEN = re.compile(rb"<(?:!--.*?(?:-->|\Z)|(/?)([a-zA-Z][^\s/>]*+)[^>]*+)", re.S)


def flatten(markup: bytes) -> bytes:
    """Elements past the limit become empty ones, which keep their attributes. No text or link is lost."""
    if len(markup) < _SHORT and markup.count(b"<") ** 2 <= _HARMLESS:
        return markup
    markup = _close_long_tags(markup)
    return _Flattener().flatten(markup) if _may_be_costly(markup) else markup


def _close_long_tags(markup: bytes) -> bytes:
    """Each copy of an unclosed link or formatting element has all its attributes. So a long one is closed at once."""
    pieces: list[bytes] = []
    copied = position = 0
    while tag := _LONG_TAG.search(markup, position):
        position, end_tag = tag.end(), b"</" + tag[1]
        if markup.find(end_tag, position, position + _NEAR) < 0:
            inside = markup[position : position + _HORIZON].partition(end_tag)[0]
            if len(tag[0]) * inside.count(b"<") > _COPIED_BYTES:
                position += inside.index(b"<")  # after its first words, which may be the link's anchor
                pieces += markup[copied:position], end_tag, b">"
                copied = position
    return b"".join([*pieces, markup[copied:]]) if pieces else markup


def _may_be_costly(markup: bytes) -> bool:
    """Following the tags costs more than the parse, so first count them."""
    tags = unclosed = most = 0
    for start in range(0, len(markup), _CHUNK):
        here = markup.count(b"<", start, start + _CHUNK)
        unclosed = max(unclosed + here - 2 * markup.count(b"</", start, start + _CHUNK + 1), 0)
        tags, most = tags + here, max(most, unclosed)
    if most * tags <= _HARMLESS:
        return False
    return (most > _UNCLOSED and _is_deep(markup)) or _leaves_formatting_open(markup)


def _is_deep(markup: bytes) -> bool:
    """A long page has thousands of tags that need no closing, so count again without those."""
    steps = map({b"": 1, b"/": -1}.__getitem__, _NESTING_TAG.findall(markup))
    depths, lowest = tee(accumulate(steps, initial=0))
    deepest: int = max(map(sub, depths, accumulate(lowest, min)))
    return deepest > NESTING // 4


def _leaves_formatting_open(markup: bytes) -> bool:
    counts = Counter(_FORMATTING_TAG.findall(markup.lower()))
    return sum(max(counts[name] - counts[b"/" + name], 0) for name in _FORMATTING) > _OPEN_FORMATTING


class _Flattener:
    """Follows the open elements roughly. A mistake only flattens a little more, or a little less."""

    def __init__(self) -> None:
        self._open: list[bytes] = []
        self._counts: Counter[bytes] = Counter()  # of those open
        self._formatting: Counter[bytes] = Counter()  # those never closed by a tag of their own
        self._emptied: Counter[bytes] = Counter()  # whose end tags are yet to come

    def flatten(self, markup: bytes) -> bytes:
        flat, copied, position = bytearray(), 0, 0
        while tag := _TOKEN.search(markup, position):
            position, name = tag.end(), (tag[2] or b"br").lower()
            name = _SIBLINGS.get(name, name)
            if name in _RAW_ENDS and not tag[1] and not self._is_foreign:
                position = end.end() if (end := _RAW_ENDS[name](markup, position)) else len(markup)
            elif not (name in _VOID or (self._end(name) if tag[1] else self._start(name, tag[0].endswith(b"/")))):
                # <br> and <embed> are empty even inside SVG, since they end it.
                stand_in = b"<embed><area" if name == b"a" else b"<br" if name in _LINE_BREAKING else b"<embed"
                flat += markup[copied : tag.start()] + stand_in
                copied = tag.end(2)
        return bytes(flat) + markup[copied:]

    @property
    def _is_foreign(self) -> bool:
        return bool(self._counts[b"svg"] or self._counts[b"math"])

    def _start(self, name: bytes, closes_itself: bool) -> bool:
        is_foreign = name in (b"svg", b"math") or self._is_foreign
        if closes_itself and is_foreign:
            return True
        if name in _ENDED_BY_THE_NEXT and self._counts[name] and not is_foreign:
            for other in reversed(self._open[-8:]):
                if other == name:
                    self._close(name)
                if other == name or other in _CONTAINERS:
                    break
        if name in _FORMATTING:
            fits = self._formatting.total() < _OPEN_FORMATTING
            self._formatting[name] += fits
        elif fits := len(self._open) < NESTING or (name == b"a" and not (is_foreign and self._counts[name])):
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
