"""Tells from its first lines whether a seed file is a table, and which column holds the URLs."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from crawlproject.options.seedform import has_scheme, is_meant_as_url, looks_like_url, unwrapped

_SAMPLE_LINES = 100
_MOST_COLUMNS = 1000
_SEPARATORS = "\t;,|"
_TABLE_NAME = re.compile(r"\.[ct]sv(?:\.\w+)?$", re.I).search

declared_separator = re.compile(r'"?sep=(.)"?\s*$', re.I).match  # Excel's first line
is_url_heading = re.compile(r"(?:seed|start|page)?[ _-]?(?:ur[li]s?|seeds?)", re.I).fullmatch
is_heading = re.compile(
    r"(?:.*[ _-])?(?:ur[li]s?|seeds?|links?|(?:web ?)?(?:sites?|pages?|address(?:es)?)|domains?|hosts?|homepage|loc)",
    re.I,
).fullmatch


@dataclass(frozen=True, slots=True)
class Layout:
    separator: str
    column: int
    heading: list[str]
    titles: int  # rows above the data, the heading included and empty ones aside
    parted: int  # rows of the sample in which the separator parts cells


def layout_of(name: str, lines: Iterable[str]) -> Layout | None:
    """None for a list. `lines` are those that are neither blank nor comments."""
    sample = [line[:20_000].lstrip("\ufeff") for line in islice(lines, _SAMPLE_LINES)]
    declared = declared_separator(sample[0]) if sample else None
    separators = declared[1] if declared else _SEPARATORS
    layouts = (_layout(sample, separator, bool(declared or _TABLE_NAME(name))) for separator in separators)
    return max(filter(None, layouts), key=lambda layout: (len(layout.heading) > 1, layout.parted), default=None)


def _layout(sample: list[str], separator: str, called_a_table: bool) -> Layout | None:
    """A comma or a semicolon may be part of a URL, so it takes some sign that it is a separator."""
    try:
        read = (list(map(unwrapped, row)) for row in csv.reader(sample, delimiter=separator, skipinitialspace=True))
        rows = [cells for cells in read if any(cells)]
    except (csv.Error, ValueError):
        return None
    titles = next((index for index, cells in enumerate(rows) if any(map(_is_data, cells))), len(rows))
    data, heading = rows[titles:], _heading(rows[:titles])
    parted = sum(len(cells) > 1 for cells in data)
    column = _column(data, heading)
    if column is None or not (parted or (len(heading) > 1 and called_a_table)):
        return None
    if column or (len(heading) > 1 and (called_a_table or 2 * parted > len(data))):
        is_table = True
    elif separator == "\t":
        is_table = False  # Nutch's form
    elif called_a_table and (parted == len(data) or (separator == "," and not heading)):
        is_table = len(heading) != 1 or not is_url_heading(heading[0])
    else:
        mark = re.escape(separator)
        outside_a_url = re.compile(rf'^[^/]*(?://[^/]*)?{mark}|{mark}(?:\s|"|$|nutch\.)|"{mark}').search
        is_table = 2 * sum(outside_a_url(line) is not None for line in sample) > len(data)
    return Layout(separator, column, heading if len(heading) > 1 else [], titles, parted) if is_table else None


def _heading(titles: list[list[str]]) -> list[str]:
    """The lowest of the fullest rows. A title that is only padded to the table's width is no heading."""
    heading = max(reversed(titles), key=lambda cells: sum(map(bool, cells)), default=[])
    return heading if sum(map(bool, heading)) > 1 or any(map(is_heading, heading)) else []


def _column(data: list[list[str]], heading: list[str]) -> int | None:
    tallies: dict[int, int] = {}
    for cells in data:
        for index, cell in enumerate(cells[:_MOST_COLUMNS]):
            if _is_data(cell):  # a whole URL counts for more than a name, which might be a file's
                tallies[index] = tallies.get(index, 0) + 1 + 2 * has_scheme(cell)

    def rank(index: int) -> tuple[bool, bool, int]:
        name = heading[index] if index < len(heading) else ""
        return bool(is_url_heading(name)), bool(is_heading(name)), tallies[index] if heading else -index

    whole = [index for index in tallies if any(index < len(cells) and has_scheme(cells[index]) for cells in data)]
    return max(sorted(tallies if heading else whole or tallies), key=rank, default=None)


def _is_data(cell: str) -> bool:
    return not cell.lower().startswith("nutch.") and (looks_like_url(cell) or is_meant_as_url(cell))
