"""An office file's Markdown. anydoc's own lets a file's text and links become markup."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import anydoc

from crawlproject.extract import markdown

_CODE, _MATH = "`", "$"
_BREAK = "\n"
_SPACES = re.compile(r"\s+")
_WORDS = re.compile(r"[^\W_](?:.*[^\W_])?")
_MOST_NESTED = 12  # lists and quotations, each of which indents all that is in it


class _Run(NamedTuple):
    text: str
    mark: str = ""  # what opens its style
    link: str | None = None


def markdown_of(document: anydoc.Document) -> str:
    writer = _Writer(document.notes)
    blocks = list(writer.blocks(document.blocks, 0))
    for number, note in enumerate(document.notes, 1):
        blocks.append(f"\\[{number}\\] {writer.flat(note.blocks)}")
    return "\n\n".join(blocks)


class _Writer:
    def __init__(self, notes: list[anydoc.Note]) -> None:
        self._notes = {note.id: number for number, note in enumerate(notes, 1)}

    def blocks(self, blocks: Iterable[anydoc.Block], depth: int) -> Iterator[str]:
        for block in blocks:
            yield from filter(None, self._block(block, depth))

    def _block(self, block: anydoc.Block, depth: int) -> Iterator[str]:
        if depth > _MOST_NESTED:
            yield markdown.escape_line_start(self.flat([block]))
        elif block.kind == "heading" and depth == 0:
            words = " ".join(self._lines(block.content, is_styled=False))
            yield words and markdown.heading_line(block.level or 1, words)
        elif block.text:
            yield markdown.fenced(block.text, "math" if block.kind == "math" else "")
        elif block.list:
            yield self._list(block.list, depth)
        elif block.table and block.table.kind == "layout":
            yield from self.blocks(_inner(block), depth + 1)
        elif block.table:
            grid = block.table.grid
            rows = ([self.flat(slot.cell.blocks) if slot.cell else "" for slot in row] for row in grid)
            yield markdown.table(row for row in rows if any(row))
        elif block.blocks:
            quoted = "\n\n".join(self.blocks(block.blocks, depth + 1))
            yield "\n".join(f"> {line}" if line else ">" for line in quoted.splitlines())
        else:
            yield "  \n".join(map(markdown.escape_line_start, self._lines(block.content)))

    def _list(self, listed: anydoc.List, depth: int) -> str:
        """Markdown numbers only in digits, so a label such as `b)` or `1.2` is written out."""
        items = []
        for number, item in enumerate(listed.items, min(listed.start, 10**8)):
            label = " ".join((item.marker_label or "").split())
            marker = "- " if listed.marker == "bullet" or label else f"{number}. "
            blocks = list(self.blocks(item.blocks, depth + 1))
            if label and listed.marker != "bullet":
                is_text = bool(blocks) and item.blocks[0].kind == "paragraph" and bool(self.flat(item.blocks[:1]))
                blocks[: int(is_text)] = [" ".join([markdown.paragraph(label), *blocks[: int(is_text)]])]
            if blocks:
                first, *rest = "\n\n".join(blocks).split("\n")
                items += [marker + first, *(" " * len(marker) + line if line else "" for line in rest)]
        return "\n".join(items)

    def flat(self, blocks: Iterable[anydoc.Block]) -> str:
        """On one line, as a cell must be."""
        pieces = []
        for block in blocks:
            code = " ".join((block.text or "").split())
            pieces += [*self._lines(block.content), code and markdown.code_span(code), self.flat(_inner(block))]
        return " ".join(filter(None, pieces))

    def _lines(self, inlines: list[anydoc.Inline] | None, is_styled: bool = True) -> list[str]:
        runs = (run if is_styled else _Run(run.text) for run in self._runs(inlines, None) if run.text)
        lines = (_line(line) for is_break, line in groupby(runs, lambda run: run.text == _BREAK) if not is_break)
        return list(filter(None, lines))

    def _runs(self, inlines: list[anydoc.Inline] | None, link: str | None) -> Iterator[_Run]:
        for inline in inlines or ():
            if inline.kind == "line_break":
                yield _Run(_BREAK)
            elif inline.kind == "link":
                target = inline.target
                own = markdown.destination(target.value) if target and target.kind == "external" else None
                yield from self._runs(inline.content, link or own)
            elif inline.note_id in self._notes:
                yield _Run(f"[{self._notes[inline.note_id]}]", link=link)
            elif inline.kind == "checkbox":
                yield _Run("☒ " if inline.checked else "☐ ", link=link)
            else:
                yield _Run(_SPACES.sub(" ", inline.text or inline.alt or ""), "" if link else _mark_of(inline), link)


def _inner(block: anydoc.Block) -> Iterator[anydoc.Block]:
    yield from block.blocks or ()
    for item in block.list.items if block.list else ():
        yield from item.blocks
    for row in block.table.grid if block.table else ():
        for slot in row:
            yield from slot.cell.blocks if slot.cell else ()


def _mark_of(inline: anydoc.Inline) -> str:
    style = inline.style
    if inline.kind == "math":
        return _MATH
    if style is None:
        return ""
    return "~~" if style.strike else _CODE if style.code else "**" * style.bold + "*" * style.italic


def _line(runs: Iterable[_Run]) -> str:
    """Plain text is escaped only when all that touches it is known, since `&` and `lt;` may come in two runs."""
    written: list[str] = []
    plain = ""
    for (mark, link), alike in groupby(runs, lambda run: (run.mark, run.link)):
        text = "".join(run.text for run in alike)
        is_emphasis = not link and mark not in (_CODE, _MATH)
        found = _WORDS.search(text) if is_emphasis else None  # emphasis holds only where it touches letters
        core = (found[0] if found and mark else "") if is_emphasis else text.strip()
        before, _, after = text.partition(core) if core else (text, "", "")
        plain += before
        if not core or (is_emphasis and written and not plain):  # two marks that touch would be misread
            plain += core + after
            continue
        escaped = markdown.escape(plain if written else plain.lstrip())
        written += [f"{escaped[:-1]}\\!" if escaped.endswith("!") else escaped, _marked(core, mark, link)]
        plain = after
    return "".join([*written, markdown.escape(plain.rstrip() if written else plain.strip())])


def _marked(text: str, mark: str, link: str | None) -> str:
    if link:
        return f"[{markdown.escape(text)}]({link})"
    if mark == _MATH:
        return f"${markdown.code_span(text)}$"  # as GitHub has it
    return markdown.code_span(text) if mark == _CODE else f"{mark}{markdown.escape(text)}{mark}"
