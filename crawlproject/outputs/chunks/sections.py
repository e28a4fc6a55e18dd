"""Reads a document's Markdown as blocks under headings."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from crawlproject.model import Document, Heading

FENCE = re.compile(r"[ >]*(?:[-*+] +|\d+\. +)?(`{3,}(?=[^`]*$)|~{3,})(.*)").fullmatch
HEADING = re.compile(r"(#{1,6})(?:[ \t]+(.*))?").fullmatch

_LONGEST_NAME = 200  # every chunk repeats its headings, and one that is never closed holds the whole page
_PAGE_MARK = re.compile(r"<!-- page (\d{1,9}) -->").fullmatch
_TARGET = r"\((?:[^()\n]|\([^()\n]{0,200}\)){0,4000}+\)"
_LABEL = r"\[(?P<label>(?:\\.|[^\[\]\\]|\[[^\[\]]{0,300}+\]){0,2000}+)\]"
_LINK = re.compile(rf"\\.|(?P<ticks>`{{1,9}}+).{{0,500}}?(?P=ticks)|!?{_LABEL}{_TARGET}")  # or an escape, or code
_NOT_A_LETTER = re.compile(r"[\W_]+")
# The titles of DocBook's and Sphinx's boxes, which Markdown cannot tell from headings.
_BOX_TITLES = re.compile(
    "note|tip|hint|info|important|warning|caution|danger|attention|notice|hinweis|tipp|achtung|warnung|wichtig|"
    "remarque|astuce|avertissement|nota|consejo|aviso|advertencia|importante|attenzione|dica|примечание|внимание|"
    "注意|注記|警告|提示|ヒント"
).fullmatch


@dataclass(slots=True)
class Section:
    headings: list[Heading]  # the outermost first
    page: int | None  # of a PDF
    blocks: list[str]  # with its heading's own line, unless it goes on from the page before


def sections_of(document: Document) -> Iterator[Section]:
    """A section ends at each heading, and at each page of a PDF."""
    known: defaultdict[str, deque[Heading]] = defaultdict(deque)
    for each in document.headings:
        known[_letters(each["text"])].append(each)
    is_paged = document.content_type == "application/pdf"
    section = Section([], None, [])
    for block in _blocks(document.markdown):
        mark = _PAGE_MARK(block) if is_paged else None
        heading = _heading_in(block, known)
        if (mark or heading) and section.blocks:
            yield section
        if mark:
            section = Section(section.headings, int(mark[1]), [])
        elif heading:
            outer = [each for each in section.headings if each["level"] < heading["level"]]
            section = Section([*outer, heading], section.page, [block])
        else:
            section.blocks.append(block)
    if section.blocks:
        yield section


def _heading_in(block: str, known: defaultdict[str, deque[Heading]]) -> Heading | None:
    """The heading that this block is, with the id that the document has for it."""
    line = HEADING(block)
    if line is None:
        return None
    text = without_links(line[2] or "")
    letters = _letters(text)
    fragment = None
    if known[letters]:
        listed = known[letters].popleft()
        text, fragment = listed["text"], listed["id"]
    if fragment is None and len(line[1]) > 1 and _BOX_TITLES(letters):
        return None
    if fragment and len(fragment) > _LONGEST_NAME:
        fragment = None
    return Heading(level=len(line[1]), text=shortened(text, _LONGEST_NAME), id=fragment)


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text).lower()


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _blocks(markdown: str) -> Iterator[str]:
    """Headings, and whatever blank lines set apart. Fenced code is never cut here."""
    lines: list[str] = []
    for line, is_code in marked_lines(markdown):
        if is_code or (line.strip() and not HEADING(line)):
            lines.append(line)
        else:
            yield from filter(str.strip, ["\n".join(lines), line])
            lines = []
    if lines:
        yield "\n".join(lines)


def marked_lines(markdown: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is part of fenced code."""
    fence = ""
    for line in markdown.split("\n"):
        mark = FENCE(line)
        yield line, bool(fence or mark)
        if mark and not fence:
            fence = mark[1]
        elif mark and mark[1].startswith(fence) and not mark[2].strip():
            fence = ""


def without_links(markdown: str) -> str:
    """Links and images give way to their words. Code stays as it is."""
    if "](" not in markdown:
        return markdown
    return "\n".join(line if is_code else _LINK.sub(_words_of, line) for line, is_code in marked_lines(markdown))


def _words_of(found: re.Match[str]) -> str:
    label = found["label"]
    if label is None:
        return found[0]
    return _LINK.sub(_words_of, label) if "](" in label else label
