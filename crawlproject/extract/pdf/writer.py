"""A PDF's text, headings and Markdown, from its blocks."""

from __future__ import annotations

from crawlproject.extract import markdown
from crawlproject.extract.pdf.blocks import Block, blocks_of, body_size_of
from crawlproject.extract.pdf.hyphens import LineJoiner
from crawlproject.extract.pdf.layout import MARKER
from crawlproject.extract.pdf.running import take_running_lines
from crawlproject.extract.pdf.shapes import Sheet
from crawlproject.model import Heading, Page


def write_content(page: Page, sheets: list[Sheet]) -> None:
    """Running lines are only in `text`, once each and at its end."""
    body_size = body_size_of(sheets)
    running = take_running_lines(sheets, body_size)
    blocks = blocks_of(sheets, body_size)
    cells = (cell for block in blocks if block.table for row in block.table.rows for cell in row)
    joiner = LineJoiner([*(line.text for block in blocks for line in block.lines), *map(" ".join, cells)])
    texts, marked, sheet = [], [], 0
    for block in blocks:
        text, source = _written(block, joiner)
        if not text:
            continue
        if block.sheet != sheet:
            sheet = block.sheet
            marked.append(f"<!-- page {sheet} -->")
        if block.level:
            page.headings.append(Heading(level=block.level, text=text, id=None))
        texts.append(text)
        marked.append(source)
    page.text = "\n".join([*texts, *running])
    page.main_text = "\n".join(texts) if running else None
    page.markdown = "\n\n".join(marked)


def _written(block: Block, joiner: LineJoiner) -> tuple[str, str]:
    """As text, and as Markdown."""
    if block.table:
        rows = [[joiner.join(cell) for cell in row] for row in block.table.rows]
        text = "\n".join("\t".join(row).rstrip() for row in rows)
        return text, markdown.table([markdown.escape(cell) for cell in row] for row in rows)
    if block.is_code and not block.is_term:
        code = block.code()
        return code, markdown.fenced(code)
    text = joiner.join([line.text for line in block.lines])
    if block.level:
        return text, markdown.heading_line(block.level, markdown.escape(text))
    if block.is_code:
        return text, markdown.code_span(text)
    first, _, rest = text.partition(" ")
    marker = MARKER.fullmatch(first)
    if rest and marker and (marker["bullet"] or marker["number"]):
        return text, f"{'-' if marker['bullet'] else first} {markdown.paragraph(rest)}"
    return text, markdown.paragraph(text)
