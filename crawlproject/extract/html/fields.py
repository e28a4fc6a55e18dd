"""The values that a profile's `[fields]` and `[rows]` select from a page."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, TypedDict

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from crawlproject.extract.html import text

#: Selectors by name. One in a list gives every match.
Fields = Mapping[str, str | Sequence[str]]
Values = dict[str, str | list[str] | None]
_Scope = LexborHTMLParser | LexborNode

_MOST_MATCHES = 1000
_ALTERNATIVE = re.compile(r"""\\.|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[(\[]|[)\]]|,""")
_ENDING = re.compile(r"""(.*?)(?:::text|::attr\(\s*["']?([^\s"'()]+)["']?\s*\))?""", re.S | re.I).fullmatch
_QUOTED = re.compile(r"""\\.|"[^"]*"|'[^']*'""")
_APART = frozenset(
    f"{text.BLOCKS} {text.CELLS} {text.LINE_STARTS} {text.BOXES} {text.MARGINS} {text.PREFORMATTED}".split()
)
_CODE = ("script", "style", "noscript")


class Rows(TypedDict):
    """A profile's `[rows]`."""

    each: str
    fields: Fields


class _Selector(NamedTuple):
    css: str  # empty for the page's body, or the row's own element
    attribute: str | None


def check_selector(selector: str) -> None:
    """Raises ValueError, whose message is a sentence about what is wrong."""
    _compile(selector)


def check_row_selector(selector: str) -> None:
    """Like `check_selector`, for one that must name elements."""
    _compile(selector)
    if "::" in _QUOTED.sub("", selector):
        raise ValueError("It names elements, so it takes no ::text or ::attr.")


def select_fields(scope: _Scope, fields: Fields) -> Values:
    return {
        name: next(_values(scope, given), None) if isinstance(given, str) else _all_values(scope, given)
        for name, given in fields.items()
    }


def select_rows(tree: LexborHTMLParser, rows: Rows) -> list[Values]:
    """One for each match of `each`, in the page's order."""
    elements = {node.mem_id: node for node in tree.css(rows["each"])}  # `a, b` gives a node twice if both match it
    return [select_fields(element, rows["fields"]) for element in elements.values()]


@lru_cache(maxsize=1024)
def _compile(selector: str) -> list[_Selector]:
    if selector.lstrip().startswith(("/", "./", "(/")):
        raise ValueError("It looks like XPath, and must be CSS.")
    compiled = []
    for alternative in _alternatives(selector):
        found = _ENDING(alternative.strip())
        assert found is not None
        css, attribute = found[1].strip(), found[2]
        if "::" in _QUOTED.sub("", css):
            raise ValueError("The only endings are ::text and ::attr(NAME).")
        if not alternative.strip():
            raise ValueError("It is empty, or has a comma too many.")
        if attribute and css and found[1][-1].isspace():  # as in Scrapy, `p ::attr(x)` looks below `p`
            css = f"{css} *"
        try:
            LexborHTMLParser("").css(css or "body")
        except (SelectolaxError, UnicodeError):
            raise ValueError("It is not a CSS selector that can be used here.") from None
        compiled.append(_Selector(css, attribute))
    return compiled


def _alternatives(selector: str) -> list[str]:
    """Split at the commas that stand outside all brackets and quotes."""
    pieces, start, depth = [], 0, 0
    for token in _ALTERNATIVE.finditer(selector):
        depth += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
        if token[0] == "," and depth == 0:
            pieces.append(selector[start : token.start()])
            start = token.end()
    if depth:
        raise ValueError("Its brackets do not match.")
    return [*pieces, selector[start:]]


def _all_values(scope: _Scope, selectors: Sequence[str]) -> list[str]:
    return list(islice((value for selector in selectors for value in _values(scope, selector)), _MOST_MATCHES))


def _values(scope: _Scope, selector: str) -> Iterator[str]:
    for css, attribute in _compile(selector):
        for node in _matches(scope, css, attribute):
            if attribute is None:
                if value := _text_of(node):
                    yield value
            elif (name := attribute if attribute in node.attributes else attribute.lower()) in node.attributes:
                yield (node.attributes[name] or "").strip()


def _matches(scope: _Scope, css: str, attribute: str | None) -> list[LexborNode]:
    """A row's own element matches only if nothing inside it does."""
    if not css and attribute:
        return scope.css("*")
    if isinstance(scope, LexborHTMLParser):
        return scope.css(css or "body")
    found = scope.css(css) if css else [scope]
    return [node for node in found if node.mem_id != scope.mem_id] or found


def _text_of(root: LexborNode) -> str:
    if root.tag in _CODE:
        return root.text().strip()
    pieces = []
    waiting: list[LexborNode | None] = [root]  # None stands for the end of a block
    while waiting:
        node = waiting.pop()
        if node is None or node.is_text_node:
            pieces.append(" " if node is None else node.text_content or "")
        elif node.is_element_node and (tag := node.tag) not in _CODE:
            if tag == "a" and (node.attributes.get("href") or "").startswith("#") and text.is_permalink_sign(node):
                continue
            children = list(node.iter(include_text=True))[::-1]
            waiting += [None, *children, None] if tag in _APART else children
    return text.one_line("".join(pieces))
