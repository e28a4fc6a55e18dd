"""Tables that a tagged PDF declares (ISO 32000-1 §14.8.4). Browsers and word processors write these tags."""

from __future__ import annotations

import ctypes
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from crawlproject.extract.pdf.shapes import Span, Table, lines_of

_MOST_ELEMENTS, _DEEPEST = 20_000, 40  # on one sheet
_CELL_WORDS = 120  # a table with a longer cell lays out the page
_LAYOUT = frozenset({"Table", "H", "H1", "H2"})  # and so does one that holds any of these

_Row = list[list[Span]]  # the words of each cell


class _Element(NamedTuple):
    kind: str
    children: list[_Element]
    marks: list[int]  # the ids of the text that it holds directly

    def inside(self) -> Iterator[_Element]:
        for child in self.children:
            yield child
            yield from child.inside()


def take_tagged_tables(sheet: Any, words: list[Span], mark_of: Callable[[Span], int]) -> tuple[list[Table], list[Span]]:
    """The tables that the sheet's tags make of these words, and the words that stand outside them."""
    declared = [element for element in _structure(sheet).inside() if _is_data(element)]
    if not declared:
        return [], words
    by_mark = defaultdict(list)
    for word in words:
        by_mark[mark_of(word)].append(word)
    tables, taken = [], set[int]()
    for element in declared:
        rows = [[_words_in(cell, by_mark) for cell in row.children] for row in element.inside() if row.kind == "TR"]
        if table := _table([row for row in rows if any(row)]):
            tables.append(table)
            taken.update(id(word) for row in rows for cell in row for word in cell)
    return tables, [word for word in words if id(word) not in taken]


def _structure(sheet: Any) -> _Element:
    """The elements that have content on the sheet."""
    tree, room = pdfium.FPDF_StructTree_GetForPage(sheet.raw), iter(range(_MOST_ELEMENTS))
    root, name = _Element("", [], []), ctypes.create_string_buffer(64)

    def read(handle: Any, depth: int) -> _Element:
        length = pdfium.FPDF_StructElement_GetType(handle, name, len(name))
        element = _Element(name.raw[:length].decode("utf-16-le", "replace").rstrip("\0"), [], [])
        for at, _ in zip(range(pdfium.FPDF_StructElement_CountChildren(handle)), room, strict=False):
            if (mark := pdfium.FPDF_StructElement_GetChildMarkedContentID(handle, at)) >= 0:
                element.marks.append(mark)
            elif depth < _DEEPEST and (child := pdfium.FPDF_StructElement_GetChildAtIndex(handle, at)):
                element.children.append(read(child, depth + 1))
        return element

    if tree:
        tops = (
            pdfium.FPDF_StructTree_GetChildAtIndex(tree, at) for at in range(pdfium.FPDF_StructTree_CountChildren(tree))
        )
        root.children.extend(read(top, 0) for top in tops if top)
        pdfium.FPDF_StructTree_Close(tree)
    return root


def _is_data(element: _Element) -> bool:
    return element.kind == "Table" and _LAYOUT.isdisjoint(inner.kind for inner in element.inside())


def _words_in(cell: _Element, by_mark: dict[int, list[Span]]) -> list[Span]:
    return [word for element in (cell, *cell.inside()) for mark in element.marks for word in by_mark.pop(mark, ())]


def _table(rows: list[_Row]) -> Table | None:
    count = max(map(len, rows), default=0)
    if len(rows) < 2 or count < 2 or any(len(cell) > _CELL_WORDS for row in rows for cell in row):
        return None
    full = [row for row in rows if len(row) == count]
    columns = [[word for row in full for word in row[at]] for at in range(count)]
    extents = {at: _extent(column) for at, column in enumerate(columns) if column}
    placed = (row if len(row) == count else _placed(row, extents, count) for row in rows)
    cells = [[[line.text for line in lines_of(cell)] for cell in row] for row in placed]
    words = [word for row in rows for cell in row for word in cell]
    left, right = _extent(words)
    return Table(cells, left, min(word.top for word in words), right, max(word.bottom for word in words))


def _placed(row: _Row, extents: dict[int, tuple[float, float]], count: int) -> _Row:
    """A row lacks the cells that are empty or spanned. Each of its own goes in the column nearest to its start."""
    cells: _Row = [[] for _ in range(count)]
    for cell in filter(None, row):
        middle = (cell[0].left + cell[0].right) / 2
        cells[min(extents, key=lambda at: max(extents[at][0] - middle, middle - extents[at][1]))] += cell
    return cells


def _extent(words: list[Span]) -> tuple[float, float]:
    return min(word.left for word in words), max(word.right for word in words)
