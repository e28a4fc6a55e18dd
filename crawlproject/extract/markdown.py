"""The pieces of Markdown, written so that text shows as itself and never as markup."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from crawlproject.model import Heading

# An underscore inside a word, or a lone `*`, `<` or `&`, means nothing to CommonMark and is left as it is.
_INLINE = re.compile(
    r"[`\[\]]|\\(?![^\W_]| )|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])|<(?![\d=.,%]*+ )|&(?=#?\w+;)|(?<! )~|~$"
)
_MAY_NEED_ESCAPES = re.compile(r"[`\[\]\\*_<&~]").search
_IN_DESTINATION = str.maketrans({char: f"%{ord(char):02X}" for char in ' ()<>|\\`"\t\n\r'})
_TICKS = re.compile("`+").findall
_BLOCK_START = re.compile(r"\d{1,9}(?=[.)](?:\s|$))|(?=#{1,6}(?:\s|$)|>|[-+*](?:\s|$)|[-=|:][-=|:\s]*$)").match


def escape(text: str) -> str:
    return _INLINE.sub(r"\\\g<0>", text) if _MAY_NEED_ESCAPES(text) else text


def escape_line_start(line: str) -> str:
    """So that a line of a paragraph cannot begin a heading, a list or a quotation."""
    found = _BLOCK_START(line)
    return f"{found[0]}\\{line[found.end() :]}" if found else line


def heading_line(level: int, inline: str) -> str:
    is_closing = f" {inline}".rstrip("#").endswith(" ")  # a last word of only `#` would close the heading
    return f"{'#' * level} {inline[:-1]}\\#" if is_closing and inline else f"{'#' * level} {inline}"


def paragraph(line: str) -> str:
    return escape_line_start(escape(line))


def code_span(code: str) -> str:
    """`code` is one line, with no space at its ends."""
    ticks = "`" * (_most_ticks(code) + 1)
    return f"{ticks} {code} {ticks}" if "`" in code else f"`{code}`"


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max(_most_ticks(code) + 1, 3)
    return "\n".join([fence + language, *code.splitlines(), fence])


def _most_ticks(code: str) -> int:
    return max(map(len, _TICKS(code)), default=0)


def destination(reference: str) -> str | None:
    """An absolute reference as a link's destination. None unless its scheme is one that runs nothing."""
    reference = reference.strip()
    is_safe = reference.lower().startswith(("http://", "https://", "ftp://", "mailto:", "tel:"))
    return reference.translate(_IN_DESTINATION) if is_safe and reference.isprintable() else None


def table(rows: Iterable[Sequence[str]]) -> str:
    """Each cell is one line of Markdown. The first row is the header, and the others may be shorter."""
    lines, widths = [], []
    for row in rows:
        lines.append("| " + " | ".join([cell.replace("|", "\\|") for cell in row]) + " |")
        widths.append(len(row))
    if not lines:
        return ""
    lines[0] += " |" * (max(widths) - widths[0]) + "\n|" + " --- |" * max(widths)
    return "\n".join(lines)


def text_as_markdown(text: str, headings: Iterable[Heading] = ()) -> str:
    """Each line is a paragraph, or the next of the headings."""
    waiting, blocks = list(headings)[::-1], []
    for line in filter(None, map(str.strip, text.splitlines())):
        if waiting and waiting[-1]["text"] == line:
            blocks.append(heading_line(waiting.pop()["level"], escape(line)))
        else:
            blocks.append(paragraph(line))
    return "\n\n".join(blocks)
