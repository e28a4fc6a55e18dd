"""Finds code that stands in no `pre`, and takes line numbers and buttons out of all code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from crawlproject.extract.html import text
from crawlproject.extract.html.elements import Attributes
from crawlproject.extract.html.names import LOOKS, Look
from crawlproject.extract.html.outline import Block

(PRE,) = text.tag_ids("pre")
_KEEPS_LINES = re.compile(r"white-space\s*+:\s*+pre(-wrap)?\s*+(?:[;!]|$)", re.I).search
_MONOSPACE = re.compile(r"mono|courier|consolas|menlo", re.I).search
_NUMBERS = re.compile(r"[\d .:|]*").fullmatch
_COPYING = re.compile(r"copy|copied|clipboard", re.I).search
_CODE = "pre, code, [class*=code i], .cm-line"
_SIGN = "[data-type-marker], [data-code-marker]"  # a forge's style sheet draws a diff's + and - from these
_ANCESTORS_ASKED = 6


def is_code_block(node: LexborNode, attributes: Attributes) -> bool:
    """Whether an element other than `pre` shows lines of code. A comment's text often keeps its lines too."""
    is_code, style, names = node.tag == "code", attributes.get("style") or "", attributes.get("class") or ""
    has_breaks = _has_breaks(node)
    has_lines = has_breaks or "\n" in node.text().strip()
    if not (has_lines or (is_code and "block" in style)) or is_in_pre(node):
        return False
    if len(node.css("pre, p, div, table")) > (node.tag in ("p", "div")):  # it may match itself
        return False
    if kept := _KEEPS_LINES(style):
        return is_code or not kept[1] or _MONOSPACE(f"{style} {names}") is not None
    is_alone = is_code and _is_alone(node)
    return has_lines and (LOOKS[names] is Look.CODE or (is_alone and (has_breaks or "language-" in names)))


def _has_breaks(node: LexborNode) -> bool:
    return any(child.tag == "br" for child in node.iter())


def _is_alone(node: LexborNode) -> bool:
    beside = (node.prev, node.next)
    return all(one is None or (one.is_text_node and not one.text().strip()) for one in beside)


def is_in_pre(node: LexborNode) -> bool:
    return any(outer.tag_id == PRE for outer in ancestors(node))


def ancestors(node: LexborNode, most: int = _ANCESTORS_ASKED) -> Iterator[LexborNode]:
    for _ in range(most):
        if (outer := node.parent) is None:
            return
        yield (node := outer)


def is_gutter(node: LexborNode) -> bool:
    if not _NUMBERS(text.one_line(node.text(), 100)):
        return False
    if is_in_pre(node) or (node.parent is not None and is_line_of_listing(node.parent)):
        return True
    beside = text.element_after(node)
    return beside is not None and beside.css_first(_CODE) is not None


def is_line_of_listing(node: LexborNode) -> bool:
    outer = node.parent
    is_in_listing = outer is not None and LOOKS[outer.attributes.get("class")] is Look.LISTING
    return is_in_listing and node.tag == "div" and node.attributes.get("class") == "line"


def is_code_button(button: LexborNode, attributes: Attributes) -> bool:
    """It stands in a block of code, or copies the one beside it."""
    if not (label := button.text().strip()):
        return False
    near = list(ancestors(button, 3))
    if any(outer.tag_id == PRE for outer in near):
        return True
    copies = _COPYING(f"{label[:40]} {attributes.get('class')} {attributes.get('aria-label')}")
    return copies is not None and any(_has_code_child(outer) for outer in near)


def _has_code_child(node: LexborNode) -> bool:
    return any(inner.tag in ("pre", "code") for inner in islice(node.traverse(), 30))


def join_lines(lines: list[LexborNode], blocks: list[Block]) -> None:
    """Forges and editors give each line a row or a `div`. The table or block around them becomes a `pre`."""
    holders: dict[int, list[str]] = {}
    for line in lines:
        holder = line.parent
        if line.tag == "td":
            holder = next((outer for outer in ancestors(line, 3) if outer.tag == "table"), None)
        if holder is not None and _is_line(line):
            code = text.preformatted(line.text())
            holders.setdefault(holder.mem_id, []).append(_sign(line) + code)
    for number, (node, _, attributes) in enumerate(blocks if holders else ()):
        if number and node.mem_id in holders:
            for child in list(node.iter(include_text=True)):
                child.decompose(recursive=False)
            node.insert_child("\n".join(holders[node.mem_id]))
            blocks[number] = (node, PRE, attributes)


def _is_line(node: LexborNode) -> bool:
    """Previews of Markdown put `code-line` on prose, and `alt1` is SyntaxHighlighter's only beside `line`."""
    names = (node.attributes.get("class") or "").split()
    if node.tag == "td":
        return not any(name.startswith("alt") for name in names)
    if is_line_of_listing(node):
        return True
    before, after = text.element_before(node), text.element_after(node)
    is_among_lines = all(one is None or LOOKS[one.attributes.get("class")] is Look.CODE_LINE for one in (before, after))
    return node.tag == "div" and is_among_lines and any("line" in name for name in names)


def _sign(line: LexborNode) -> str:
    row = line.parent if line.tag == "td" else None
    if row is None or (marked := row.css_first(_SIGN)) is None:
        return ""
    return (marked.attributes.get("data-type-marker") or marked.attributes.get("data-code-marker") or " ")[:1]
