"""Finds the URLs in a seed file: a list, Nutch's form, or a table with a column of them."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator

from crawlproject.options.seedform import BLANKS, has_scheme, is_meant_as_url, looks_like_url, split_urls, unwrapped
from crawlproject.options.seedlayout import Layout, declared_separator, is_heading, is_url_heading, layout_of
from crawlproject.options.seedtext import SeedText

Entry = tuple[int, str, dict[str, str]]  # a line's number, its URL as written, and its metadata

_TITLE_ROWS = 10
_PAIR = re.compile(r"([^\s=/?]+)\s*=(.*)", re.S).fullmatch
_COMMENT = re.compile(r"\s#(?![/!]).*")


def read_entries(text: SeedText) -> Iterator[Entry]:
    layout = layout_of(text.name, (line for _, line in text.lines() if _is_content(line)))
    return _list_entries(text) if layout is None else _table_entries(text, layout)


def _is_content(line: str) -> bool:
    return line.lstrip(BLANKS)[:1] not in ("", "#") and not line.startswith("```")


def _pairs(cells: Iterable[str]) -> dict[str, str]:
    return {pair[1]: pair[2].strip(BLANKS) for cell in cells if (pair := _PAIR(unwrapped(cell)))}


def _pass_title(text: SeedText, number: int, cells: list[str]) -> None:
    words = " ".join(filter(None, cells))
    if not any(map(is_heading, cells)) and not declared_separator(words):
        text.remark(f'has no URL on line {number}, which is taken for a title: "{words[:60]}"')


def _list_entries(text: SeedText) -> Iterator[Entry]:
    """A URL on each line, which tab-separated `key=value` pairs may follow. Words above the first are a title."""
    titles: list[tuple[int, str]] | None = []
    for number, line in text.lines():
        first, *rest = line.strip(BLANKS).split("\t")
        first = unwrapped(first.rstrip(",;"))
        if not first or first.startswith(("#", "``")) or (titles is None and is_url_heading(first)):
            continue
        if titles is not None:
            if not (looks_like_url(first.split()[0]) or is_meant_as_url(first)) and len(titles) < _TITLE_ROWS:
                titles.append((number, first))
                continue
            if len(titles) == _TITLE_ROWS:
                break
            for place, title in titles:
                _pass_title(text, place, [title])
            titles = None
        if " " in first:
            first, rest = _part_at_spaces(text, number, first, rest)
        for url in split_urls(first):
            yield number, url, _pairs(rest) if rest else {}
        yield from ((number, cell, {}) for cell in rest if has_scheme(cell))
    if titles:
        yield *titles[0], {}  # with no URL below it, it is a bad seed


def _part_at_spaces(text: SeedText, number: int, first: str, rest: list[str]) -> tuple[str, list[str]]:
    """A comment, or pairs whose tabs an editor made spaces. Other words might be part of the URL or a note on it."""
    first = _COMMENT.sub("", first)
    url, *words = first.split()
    if not words or not looks_like_url(url) or len(split_urls(first)) > len(words):
        return first, rest
    if _PAIR(words[0]) and "?" not in url:
        return url, [*re.split(r"\s+(?=[^\s=]+=)", " ".join(words)), *rest]
    if all(map(_PAIR, words)):
        return url, [*words, *rest]
    if url.count("/") > 2 and not url.endswith("/") and re.search(r"\.\w{2,5}$|/", words[-1]):
        return first, rest  # as in /annual report.pdf
    raise text.error(number, "more words follow its URL. Write a space in a URL as %20, and put # before a note.")


def _table_entries(text: SeedText, layout: Layout) -> Iterator[Entry]:
    column, heading = layout.column, layout.heading
    named = {name: index for index, name in enumerate(heading) if name.lower().startswith("nutch.")}
    lacking = 0
    for count, (number, cells) in enumerate(_rows(text, layout.separator)):
        if count < layout.titles:
            if cells != heading:
                _pass_title(text, number, cells)
            continue
        if cells[0].startswith("# "):  # a comment that a spreadsheet has put in quotes
            continue
        if len(cells) > len(heading) == column + 1:  # its URL has a separator, and no quotes
            cells[column:] = [layout.separator.join(cells[column:]).rstrip(layout.separator)]
        url = cells[column] if column < len(cells) else ""
        if not looks_like_url(url) and len(cells) != len(heading):  # a ragged row
            url = next(filter(has_scheme, cells), url)
        if not url:
            lacking = lacking or number
        elif cells != heading:
            metadata = {} if heading else _pairs(cells)
            yield number, url, metadata | {name: cells[index] for name, index in named.items() if index < len(cells)}
            if not heading:
                yield from ((number, cell, {}) for cell in cells[column + 1 :] if has_scheme(cell) and cell is not url)
    if lacking:
        text.remark(f"has rows with no URL, which are left out. The first is line {lacking}.")


def _rows(text: SeedText, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Those that are neither empty nor comments, each with the number of the line on which it starts."""
    start = 0

    def lines() -> Iterator[str]:
        nonlocal start
        for number, line in text.lines():
            if start or _is_content(line):
                start = start or number
                yield line.lstrip("\ufeff")
        if start:
            raise csv.Error

    try:
        for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            number, start, cells = start, 0, list(map(unwrapped, row))
            if any(cells):
                yield number, cells
    except csv.Error:
        raise text.error(start, "a quotation mark opens a cell here, and none closes it.") from None
