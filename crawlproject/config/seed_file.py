"""Finds the URLs in a seed file: a list, Nutch's form, or a table with a column of them."""

from __future__ import annotations

import atexit
import csv
import io
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from crawlproject import limits
from crawlproject.config.files import BLANKS, open_text
from crawlproject.config.seed_url import has_scheme, is_meant_as_url, looks_like_url, split_urls, unwrapped
from crawlproject.errors import UsageError
from crawlproject.terminal import say

Entry = tuple[int, str, dict[str, str]]  # a line's number, its URL as written, and its metadata

_TITLE_ROWS = 10
_PAIR = re.compile(r"([^\s=/?]+)\s*=(.*)", re.S).fullmatch
_COMMENT = re.compile(r"\s#(?![/!]).*")
# A first cell that starts with `#` and is data: `#101`, a spreadsheet's `#N/A` or `#REF!`, or `#` alone as a heading.
_HASHED_CELL = re.compile(r"#(?:\d[^\t;,|/]*|N/A|[A-Z/0]+[!?]|)[\t;,|]").match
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
_SPOOLS = "CRAWLPROJECT_PIPED_SEEDS"
_NOT_TEXT = re.compile(r"\.(?:xls[xmb]?|ods|numbers|docx?|odt|rtf|pdf|zip)$", re.I).search
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1b-\x1f]").search


class SeedText:
    def __init__(self, path: str) -> None:
        self.name = "stdin" if path == "-" else path
        self.guessed: str | None = None  # the encoding, if it is not Unicode
        self._path = path

    def error(self, number: int, sentence: str) -> UsageError:
        return UsageError(f"{self.name}, line {number}: {sentence}")

    def remark(self, predicate: str) -> None:
        _say_once(f"{self.name} {predicate}")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each with its number and its line end. They may be read more than once, even from a pipe."""
        if _NOT_TEXT(self._path):
            raise UsageError(f"The seed file {self.name} is not plain text. Save its URLs as plain text or CSV.")
        try:
            with open_text(_rereadable(self._path)) as text:
                self.guessed = None if text.encoding.startswith("utf") else text.encoding
                yield from self._checked(text)
        except OSError as error:
            raise UsageError(f"The seed file {self.name} cannot be read: {error.strerror}.") from None

    def _checked(self, text: io.TextIOWrapper) -> Iterator[tuple[int, str]]:
        number = 0
        while line := text.readline(limits.SEED_LINE + 1):
            number += 1
            if len(line) > limits.SEED_LINE:
                raise self.error(number, f"it is over {limits.SEED_LINE:,} characters long. Put one URL on each line.")
            if _CONTROL(line) and _CONTROL(line := line.rstrip("\0")):
                raise self.error(
                    number,
                    "it is not text, but perhaps a spreadsheet or a document. Save the URLs as plain text or CSV.",
                )
            yield number, line


def _rereadable(path: str) -> str:
    """A pipe is copied to a file. The copy is named in the environment, so that worker processes read it too."""
    spools: dict[str, str] = json.loads(os.environ.get(_SPOOLS, "{}"))
    if path in spools:
        return spools[path]
    if path != "-" and os.path.isfile(path) and not path.startswith("/dev/"):
        return path
    with open(0 if path == "-" else path, "rb", closefd=path != "-") as pipe:
        descriptor, spool = tempfile.mkstemp(prefix="crawlproject-seeds-")
        atexit.register(_remove, spool)
        with open(descriptor, "wb") as copy:
            shutil.copyfileobj(pipe, copy)
    os.environ[_SPOOLS] = json.dumps({**spools, path: spool})
    return spool


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)


@cache
def _say_once(message: str) -> None:
    say(message)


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


def read_entries(text: SeedText) -> Iterator[Entry]:
    sample = list(islice((line for _, line in text.lines() if _is_content(line)), _SAMPLE_LINES))
    layout = layout_of(text.name, sample)
    if layout is None or not any(map(is_url_heading, layout.heading)):
        place, comment = _comment_above_data(text)
        headed = layout_of(text.name, [*sample[:place], comment, *sample[place:]]) if comment else None
        if headed and _is_headed(headed, sample, is_table=bool(layout or _TABLE_NAME(text.name))):
            return _table_entries(text, replace(headed, titles=headed.titles - 1), sample)
    return _list_entries(text) if layout is None else _table_entries(text, layout, sample)


def _is_content(line: str) -> bool:
    line = line.lstrip(BLANKS)
    return bool(_HASHED_CELL(line)) or (line[:1] not in ("", "#") and not line.startswith("```"))


def _comment_above_data(text: SeedText) -> tuple[int, str]:
    """The last comment above the first URL, which may be a heading: how many titles precede it, and its words."""
    titles, found = 0, (0, "")
    for _, line in islice(text.lines(), _SAMPLE_LINES):
        if not _is_content(line):
            words = line.lstrip(BLANKS).lstrip("# ")
            found = (titles, words) if line.lstrip(BLANKS).startswith("#") else found
        elif any(_is_data(unwrapped(cell)) for cell in re.split(f"[{_SEPARATORS}]", line)):
            break
        else:
            titles += 1
    return found


def _is_headed(layout: Layout, sample: list[str], is_table: bool) -> bool:
    """Does a comment, read as the heading, name the URLs' column and fit the rows?"""
    if layout.column >= len(layout.heading) or not is_heading(layout.heading[layout.column]):
        return False
    cells = next(csv.reader(sample[layout.titles - 1 :], delimiter=layout.separator, skipinitialspace=True), [])
    return len(cells) == len(layout.heading) and not _pairs(cells) and (is_table or layout.separator == "\t")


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


def _table_entries(text: SeedText, layout: Layout, sample: list[str]) -> Iterator[Entry]:
    column, heading = layout.column, layout.heading
    named = {name: index for index, name in enumerate(heading) if name.lower().startswith("nutch.")}
    is_numbered = any(line[:1].isdigit() for line in sample)
    lacking = commented = count = 0
    for number, cells, is_comment in _rows(text, layout.separator):
        if not is_comment:
            count += 1
        if count <= layout.titles and not is_comment:
            if cells != heading:
                _pass_title(text, number, cells)
            continue
        if is_comment or cells[0].startswith("# ") or _is_hashed_out(cells[0], column, is_numbered):
            if 0 < column < len(cells) and looks_like_url(cells[column]) and not cells[0].startswith("# "):
                commented = commented or number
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
            metadata |= {name: cells[index] for name, index in named.items() if index < len(cells)}
            yield from ((number, each, dict(metadata)) for each in _urls_in(text, number, url))
            for cell in () if heading else cells[column + 1 :]:
                if has_scheme(cell) and cell is not url:
                    yield from ((number, each, {}) for each in _urls_in(text, number, cell))
    if lacking:
        text.remark(f"has rows with no URL, which are left out. The first is line {lacking}.")
    if commented:
        text.remark(f"has rows that start with #, which are left out as comments. The first is line {commented}.")


def _is_hashed_out(first_cell: str, column: int, is_numbered: bool) -> bool:
    """`#101` is a comment where it stands in the place of a URL, or among rows whose numbers have no `#`."""
    return first_cell.startswith("#") and (column == 0 or (is_numbered and first_cell[1:2].isdigit()))


def _urls_in(text: SeedText, number: int, cell: str) -> list[str]:
    """Several whole URLs are several seeds. Anything else that follows a URL might be a part of it."""
    urls = split_urls(cell)
    for url in urls:
        after_separator = re.split(r"[,;|]\s+|\s*\n\s*|\s+(?=www\.)", url)[1:]
        if looks_like_url(url) and (any(map(looks_like_url, after_separator)) or (len(urls) > 1 and " " in url)):
            raise text.error(number, "a cell seems to hold several URLs. Give each a row, or write a space as %20.")
    return urls


def _rows(text: SeedText, separator: str) -> Iterator[tuple[int, list[str], bool]]:
    """Those that are not empty, each with the number of the line on which it starts, and whether it is a comment."""
    start, is_comment = 0, False

    def lines() -> Iterator[str]:
        nonlocal start, is_comment
        for number, line in text.lines():
            if not start:
                start, is_comment = number, not _is_content(line)
            # A quotation mark in a comment must not swallow the rows below it.
            yield line.replace('"', "") if is_comment else line.lstrip("\ufeff")
        if start:
            raise csv.Error

    try:
        for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            number, start, cells = start, 0, list(map(unwrapped, row))
            if any(cells):
                yield number, cells, is_comment
    except csv.Error:
        raise text.error(start, "a quotation mark opens a cell here, and none closes it.") from None
