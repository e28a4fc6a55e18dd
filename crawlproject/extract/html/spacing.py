"""Keeps inline elements that are laid out apart from joining their neighbours into one word."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from selectolax.lexbor import LexborNode

from crawlproject.extract.html import text
from crawlproject.extract.html.code import is_in_pre

_DISPLAY = re.compile(r"display\s*+:\s*+(inline-)?(block|flex|grid|table|list-item)", re.I).search
_RULE = re.compile(r"([^{}]++)\{([^{}]*+)\}|[^{}]++").finditer
_SIMPLE_SELECTOR = re.compile(r"(?:[.#]?[a-zA-Z_][\w-]*+(?:\s*+>\s*+|\s++)?){1,6}", re.A).fullmatch
_COMMENTS = re.compile(r"/\*.*?(?:\*/|\Z)", re.S).sub
_SHEET_LENGTH = 4000  # longer ones come from frameworks, and matching their rules would cost more than the parse
_MOST_RULES = 20
_INLINE = text.tag_ids("span a b i em strong small label time cite")
_AMOUNT = re.compile(r"[$€£¥₹] ?[\d,]+$").search
_CENTS = re.compile(r"[.,]?\d\d").fullmatch
_IS_COMPOUND = re.compile(r"\w ?[+−/×*] ?\w|[a-z] ?- ?\d|\d ?- ?[a-z]").search  # 2^(n+1) is not 2^n+1
_JOINED = re.compile(r"st|nd|rd|th|e|er|re|ère|ème|nde?|[oa]s?|[®™©℠*†‡°+$€£¥]*").fullmatch  # as in 1st


def set_apart(node: LexborNode, mark: str = " ") -> None:
    node.insert_before(mark)
    node.insert_after(mark)


def apply_style(node: LexborNode, declarations: str, is_block: bool) -> None:
    if not (display := _DISPLAY(declarations)):
        return
    is_inline, layout = display[1], display[2].lower()
    if not is_block and not is_inline:
        set_apart(node, text.BREAK)
    elif not is_block and len(node.text().strip()) > 1 and not is_in_pre(node):  # animations box each letter
        set_apart(node)
    if layout in ("flex", "grid") and not is_in_pre(node):
        for child in list(node.iter()):
            if child.tag_id in _INLINE and len(child.text().strip()) > 1:
                set_apart(child)


class Sheet:
    """The simple rules of a page's own short style sheets."""

    def __init__(self, sheets: Iterable[str]) -> None:
        sheet = "\n".join(sheets)
        self._sheet = _COMMENTS("", sheet) if len(sheet) <= _SHEET_LENGTH else ""

    def matches(self, root: LexborNode, wanted: Callable[[str], object]) -> list[tuple[LexborNode, str]]:
        """The elements that get wanted declarations, each with those of its rule."""
        rules = [(rule[1], rule[2]) for rule in _RULE(self._sheet) if rule[2] and wanted(rule[2])]
        found = []
        for selectors, declarations in rules[:_MOST_RULES]:
            simple = [one for one in map(str.strip, selectors.split(",")) if _SIMPLE_SELECTOR(one) and one[-1] != ">"]
            if simple:
                found += [(node, declarations) for node in root.css(",".join(simple))]
        return found


def apply_sheet(body: LexborNode, sheet: Sheet) -> None:
    for node, declarations in sheet.matches(body, _DISPLAY):
        apply_style(node, declarations, is_block=node.tag_id not in _INLINE)


def set_raised_apart(node: LexborNode) -> None:
    """10<sup>6</sup> is 10^6, and a footnote's number is a word of its own. H<sub>2</sub>O and 1<sup>st</sup> stay."""
    raised, before, after = node.text().strip(), node.prev, node.next
    preceding = text.one_line(f"{before.text()[-20:]}.")[:-1] if before is not None else ""
    last = preceding[-1:]
    if node.tag == "sub":
        if last.isdigit() and raised[:1].isdigit():
            node.insert_before("_")
    elif _CENTS(raised) and (not raised.isdigit() or _AMOUNT(preceding)):
        node.insert_before("." * raised.isdigit())
    elif not _JOINED(raised):
        is_exponent = raised[0] not in "[(" and (last.isalnum() or last == ")") and node.css_first("a") is None
        if after is not None and after.text()[:1].isalnum():
            node.insert_after(" ")
        if is_exponent and _IS_COMPOUND(raised):
            node.insert_before("^(")
            node.insert_after(")")
        elif raised[0] not in "[(":
            node.insert_before("^" if is_exponent else " ")
