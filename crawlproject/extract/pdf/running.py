"""Running heads, feet and page numbers: lines at the edge of a sheet that the sheets near it have too."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from crawlproject.extract.pdf.shapes import Sheet, Span, joined, rows_of

_MOST_ROWS = 3  # at each edge
_MARGIN = 0.13  # of the sheet's height
_NUMBER = re.compile(r"(?<![\w.])\d{1,5}(?!\w|\.\d)")
_ROMAN = re.compile(r"[ivxl]{1,7}").fullmatch


class _Candidate(NamedTuple):
    sheet: Sheet
    row: list[Span]
    words: str  # without the page's number


def take_running_lines(sheets: list[Sheet], body_size: float) -> list[str]:
    """Removes them from the sheets, and gives the words of each once."""
    alike: dict[object, list[_Candidate]] = defaultdict(list)
    for sheet in sheets:
        for row in _edge_rows(sheet, body_size):
            for key, words in _keys(joined(row), sheet.number):
                alike[key].append(_Candidate(sheet, row, words))
    running: list[_Candidate] = []
    for candidates in alike.values():
        near = sum(0 < after.sheet.number - before.sheet.number <= 2 for before, after in pairwise(candidates))
        if near >= (1 if len(sheets) <= 3 else 2):
            running += candidates
    taken = {id(span) for candidate in running for span in candidate.row}
    if all(id(span) in taken for sheet in sheets for span in sheet.spans):  # then they are all that it says
        return []
    for sheet in sheets:
        sheet.spans = [span for span in sheet.spans if id(span) not in taken]
    return list(dict.fromkeys(one.words for one in running if any(map(str.isalpha, one.words))))


def _edge_rows(sheet: Sheet, body_size: float) -> Iterator[list[Span]]:
    """The small lines in the top and bottom margins that stand apart from the rest."""
    rows = rows_of(sheet.spans)
    for inwards in (rows[: _MOST_ROWS + 1], rows[::-1][: _MOST_ROWS + 1]):
        waiting = []
        for at, row in enumerate(inwards[:_MOST_ROWS]):
            line = joined(row)
            from_edge = min(line.top - sheet.top, sheet.bottom - line.baseline)
            if from_edge > _MARGIN * (sheet.bottom - sheet.top) + 2 * line.size or line.size > 1.1 * body_size:
                break
            waiting.append(row)
            if at + 1 == len(inwards) or abs(inwards[at + 1][0].baseline - line.baseline) > 1.7 * line.size:
                yield from waiting
                waiting = []


def _keys(line: Span, number: int) -> Iterator[tuple[object, str]]:
    """What it would share with the same line on another sheet: its place, and its text or a number that keeps step."""
    place, text = round(line.baseline / 3), line.text
    yield ((place, "roman"), "") if _ROMAN(text) else ((place, text), text)
    for found in _NUMBER.finditer(text):
        rest = f"{text[: found.start()]} {text[found.end() :]}"
        step = int(found[0]) - number
        is_apart = line.width > 2 * len(text) * 0.5 * line.size  # from a chapter's name, which changes
        is_at_end = found.start() == 0 or found.end() == len(text)
        if (is_apart and is_at_end) or not rest.strip():
            yield (place, step), " ".join(rest.split())
        else:
            yield (place, step, rest), " ".join(rest.split())
