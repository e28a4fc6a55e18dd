"""Rows as a table, JSON lines or CSV. Each streams."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, BinaryIO

from crawlproject.terminal import printable

Row = Mapping[str, Any]

_ROWS_MEASURED = 200
_WIDEST = 70  # a longer cell pushes its own row along, and not the others
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
# JSON allows these as they are, but terminals obey them and some readers take them for line ends.
_ESCAPED = re.compile("[\\x7f-\\x9f\\u2028-\\u202e\\u2066-\\u2069]")


def write_listing(
    file: BinaryIO, rows: Iterable[Row], columns: Sequence[str], form: str, shown: Sequence[str] = ()
) -> None:
    """`shown` are the columns of the table, if it has fewer than the other forms."""
    if form == "jsonl":
        lines: Iterable[str] = map(json_line, rows)
    elif form == "csv":
        lines = csv_lines(rows, columns)
        lines = map(printable_lines, lines) if file.isatty() else lines
    else:
        lines = _table_lines(rows, shown or columns)
    for line in lines:
        file.write(line.encode(errors="replace"))


def printable_lines(text: str) -> str:
    return printable(text.replace("\r\n", "\n"))


def json_line(row: Row) -> str:
    line = json.dumps(row, ensure_ascii=False, default=str)
    return _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def csv_lines(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[str]:
    line = io.StringIO()
    writer = csv.writer(line)
    for cells in chain([columns], ([csv_cell(row.get(column)) for column in columns] for row in rows)):
        writer.writerow(cells)
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def csv_cell(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless a quote comes first."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS) else value
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list | bool) else value


def _table_lines(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[str]:
    lines = ([_table_cell(row.get(column)) for column in columns] for row in rows)
    first = [[column.upper() for column in columns], *islice(lines, _ROWS_MEASURED)]
    widths = [min(max(map(len, cells)), _WIDEST) for cells in zip(*first, strict=True)]
    for cells in chain(first, lines):
        yield "  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip() + "\n"


def _table_cell(value: object) -> str:
    if isinstance(value, dict):
        value = ", ".join(f"{count} {name}" for name, count in value.items())
    elif isinstance(value, list):
        value = " ".join(map(str, value))
    elif isinstance(value, float):
        value = f"{value:.4g}" if value < 1000 else f"{value:.0f}"
    return "-" if value is None or value == "" else printable(str(value)).replace("\n", " ")
