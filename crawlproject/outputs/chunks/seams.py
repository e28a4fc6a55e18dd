"""Cuts a long section at its best seams.

Which of two equal seams is cut depends on the words that follow each, and not on how much comes before. So an edit
moves no cut but those beside it, where filling each piece to the brim would move all the later ones.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from crawlproject.outputs.chunks.sections import FENCE, HEADING

_LONGEST_NAME, _LONGEST_TERM = 100, 400
_SMALLEST_PIECE = 60
_ENDS_A_SENTENCE = re.compile(r"[.!?;,。！？।؟][)\"'”’*]*$").search
_TABLE_HEAD = re.compile(r"\|.*\n\|[ :|-]+\n").match
_ITEM = re.compile(r"(?:[-*+]|\d+\.) |\|")
_SENTENCE_END = re.compile(r"[.!?] +(?=\S)|[。！？]")
_LINE_END = re.compile(r"\n(?!\n)")
_SPACE = re.compile(r"\s(?=\S)")


class _Seam(Enum):
    TERM = auto()  # before a name that leads what follows
    BLOCK = auto()
    CODE = auto()  # between a paragraph and the code after it
    ITEM = auto()  # between items, rows, or names in a row
    SENTENCE = auto()
    LINE = auto()
    WORD = auto()


# Best first. True lets a cut leave a small piece.
_PREFERENCE = [
    (_Seam.TERM, False), (_Seam.BLOCK, False), (_Seam.TERM, True), (_Seam.BLOCK, True), (_Seam.CODE, False),
    (_Seam.ITEM, False), (_Seam.ITEM, True), (_Seam.SENTENCE, False), (_Seam.SENTENCE, True), (_Seam.LINE, False),
    (_Seam.WORD, False),
]  # fmt: skip


class _Frame(NamedTuple):
    """The inside of fenced code or of a table, with what a piece needs if it begins or ends there."""

    start: int
    end: int
    head: str
    tail: str


def is_name(block: str) -> bool:
    """Whether it is a heading, a term or a label, which says little without what follows."""
    if "\n" in block or len(block) > (_LONGEST_TERM if _is_term(block) else _LONGEST_NAME):
        return False
    return bool(HEADING(block)) or not (_ENDS_A_SENTENCE(block) or _ITEM.match(block))


def _is_term(block: str) -> bool:
    return block.startswith(("`", "**", "#")) or block.endswith(")")


def pieces_of(blocks: Sequence[str], size: int) -> Iterator[str]:
    """None is longer than `size`. Each part of long code is fenced, and each part of a long table has its head."""
    text = "\n\n".join(blocks)
    return iter([text]) if len(text) <= size else _Cutter(text, blocks, size).pieces()


class _Cutter:
    def __init__(self, text: str, blocks: Sequence[str], size: int) -> None:
        self._text, self._size = text, size
        self._seams: defaultdict[_Seam, list[int]] = defaultdict(list)
        self._frames: list[_Frame] = []
        start, before = 0, ""
        for block in blocks:
            seam = _seam_between(before, block) if before else None
            if seam:
                self._seams[seam].append(start)
            self._look_inside(block, start)
            start, before = start + len(block) + 2, block

    def _look_inside(self, block: str, start: int) -> None:
        first = block.partition("\n")[0]
        fence, table = FENCE(first), _TABLE_HEAD(block)
        head = tail = ""
        if fence:
            last = block[block.rfind("\n") :]
            head, tail = f"{first}\n", last if last.lstrip("\n >") == fence[1] else ""
        elif table:
            head = table[0]
        if head and 2 * len(head + tail) <= self._size:
            self._frames.append(_Frame(start + len(head), start + len(block) - len(tail), head, tail))
        for line in _LINE_END.finditer(block, len(head), len(block) - len(tail)):
            is_item = not fence and _ITEM.match(block, line.end())
            self._seams[_Seam.ITEM if is_item else _Seam.LINE].append(start + line.end())
        if not head:
            self._seams[_Seam.SENTENCE] += [start + found.end() for found in _SENTENCE_END.finditer(block)]

    def pieces(self) -> Iterator[str]:
        spans = [(0, len(self._text))]
        while spans:
            start, end = spans.pop()
            piece = self._piece(start, end)
            if len(piece) > self._size:
                cut = self._best_cut(start, end)
                spans += [(cut, end), (start, cut)]
            elif piece:
                yield piece

    def _piece(self, start: int, end: int) -> str:
        words = self._text[start:end].lstrip("\n").rstrip()
        opened, unclosed = self._frame_at(start), self._frame_at(end)
        return words and (opened.head if opened else "") + words + (unclosed.tail if unclosed else "")

    def _frame_at(self, place: int) -> _Frame | None:
        number = bisect_right(self._frames, place, key=lambda frame: frame.start) - 1
        return self._frames[number] if number >= 0 and place < self._frames[number].end else None

    def _best_cut(self, start: int, end: int) -> int:
        middle = (start + end) // 2
        for seam, may_be_small in _PREFERENCE:
            margin = min(self._size // 5, _SMALLEST_PIECE) if may_be_small else self._size // 5
            margin = max(margin, (end - start) // 64)  # or a huge section could take quadratic time
            places = self._places(seam, start + margin, end - margin)
            if places:
                return max(places, key=lambda place: (self._priority(place), -abs(place - middle)))
        return middle

    def _places(self, seam: _Seam, first: int, last: int) -> list[int]:
        if seam is _Seam.WORD:
            return [found.end() for found in _SPACE.finditer(self._text, first, last)]
        places = self._seams[seam]
        return places[bisect_left(places, first) : bisect_right(places, last)]

    def _priority(self, place: int) -> int:
        return xxh3_64_intdigest(self._text[place : place + 24].encode(errors="replace"))


def _seam_between(before: str, block: str) -> _Seam | None:
    """None between a lead-in or a term and what it leads to."""
    if before.endswith((":", "：", ":**")) or HEADING(before):
        return None
    if is_name(before) and is_name(block):
        return _Seam.TERM if _is_term(block) and not _is_term(before) else _Seam.ITEM
    if is_name(before):
        return None
    if FENCE(block.partition("\n")[0]) and not before.endswith("```"):
        return _Seam.CODE
    return _Seam.TERM if is_name(block) and _is_term(block) else _Seam.BLOCK
