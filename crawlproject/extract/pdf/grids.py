"""Tables whose cells are ruled."""

from __future__ import annotations

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawlproject.extract.pdf.hyphens import HYPHENS
from crawlproject.extract.pdf.shapes import Box, Span, Table, lines_of, rows_of

_NEAR = 3.5  # lines that are this close are one, as the two halves of a double border are
_SHORTEST = 6.0
_MOST_LINES = 400  # each way
_FIGURE = re.compile(r"\W{0,3}\d[\W\d]*[^\W\d]{0,3}").fullmatch
_FRAMED_WORDS = 120  # a cell with more, and with most of the grid's, is a frame around ordinary text


class _Line(NamedTuple):
    at: float
    start: float
    end: float

    def reaches(self, point: float, slack: float = 0.0) -> bool:
        return self.start - slack <= point <= self.end + slack


def take_tables(words: list[Span], rules: list[Box]) -> tuple[list[Table], list[Span]]:
    """The tables that the rules make, and the words that stand outside them."""
    wide = [box for box in rules if box.right - box.left > box.bottom - box.top]
    tall = [box for box in rules if box.right - box.left <= box.bottom - box.top]
    level = _merged(_Line((box.top + box.bottom) / 2, box.left, box.right) for box in wide)
    upright = _merged(_Line((box.left + box.right) / 2, box.top, box.bottom) for box in tall)
    tables = []
    if max(len(level), len(upright)) <= _MOST_LINES:
        for grid in sorted(_grids(level, upright), key=lambda grid: grid.box.bottom - grid.box.top):
            table = grid.table([word for word in words if grid.holds(word)])
            if table:
                tables.append(table)
                words = [word for word in words if not grid.holds(word)]
    return tables, words


def _merged(pieces: Iterable[_Line]) -> list[_Line]:
    aligned: dict[float, list[_Line]] = {}
    at = None
    for piece in sorted(pieces):
        if at is None or piece.at - at > _NEAR:
            at = piece.at
        aligned.setdefault(at, []).append(piece)
    lines: list[_Line] = []
    for at, group in aligned.items():
        for piece in sorted(group, key=lambda piece: piece.start):
            if lines and lines[-1].at == at and piece.start <= lines[-1].end + _NEAR:
                lines[-1] = lines[-1]._replace(end=max(lines[-1].end, piece.end))
            else:
                lines.append(piece._replace(at=at))
    return [line for line in lines if line.end - line.start >= _SHORTEST]


def _grids(level: list[_Line], upright: list[_Line]) -> Iterator[_Grid]:
    """Each set of lines that touch one another."""
    groups: list[tuple[set[_Line], list[_Line]]] = []
    for post in upright:
        rails = {rail for rail in level if rail.reaches(post.at, _NEAR) and post.reaches(rail.at, _NEAR)}
        touched = [group for group in groups if not rails.isdisjoint(group[0])]
        groups = [group for group in groups if rails.isdisjoint(group[0])]
        posts = [post]
        for other_rails, other_posts in touched:
            rails |= other_rails
            posts += other_posts
        groups.append((rails, posts))
    return (_Grid(rails, posts) for rails, posts in groups if len(rails) > 1)


class _Grid:
    def __init__(self, rails: set[_Line], posts: list[_Line]) -> None:
        self.box = Box(
            min(rail.start for rail in rails), min(line.start for line in posts),
            max(rail.end for rail in rails), max(line.end for line in posts),
        )  # fmt: skip
        self._rails, self._posts = _by_place(rails), _by_place(posts)
        self._ys, self._xs = sorted(self._rails), sorted(self._posts)

    def holds(self, word: Span) -> bool:
        x, y = _middle(word)
        return self.box.left < x < self.box.right and self.box.top < y < self.box.bottom

    def table(self, words: list[Span]) -> Table | None:
        """None if the lines only frame something."""
        cells: dict[tuple[int, int], list[Span]] = defaultdict(list)
        for word in words:
            cells[self._cell_at(*_middle(word))].append(word)
        rows, columns = sorted({row for row, _ in cells}), sorted({column for _, column in cells})
        fullest = max(map(len, cells.values()), default=0)
        if len(cells) < 3 or fullest > max(_FRAMED_WORDS, 0.6 * len(words)):
            return None
        texts = [part for row in rows for part in _unruled_rows([cells[row, column] for column in columns])]
        return Table(texts, *self.box)

    def _cell_at(self, x: float, y: float) -> tuple[int, int]:
        """A cell that spans several rows or columns counts as the first of them."""
        row, column = bisect(self._ys, y), bisect(self._xs, x)
        while row and not any(rail.reaches(x) for rail in self._rails[self._ys[row - 1]]):
            row -= 1
        while column and not any(post.reaches(y) for post in self._posts[self._xs[column - 1]]):
            column -= 1
        return row, column


def _unruled_rows(cells: list[list[Span]]) -> list[list[list[str]]]:
    """Many tables rule only their columns and their header. What lies between two rules is then several rows."""
    lines = [lines_of(cell) for cell in cells]
    rows = rows_of(line for cell in lines for line in cell)
    level = [cell for cell in lines if len(cell) == len(rows)]
    has_figures = any(all(_FIGURE(line.text) for line in cell) for cell in level)
    is_listed = len(rows) > 3 and not any(line.text[0].islower() for cell in level for line in cell)
    is_wrapped = any(len(line.text) > 1 and line.text.endswith(HYPHENS) for cell in level for line in cell)
    if len(level) < 2 or is_wrapped or not (has_figures or is_listed):
        return [[[line.text for line in cell] for cell in lines]]
    columns = {id(line): column for column, cell in enumerate(lines) for line in cell}
    return [[[line.text for line in row if columns[id(line)] == at] for at in range(len(cells))] for row in rows]


def _by_place(lines: Iterable[_Line]) -> dict[float, list[_Line]]:
    found = defaultdict(list)
    for line in lines:
        found[line.at].append(line)
    return found


def _middle(word: Span) -> tuple[float, float]:
    return (word.left + word.right) / 2, word.baseline - 0.3 * word.size
