"""Presentation MathML as TeX. Greek letters and operators stay Unicode, which KaTeX and MathJax read too."""

from __future__ import annotations

import re

from selectolax.lexbor import LexborNode

from crawlproject.extract.html.text import one_line

_DEEPEST = 40
_TOKENS = ("mi", "mn", "mo")
_UNSHOWN = ("annotation", "annotation-xml", "mphantom", "none")
_SCRIPTS = {"msub": "_", "msup": "^", "msubsup": "_^", "munder": "_", "mover": "^", "munderover": "_^"}
_ACCENTS = {
    "^": "hat", "ˆ": "hat", "~": "tilde", "˜": "tilde", "¯": "overline", "‾": "overline", "―": "overline",
    "→": "vec", "\u20d7": "vec", "˙": "dot", ".": "dot", "¨": "ddot", "⏞": "overbrace",
}  # fmt: skip
_FUNCTIONS = "sin cos tan cot sec csc sinh cosh tanh log ln exp lim max min sup inf det gcd arg".split()  # noqa: SIM905
_ESCAPES = str.maketrans({
    **{char: f"\\{char}" for char in "{}%#&$_"}, "\\": "\\backslash ", "−": "-",
    **dict.fromkeys("\u2061\u2062\u2063\u2064"),  # invisible operators
})  # fmt: skip
_IS_ONE_UNIT = re.compile(r".|[\d.]+|\\[a-z]+ ?|\\[a-z]+\{[^{}]*\}").fullmatch


def tex_of(node: LexborNode, depth: int = 0) -> str:
    tag = node.tag or ""
    if tag in _UNSHOWN:
        return ""
    if tag in _TOKENS or tag in ("mtext", "ms") or depth > _DEEPEST:
        return _token(tag, one_line(node.text()))
    children = [child for child in node.iter() if child.is_element_node]
    if not children:
        return " " if tag == "mspace" else _token("mn", one_line(node.text()))
    parts = [tex_of(child, depth + 1) for child in children]
    if tag == "mover" and len(parts) == 2 and parts[1] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1]]}{{{parts[0]}}}"
    if tag in _SCRIPTS:
        return _with_scripts(parts[0], _SCRIPTS[tag], parts[1:])
    if tag == "mmultiscripts":
        split = next((n for n, child in enumerate(children) if child.tag == "mprescripts"), len(parts))
        before = _with_scripts("", "_^", parts[split + 1 :]) if parts[split + 1 :] else ""
        return before + _with_scripts(parts[0], "_^", parts[1:split])
    return _layout(tag, node, parts)


def _token(tag: str, words: str) -> str:
    escaped = words.translate(_ESCAPES)
    if words in _FUNCTIONS:
        return f"\\{words} "
    if tag not in _TOKENS:
        return f"\\text{{ {escaped} }}" if words else " "
    return f"\\mathrm{{{escaped}}}" if tag == "mi" and len(words) > 1 else escaped


def _with_scripts(base: str, signs: str, scripts: list[str]) -> str:
    unit = base.strip() if _IS_ONE_UNIT(base) else f"{{{base}}}"
    return unit + "".join(f"{sign}{{{script}}}" for sign, script in zip(signs, scripts, strict=False) if script)


def _layout(tag: str, node: LexborNode, parts: list[str]) -> str:
    about = node.attributes
    if tag == "mfrac" and len(parts) == 2:
        has_line = about.get("linethickness") not in ("0", "0px", "0pt", "0em")
        return f"\\frac{{{parts[0]}}}{{{parts[1]}}}" if has_line else f"{{{parts[0]} \\atop {parts[1]}}}"
    if tag == "mroot" and len(parts) == 2:
        return f"\\sqrt[{parts[1]}]{{{parts[0]}}}"
    if tag == "msqrt":
        return f"\\sqrt{{{''.join(parts)}}}"
    if tag == "mfenced":
        opening, closing = about.get("open", "(") or "", about.get("close", ")") or ""
        separator = (about.get("separators", ",") or "")[:1]
        return opening.translate(_ESCAPES) + separator.join(parts) + closing.translate(_ESCAPES)
    if tag == "mtable":
        return "\\begin{matrix} " + " \\\\ ".join(parts) + " \\end{matrix}"
    if tag in ("mtr", "mlabeledtr"):
        return " & ".join(parts)
    return parts[0] if tag in ("semantics", "maction") else "".join(parts)
