"""Tells a table of data from one that lays out a page."""

from __future__ import annotations

from crawlproject.extract.html.outline import Outline
from crawlproject.extract.html.text import tag_ids

TABLE, ROW, HEADER = map(tag_ids, ["table", "tr", "th"])
CELL = tag_ids("td th")
_H1, _ITEM, _SET_OFF = tag_ids("h1"), tag_ids("li"), tag_ids("pre blockquote")
_STRUCTURE = tag_ids("table h2 h3 h4 h5 h6")
_TABLE_ROLES, _CELL_ROLES = ("table", "grid"), ("cell", "gridcell", "columnheader", "rowheader")
_WRAPPERS = 3  # between such a table and a row, or a row and a cell
_ITEMS_IN_A_ROW = 12  # a row with more is a list set in columns
_CELL_LENGTH, _CELL_LENGTH_UNDER_HEADERS = 200, 1000  # with a heading or a table inside, a longer one is a column


def rows_of(outline: Outline, table: int) -> list[list[int]]:
    """The blocks of its cells."""
    if has_table_role(outline, table):
        return [_with_role(outline, row, _CELL_ROLES) for row in _with_role(outline, table, ("row",))]
    return [_children(outline, row, CELL) for row in _children(outline, table, ROW)]


def has_table_role(outline: Outline, block: int) -> bool:
    """Whether an element other than `table` says that it is one."""
    _, tag, about = outline.blocks[block]
    return about.get("role") in _TABLE_ROLES and tag not in TABLE


def _with_role(outline: Outline, block: int, roles: tuple[str, ...], depth: int = _WRAPPERS) -> list[int]:
    """The outermost such blocks in it."""
    found = []
    for child in outline.children[block]:
        if outline.blocks[child][2].get("role") in roles:
            found.append(child)
        elif depth:
            found += _with_role(outline, child, roles, depth - 1)
    return found


def _children(outline: Outline, block: int, tags: frozenset[int]) -> list[int]:
    found = []
    for child in outline.children[block]:
        tag = outline.blocks[child][1]
        if tag in tags:
            found.append(child)
        elif not tag:  # a selector's match, such as a `tbody`
            found += _children(outline, child, tags)
    return found


def is_data(outline: Outline, table: int) -> bool:
    rows = rows_of(outline, table)
    cells = [cell for row in rows for cell in row]
    if outline.blocks[table][2].get("role") == "presentation" or len(cells) < 2:
        return False
    if has_table_role(outline, table) and sum(map(outline.length_of, cells)) < outline.length_of(table):
        return False  # what stands outside its cells would be lost
    has_header = any(
        outline.blocks[cell][1] in HEADER or outline.blocks[cell][2].get("role") == "columnheader" for cell in cells
    )
    inner = [outline.blocks[block][1] for block in outline.inside(table)]
    if not _H1.isdisjoint(inner):
        return False
    if not _STRUCTURE.isdisjoint(inner):
        longest = _CELL_LENGTH_UNDER_HEADERS if has_header else _CELL_LENGTH
        is_grid = sum(len(row) > 1 for row in rows) > 1
        return is_grid and all(outline.length_of(cell) <= longest for cell in cells)
    is_columns = len(rows) == 1 and sum(tag in _ITEM for tag in inner) > _ITEMS_IN_A_ROW
    return has_header or (not is_columns and _SET_OFF.isdisjoint(inner))


def headings_in_cells(outline: Outline, headings: list[int]) -> set[int]:
    """Those that name a column or a row of data. They open no section."""
    nearest = {one: next((n for n in outline.ancestors(one) if outline.blocks[n][1] in TABLE), 0) for one in headings}
    data = {table for table in set(nearest.values()) if table and is_data(outline, table)}
    return {heading for heading, table in nearest.items() if table in data}
