"""Joins the lines of a paragraph. The rest of the document shows whether a hyphen at a line's end is the author's."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from crawlproject.extract.pdf.shapes import SOFT_HYPHEN, UNSPACED

HYPHENS = ("-", "\u2010", SOFT_HYPHEN)
_WORD = re.compile(r"[^\W\d_]+")
_COMPOUND = re.compile(r"\b(?=([^\W\d_]{1,40}-[^\W\d_]{1,40}))")
_LONGEST_WORD = 40


class LineJoiner:
    def __init__(self, lines: Iterable[str]) -> None:
        self._words: Counter[str] = Counter()
        self._compounds: set[str] = set()
        for line in map(str.lower, lines):
            self._words.update(_WORD.findall(line))
            if "-" in line:
                self._compounds.update(_COMPOUND.findall(line))

    def join(self, lines: Sequence[str]) -> str:
        ends = [self._ended(line, following) for line, following in pairwise(lines)]
        return " ".join("".join([*ends, *lines[-1:]]).replace(SOFT_HYPHEN, "").split())

    def _ended(self, line: str, following: str) -> str:
        if line.endswith(HYPHENS) and line[-2:-1].strip():
            return line[:-1] if self._is_one_word(line[:-1], following) else line
        is_unspaced = UNSPACED.match(line[-1:]) and UNSPACED.match(following)
        is_cut = line.endswith(("—", "/")) and line[-2:-1].strip()
        return line if is_unspaced or is_cut else f"{line} "

    def _is_one_word(self, before: str, after: str) -> bool:
        head, tail = _WORD.match(before[: -_LONGEST_WORD - 1 : -1]), _WORD.match(after)
        if not (head and tail):
            return False
        first, second = head[0][::-1].lower(), tail[0].lower()
        if f"{first}-{second}" in self._compounds:
            return False
        if first + second in self._words:
            return True
        are_words = len(second) > 3 and self._words[first] > 1 and self._words[second] > 1  # besides these two
        return after[0].islower() and len(first) > 1 and not are_words
