"""Puts each formula into the page's text once, as TeX between dollar signs.

KaTeX, MathJax and MediaWiki each write a formula several times: as MathML, as TeX, and as glyphs or a picture.
"""

from __future__ import annotations

import re
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlproject.extract.html import text
from crawlproject.extract.html.mathml import tex_of

_WRAPPER = re.compile(
    r"(?:^| )(?:katex(?:-mathml|-display)?|mwe-math-[\w-]+|MJX_Assistive_MathML|MJXc-display|mjx-chtml"
    r"|MathJax(?:_(?:Preview|Display|CHTML|MathML|SVG|SVG_Display))?)(?: |$)"
).search
_WRAPPERS_ASKED = 6
_MOST_CHILDREN = 16  # with the marks
_STYLE = re.compile(r"\{\\(?:display|text)style (.*)\}").fullmatch  # MediaWiki puts this around each formula
_TEX = "annotation[encoding*=tex i]"


def write_formulas(nodes: list[LexborNode]) -> None:
    """`nodes` are `math` elements, MathJax's scripts and containers, and images of formulas, in the page's order."""
    written: set[int] = set()
    for node in nodes:
        if node.tag == "script":
            _write_script(node, written)
    for node in nodes:
        if node.tag != "script":
            _write_element(node, written)


def _write_script(script: LexborNode, written: set[int]) -> None:
    """MathJax 2 keeps the source in a script, and puts a preview and the glyphs before it."""
    kind, source = script.attributes.get("type") or "", script.text()
    if "mml" in kind:
        math = LexborHTMLParser(source[:100_000]).css_first("math")
        source = _source(math) if math is not None else ""
    while (shown := text.element_before(script)) is not None and _is_wrapper(shown):
        written.add(shown.mem_id)
        shown.decompose(recursive=False)
    script.insert_before(_delimited(source, "display" in kind))


def _write_element(node: LexborNode, written: set[int]) -> None:
    holders = [node]
    while len(holders) < _WRAPPERS_ASKED and (outer := holders[-1].parent) is not None and _wraps_only_that(outer):
        holders.append(outer)
    whole = holders[-1]
    if whole.mem_id in written or whole.parent is None or not (source := _source(node)):
        return
    is_display = any(map(_is_display, holders))
    written.add(whole.mem_id)
    whole.insert_before(_delimited(source, is_display))
    whole.decompose(recursive=False)


def _is_wrapper(node: LexborNode) -> bool:
    return (node.tag or "").startswith("mjx-") or _WRAPPER(node.attributes.get("class") or "") is not None


def _wraps_only_that(node: LexborNode) -> bool:
    """A theme may give such a class to a whole article."""
    if not _is_wrapper(node):
        return False
    children = list(islice(node.iter(include_text=True), _MOST_CHILDREN))
    words = (text.one_line(child.text()) for child in children if child.is_text_node)
    return len(children) < _MOST_CHILDREN and not any(words) and all(child.tag != "p" for child in children)


def _is_display(node: LexborNode) -> bool:
    about = node.attributes
    return about.get("display") in ("block", "true") or "display" in (about.get("class") or "").lower()


def _source(node: LexborNode) -> str:
    about = node.attributes
    if node.tag == "img":
        return about.get("alt") or ""
    if node.tag != "math":
        glyphs = node.css_first("[data-latex]")
        return (glyphs.attributes["data-latex"] or "") if glyphs is not None else ""
    if (annotation := node.css_first(_TEX)) is not None and annotation.text().strip():
        return annotation.text()
    return about.get("data-latex") or about.get("alttext") or tex_of(node)


def _delimited(source: str, is_display: bool) -> str:
    tex = text.one_line(re.sub(r"(?<!\\)%.*", "", source) if "\n" in source else source)
    if styled := _STYLE(tex):
        tex = styled[1].strip()
    if tex.startswith("$"):
        tex = tex.strip("$ ")
    if not tex:
        return ""
    return f"{text.BREAK}$${tex}$${text.BREAK}" if is_display else f"${tex}$"
