"""What stands on a sheet. Lengths are in points, `x` grows in the direction of reading, and `y` grows downwards."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

#: The scripts that put no space between words, and their punctuation.
UNSPACED = re.compile("[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
SOFT_HYPHEN = "\xad"


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


@dataclass(slots=True)
class Span:
    """Text on one baseline: a word, or several that have been joined."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool = False
    is_fixed: bool = False  # in a typewriter's font
    lead: float = 0.0  # the width of its first word
    is_attached: bool = False  # no space stands between it and the word before
    order: int = 0  # in which it is drawn

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def top(self) -> float:
        return self.baseline - 0.7 * self.size

    @property
    def bottom(self) -> float:
        return self.baseline + 0.1 * self.size


@dataclass(slots=True)
class Table:
    rows: list[list[list[str]]]  # each cell is a list of lines
    left: float
    top: float
    right: float
    bottom: float


@dataclass(slots=True)
class Sheet:
    number: int
    top: float
    bottom: float
    spans: list[Span]
    tables: list[Table]
    sideways: list[str]  # lines that run in another direction than most


Placed = TypeVar("Placed", bound=Span | Table)


def bands_of(items: Iterable[Placed]) -> list[list[Placed]]:
    """From the top down, the groups between which a level line could be drawn."""
    bands: list[list[Placed]] = []
    bottom = 0.0
    for item in sorted(items, key=lambda item: item.top):
        if not bands or item.top >= bottom:
            bands.append([])
            bottom = item.bottom
        bands[-1].append(item)
        bottom = max(bottom, item.bottom)
    return bands


def rows_of(spans: Iterable[Span]) -> list[list[Span]]:
    """From the top down, those that share a baseline or nearly so, each in the order of reading."""
    rows: list[list[Span]] = []
    largest = None
    for span in sorted(spans, key=lambda span: span.baseline):
        if largest is None or not on_one_line(largest, span):
            rows.append([])
            largest = span
        elif span.size > largest.size:
            largest = span
        rows[-1].append(span)
    return [sorted(row, key=lambda span: span.left) for row in rows]


def on_one_line(one: Span, other: Span) -> bool:
    return abs(one.baseline - other.baseline) < 0.55 * max(one.size, other.size)


def lines_of(spans: Iterable[Span]) -> list[Span]:
    return [joined(row) for row in rows_of(spans)]


def joined(spans: Sequence[Span]) -> Span:
    """One span of several that follow each other on a line. Code keeps its runs of spaces."""
    first = spans[0]
    if len(spans) == 1:
        return first
    is_fixed = all(span.is_fixed for span in spans)
    pieces, lead, before = [first.text], first.lead, first
    for span in spans[1:]:
        gap = span.left - before.right
        is_raised = span.size < 0.9 * before.size and before.baseline - span.baseline > 0.2 * before.size
        if (span.is_attached or is_raised) and abs(gap) < 0.15 * before.size:
            pieces.append("^" if is_raised and span.text[0].isalnum() else "")
        else:
            pieces.append(" " * columns_in(gap, span, least=1) if is_fixed else " ")
        pieces.append(span.text)
        before = span
    main = max(spans, key=lambda span: (not span.is_fixed, span.right - span.left))
    is_bold = all(span.is_bold for span in spans if span.text[0].isalnum()) and main.is_bold
    right = max(span.right for span in spans)
    return Span(
        "".join(pieces), first.left, right, main.baseline, main.size, is_bold, is_fixed, lead, order=first.order
    )


def columns_in(width: float, code: Span, least: int = 0) -> int:
    """How many characters of the code's font fill the width."""
    pitch = max(code.width / len(code.text), 1.0)
    return min(max(round(width / pitch), least), 120)
