"""Gathers a document's lines into paragraphs, headings, list items and code."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest
from statistics import median

from crawlproject.extract.pdf.hyphens import HYPHENS
from crawlproject.extract.pdf.layout import MARKER, Column, columns_of
from crawlproject.extract.pdf.shapes import Sheet, Span, Table, columns_in

_LARGER = 1.12  # times the body's size, for a heading
_HEADING_LENGTH, _BOLD_HEADING_LENGTH = 200, 100
_SENTENCE_ENDS = tuple(".!?:。！？")
_CAPTION = re.compile(r"Tab\w*\.? [A-Z]?\.?\d").match
_NUMBERED = re.compile(r"(?:[A-Z]|\d\d?)(?:\.\d\d?){2,}\. [^\W\d].*[^.,;:\d]").fullmatch  # as in 2.4.1. Fares
_NAME = re.compile(r"[\w.-]+(?:\(\))?").fullmatch
_LEADERS = re.compile(r"(?:\. ?){5}").search  # in a table of contents
_NARROWEST = 10  # times its size, for a line that was wrapped


@dataclass(slots=True)
class Block:
    """Lines that belong together. It is on the sheet where it starts."""

    sheet: int
    lines: list[Span]
    is_code: bool = False
    is_term: bool = False  # a name in a typewriter's font, which the next block explains
    level: int = 0  # of a heading
    table: Table | None = None

    def code(self) -> str:
        """With its indentation and its blank lines."""
        margin = min(line.left for line in self.lines)
        steps = [below.baseline - above.baseline for above, below in pairwise(self.lines)]
        leading = min((step for step in steps if step > 0), default=1.0)
        return "".join(
            ("\n\n" if step > 1.6 * leading else "\n") + " " * columns_in(line.left - margin, line) + line.text
            for step, line in zip([0.0, *steps], self.lines, strict=True)
        ).lstrip("\n")


def body_size_of(sheets: list[Sheet]) -> float:
    """The size of most of the prose. If nearly all is in a typewriter's font, that stops being taken for code."""
    spans = [span for sheet in sheets for span in sheet.spans]
    if sum(len(span.text) for span in spans if span.is_fixed) > 0.97 * sum(len(span.text) for span in spans):
        for span in spans:
            span.is_fixed = False
    sizes: Counter[float] = Counter({10.0: 0})
    for span in spans:
        sizes[span.size] += 0 if span.is_fixed else len(span.text)
    return sizes.most_common(1)[0][0]


def blocks_of(sheets: list[Sheet], body_size: float) -> list[Block]:
    columns = {
        sheet.number: list(columns_of([*sheet.spans, *sheet.tables])) for sheet in sheets if sheet.spans or sheet.tables
    }
    gatherer = _Gatherer(body_size, _leadings(column for some in columns.values() for column in some))
    for sheet in sheets:
        for column in columns.get(sheet.number, ()):
            gatherer.add(sheet.number, column)
        gatherer.blocks += [Block(sheet.number, [Span(line, 0, 0, 0, body_size)]) for line in sheet.sideways]
    _mark_headings(gatherer.blocks, body_size)
    return list(_with_terms(gatherer.blocks))


def _with_terms(blocks: list[Block]) -> Iterator[Block]:
    """Code is a list of terms if indented prose follows it, or if it is a single name."""
    for block, following in zip_longest(blocks, blocks[1:]):
        if not block.is_code:
            yield block
            continue
        first = block.lines[0]
        prose = following.lines[0] if following and following.lines and not following.is_code else None
        is_name = len(block.lines) == 1 and _NAME(first.text)
        if not (is_name or (prose and prose.left > first.left + first.size)):
            yield block
            continue
        lines: list[Span] = []
        for line in block.lines:
            lines.append(line)
            if line is block.lines[-1] or not line.text.endswith(","):
                yield replace(block, lines=lines, is_term=True)
                lines = []


def _leadings(columns: Iterable[Column]) -> dict[float, float]:
    """For each size of type, the usual step from a line that was wrapped to the next."""
    steps: dict[float, Counter[float]] = defaultdict(Counter)
    for column in columns:
        for above, below in pairwise(column.items):
            if isinstance(above, Span) and isinstance(below, Span) and above.size == below.size:
                step = round(below.baseline - above.baseline)
                is_wrapped = above.right + below.lead + above.size > column.right and below.text[0].islower()
                if is_wrapped and 0.9 * above.size < step < 2.5 * above.size:
                    steps[above.size][step] += 1
    return {size: counts.most_common(1)[0][0] for size, counts in steps.items()}


class _Gatherer:
    def __init__(self, body_size: float, leadings: dict[float, float]) -> None:
        self.blocks: list[Block] = []
        self._body_size = body_size
        self._leadings = leadings
        self._edge = 0.0  # at which the last line would have been wrapped

    def add(self, sheet: int, column: Column) -> None:
        is_first, is_list = True, _is_list(column)
        for run in self._close_runs(column):
            if isinstance(run, Table):
                self.blocks.append(Block(sheet, [], table=run))
            else:
                self._add_run(sheet, run, column, is_first, is_list)
            is_first = False

    def _close_runs(self, column: Column) -> Iterator[list[Span] | Table]:
        """Its tables, and its runs of lines with no space between them."""
        run: list[Span] = []
        for item in column.items:
            if run and not (isinstance(item, Span) and self._are_close(run[-1], item)):
                yield run
                run = []
            if isinstance(item, Span):
                run.append(item)
            else:
                yield item
        if run:
            yield run

    def _are_close(self, above: Span, below: Span) -> bool:
        size = max(above.size, below.size)
        leading = self._leadings.get(size) or self._leadings.get(self._body_size, 1.3 * self._body_size) * (
            size / self._body_size
        )
        if above.is_fixed or below.is_fixed:
            leading = max(leading, self._leadings.get(self._body_size, 0.0))
        return below.baseline - above.baseline < leading + 0.2 * size

    def _add_run(self, sheet: int, run: list[Span], column: Column, is_first: bool, is_list: bool) -> None:
        # Indented text is often indented on the right as well.
        indent = min(line.left for line in run) - column.left
        edge = max(column.right - indent - run[0].size, *(line.right for line in run))
        if is_list:
            edge = math.inf
        for at, line in enumerate(run):
            last = self.blocks[-1] if self.blocks and self.blocks[-1].lines else None
            if last and self._goes_on(last, line, is_close=at > 0, is_first=is_first and at == 0):
                last.lines.append(line)
                last.is_code &= line.is_fixed
            else:
                self.blocks.append(Block(sheet, [line], is_code=line.is_fixed and not self._is_large(line)))
            self._edge = edge

    def _goes_on(self, block: Block, line: Span, is_close: bool, is_first: bool) -> bool:
        """`is_first`: the line opens a column or a sheet."""
        last = block.lines[-1]
        if block.is_code and line.is_fixed and not self._is_large(line):
            return is_close or (0 < line.baseline - last.baseline < 3 * line.size and len(block.lines) > 1)
        if not (is_close or is_first) or (block.is_code and len(block.lines) > 1):
            return False
        if abs(line.size - last.size) > (0.3 if line.is_fixed or last.is_fixed else 0.08) * last.size:
            return False
        if self._is_large(last) and last.is_bold == line.is_bold:
            return is_close and not MARKER.match(line.text)
        if last.is_bold and not line.is_bold and len(block.lines) == 1 and not line.text[0].islower():
            return False
        if _opens_item(line) and (
            _opens_item(block.lines[0]) or last.text.endswith(_SENTENCE_ENDS) or line.text[0] == "•"
        ):
            return False
        if last.text.count("(") > last.text.count(")") and line.text.count(")") > line.text.count("("):
            return True
        is_unfinished = line.text[0].islower() and not last.text.endswith(_SENTENCE_ENDS)
        if last.text.endswith(HYPHENS) and last.text[-2:-1].isalpha() and (is_close or is_unfinished):
            return True
        room = self._edge - last.right
        is_full = room < line.lead + 0.5 * last.size or (is_unfinished and room < 0.2 * last.width)
        if not is_full or last.width < _NARROWEST * last.size or _LEADERS(last.text):
            return False
        if is_first:
            return not last.text.endswith(_SENTENCE_ENDS) and line.is_bold == last.is_bold
        is_shifted = abs(line.left - last.left) > 0.7 * last.size
        return not is_shifted or len(block.lines) == 1 or is_unfinished

    def _is_large(self, line: Span) -> bool:
        return line.size >= _LARGER * self._body_size


def _is_list(column: Column) -> bool:
    """A narrow column whose lines are mostly short or start alike, as in an index. They do not wrap as prose does."""
    lines = [item for item in column.items if isinstance(item, Span)]
    width = column.right - column.left
    long = sum(line.right > column.right - 0.15 * width for line in lines)
    initials = Counter(line.text[0].lower() for line in lines if line.text[0].isalpha())
    is_sorted = 2 * max(initials.values(), default=0) > len(lines)
    is_narrow = len(lines) > 12 and width < 25 * median(line.size for line in lines)
    return is_narrow and (4 * long < len(lines) or is_sorted)


def _opens_item(line: Span) -> bool:
    first, space, _ = line.text.partition(" ")
    return bool(space and MARKER.fullmatch(first))


def _mark_headings(blocks: list[Block], body_size: float) -> None:
    """A heading is short, and larger than the body, or bold, or numbered. The larger it is, the higher its level."""
    is_set_off = [_is_heading(block, body_size) for block in blocks]
    numbered = {at for at, block in enumerate(blocks) if not is_set_off[at] and _has_section_number(block)}
    alone = {at for at in numbered if numbered.isdisjoint((at - 1, at + 1))}  # those in a row are a table of contents
    headings = [
        block
        for at, (block, following) in enumerate(zip_longest(blocks, blocks[1:]))
        if (is_set_off[at] or at in alone) and not (following and following.table and _CAPTION(block.lines[0].text))
    ]
    sizes = sorted({round(block.lines[0].size) for block in headings}, reverse=True)
    levels = {size: min(level, 6) for level, size in enumerate(sizes, 1)}
    for block in headings:
        block.level = levels[round(block.lines[0].size)]


def _has_section_number(block: Block) -> bool:
    text = block.lines[0].text if len(block.lines) == 1 and not block.is_code else ""
    return len(text) <= _BOLD_HEADING_LENGTH and _NUMBERED(text) is not None and not _LEADERS(text)


def _is_heading(block: Block, body_size: float) -> bool:
    if block.is_code or not block.lines:
        return False
    text, size = " ".join(line.text for line in block.lines), block.lines[0].size
    if not any(map(str.isalpha, text)) or text.startswith("•") or _LEADERS(text):
        return False
    if size >= _LARGER * body_size:
        return len(text) <= _HEADING_LENGTH and not (text.endswith(".") and len(text) > _BOLD_HEADING_LENGTH / 2)
    is_bold = all(line.is_bold for line in block.lines)
    return is_bold and size > 0.8 * body_size and len(text) <= _BOLD_HEADING_LENGTH and text[-1] not in ".,;:"
