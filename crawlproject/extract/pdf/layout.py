"""The order in which a sheet is read. A gutter through several lines divides columns, or the cells of a table."""

from __future__ import annotations

import re
from bisect import bisect, bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, pairwise
from statistics import median

from crawlproject.extract.pdf.shapes import Box, Span, Table, bands_of, joined, lines_of, on_one_line, rows_of

#: What opens an item of a list.
MARKER = re.compile(
    r"(?P<bullet>[•◦▪▫‣●○■□∙·⁃–*-])|(?P<number>\d{1,3})[.)]|\(?(?:[a-z]|[ivx]{1,4})\)|[a-z]\.|\(\d\d?\)"
)
_GUTTER = 0.9  # of the font's size, as all lengths here are
_WIDE_GUTTER = 2.0
_NARROWEST_PROSE = 11
_DEEPEST = 3

_Item = Span | Table
_Extent = tuple[float, float]


@dataclass(slots=True)
class Column:
    """Lines and tables that are read from the top down."""

    items: list[_Item]
    left: float
    right: float


def phrases_of(words: Iterable[Span], dots: list[Box]) -> list[Span]:
    """Joins the words that are drawn one after another with no gutter between. A drawn dot becomes a bullet."""
    runs: list[list[Span]] = []
    for word in words:
        if runs and _follows(runs[-1], word):
            runs[-1].append(word)
        else:
            runs.append([word])
    phrases = [joined(run) for run in runs]
    if dots:
        phrases.sort(key=lambda phrase: phrase.baseline)
        baselines = [phrase.baseline for phrase in phrases]
        for dot in dots:
            for at in range(bisect_left(baselines, dot.bottom - 1), bisect(baselines, dot.bottom + 5)):
                phrase = phrases[at]
                if 0 < phrase.left - dot.right < 1.5 * phrase.size:
                    phrases[at] = replace(phrase, text=f"• {phrase.text}", left=dot.left, is_fixed=False)
                    break
    return phrases


def _follows(run: list[Span], word: Span) -> bool:
    last = run[-1]
    size = max(last.size, word.size)
    widest = 3 if len(run) == 1 and MARKER.fullmatch(last.text) else _GUTTER
    return on_one_line(last, word) and -0.5 * size < word.left - last.right < widest * size


def columns_of(items: Sequence[_Item], depth: int = 0) -> Iterator[Column]:
    """In the order of reading."""
    spans = [item for item in items if isinstance(item, Span)]
    size = median(span.size for span in spans) if spans else 10.0
    column = Column([], min(item.left for item in items), max(item.right for item in items))
    for group, extents in _groups(bands_of(items), size):
        parts = _divided(chain(*group), extents)
        if len(parts) > 1 and depth < _DEEPEST and _are_columns(parts, extents, size):
            yield column
            for part in _without_narrow(parts, extents, size):
                yield from columns_of(part, depth + 1)
            column = replace(column, items=[])
        elif len(parts) > 1:
            column.items += _table_and_rest(list(chain(*group)), extents, size)
        else:
            column.items += _as_lines(chain(*group))
    yield column


def _groups(bands: list[list[_Item]], size: float) -> list[tuple[list[list[_Item]], list[_Extent]]]:
    """Runs of bands through which the same gutters pass, each with the extents between those."""
    groups: list[tuple[list[list[_Item]], list[_Extent]]] = []
    for band in bands:
        own = _extents(((item.left, item.right) for item in band), size)
        if groups:
            group, extents = groups[-1]
            shared = _extents([*extents, *own], size)
            gap = min(item.top for item in band) - max(item.bottom for item in group[-1])
            if len(extents) > 1:
                goes_on = len(shared) > 1 and gap < 5 * size and (len(shared) >= len(extents) or len(own) > 1)
            else:  # a later column may start higher than the first
                goes_on = len(shared) > 1 and gap < size and extents[0][0] > shared[0][1]
            if goes_on:
                group.append(band)
                groups[-1] = group, shared
                continue
        groups.append(([band], own))
    return groups


def _extents(pieces: Iterable[_Extent], size: float) -> list[_Extent]:
    merged: list[_Extent] = []
    for left, right in sorted(pieces):
        if merged and left - merged[-1][1] < _GUTTER * size:
            merged[-1] = merged[-1][0], max(merged[-1][1], right)
        else:
            merged.append((left, right))
    return merged


def _divided(items: Iterable[_Item], extents: list[_Extent]) -> list[list[_Item]]:
    parts: list[list[_Item]] = [[] for _ in extents]
    lefts = [left for left, _ in extents]
    for item in items:
        parts[bisect(lefts, item.left) - 1].append(item)
    return parts


def _are_columns(parts: list[list[_Item]], extents: list[_Extent], size: float) -> bool:
    """Columns are drawn in turn, or hold prose, or have lines that are not level with each other, as a sidebar has."""
    if any(isinstance(item, Table) for item in chain(*parts)):
        return True
    lines = [lines_of(item for item in part if isinstance(item, Span)) for part in parts]
    prose = [_is_prose(column, right - left, size) for column, (left, right) in zip(lines, extents, strict=True)]
    widths = [right - left for left, right in extents]
    is_drawn_apart = all(
        max(line.order for line in before) < min(line.order for line in after) for before, after in pairwise(lines)
    )
    if is_drawn_apart and min(widths) > _NARROWEST_PROSE * size and len(lines[0]) > 5:  # a table is drawn row by row
        return True
    if sum(prose) > 1 and (prose[0] or len(parts) > 3):
        return True
    if prose[0] and len(parts) == 2 and widths[1] > 0.7 * widths[0]:  # the last column may be short
        return True
    fewest, *_, most = sorted(lines, key=len)
    baselines = [line.baseline for line in most]
    level = sum(bisect(baselines, one.baseline + 1) > bisect_left(baselines, one.baseline - 1) for one in fewest)
    return any(prose) and len(parts) == 2 and 2 * level < len(fewest)


def _is_prose(lines: list[Span], width: float, size: float) -> bool:
    full = sum(line.width > 0.8 * width and not line.is_fixed for line in lines)
    runs_on = sum(not line.text[0].isupper() and not line.text[0].isdigit() for line in lines)
    return width > _NARROWEST_PROSE * size and full >= max(3, 0.4 * len(lines)) and 3 * runs_on >= len(lines)


def _without_narrow(parts: list[list[_Item]], extents: list[_Extent], size: float) -> list[list[_Item]]:
    """Numbers in a margin, and the like, go with the column beside them."""
    columns: list[list[_Item]] = []
    waiting: list[_Item] = []
    for part, (left, right) in zip(parts, extents, strict=True):
        waiting += part
        if right - left > 4 * size:
            columns.append(waiting)
            waiting = []
    if waiting and columns:
        columns[-1] += waiting
    return columns or [waiting]


def _as_lines(items: Iterable[_Item]) -> list[_Item]:
    lines: list[_Item] = []
    spans = []
    for item in items:
        if isinstance(item, Span):
            spans.append(item)
        else:
            lines.append(item)
    return sorted([*lines, *lines_of(spans)], key=lambda item: item.top)


def _table_and_rest(items: list[_Item], extents: list[_Extent], size: float) -> list[_Item]:
    """The table that the gutters make, if they make one, and the lines after it."""
    spans = [item for item in items if isinstance(item, Span)]
    rows = rows_of(spans)
    lefts = [left for left, _ in extents]
    filled = [{bisect(lefts, span.left) - 1 for span in row} for row in rows]
    divided = [at for at, columns in enumerate(filled) if len(columns) > 1]
    is_wide = any(after[0] - before[1] > _WIDE_GUTTER * size for before, after in pairwise(extents))
    if len(spans) < len(items) or len(divided) < (2 if is_wide else 3) or all(span.is_fixed for span in spans):
        return _as_lines(items)
    end = divided[-1] + 1
    if len(extents) == 2 and len(divided) < 0.6 * end and extents[0][1] - extents[0][0] > 2 * _NARROWEST_PROSE * size:
        return _as_lines(items)  # prose with notes in its margin
    while end < len(rows) and 0 not in filled[end] and _distance(rows[end - 1], rows[end]) < 1.6 * size:
        end += 1
    cells = _cells(rows[:end], filled, lefts, size)
    table = Table(cells, lefts[0], rows[0][0].top, extents[-1][1], rows[end - 1][0].bottom)
    return [table, *map(joined, rows[end:])]


def _cells(rows: list[list[Span]], filled: list[set[int]], lefts: list[float], size: float) -> list[list[list[str]]]:
    """A line goes on with the row above if it is close to it, and is not full or starts in the middle of a phrase."""
    distances = [_distance(above, row) for above, row in pairwise(rows)]
    closest, usual = min(distances), median(distances)
    cells: list[list[list[str]]] = []
    for at, row in enumerate(rows):
        is_close = at > 0 and distances[at - 1] < min(1.1 * closest, 1.6 * size)
        is_closer = is_close and closest < 0.85 * usual
        runs_on = 0 not in filled[at] and all(span.text[0].islower() for span in row)
        is_partial = 0 not in filled[at] and len(filled[at]) == 1
        is_set_off = at > 0 and distances[at - 1] < 0.9 * size  # cells of unequal height, centred in their row
        if not (is_closer or is_set_off or (is_close and (runs_on or is_partial))):
            cells.append([[] for _ in lefts])
        for column, spans in groupby(row, lambda span: bisect(lefts, span.left) - 1):
            cells[-1][column].append(joined(list(spans)).text)
    return cells


def _distance(above: list[Span], below: list[Span]) -> float:
    return below[0].baseline - above[0].baseline
