"""A run of text with its links, emphasis, code and formulas, as lines of Markdown.

Neighbours of one style are joined before they are escaped, so no two pieces of a page can add up to markup.
"""

from __future__ import annotations

import re
import string
import unicodedata

from crawlproject.extract.html import text
from crawlproject.extract.html.text import BREAK, EDGE, GAP, LINK_END, LINK_START
from crawlproject.extract.markdown import code_span, escape, escape_line_start, fenced

#: The marks that are in force, from the outermost. A link's is its closing, `](URL)`.
Style = tuple[str, ...]
#: A piece of text. Under the mark `WRITTEN` it is Markdown already.
Span = tuple[str, Style]
_Group = tuple[str, list[Span]]  # neighbours, and the next mark that they share

STRONG, EMPHASIS, STRUCK, CODE, WRITTEN = "**", "*", "~~", "`", "!"
_STARS = (STRONG, EMPHASIS)
_HAS_SIGNS = re.compile(r"[`\[\]\\*_<&~]").search
_TEX = r"(?:[^$\\]|\\.){1,4000}?"
_FORMULA = re.compile(
    rf"(?<!\\)\$\$(?P<display>{_TEX})\$\$|(?<![\w$\\])\$(?! )(?P<inline>{_TEX})(?<! )\$(?![\w$])"
    r"|\\\[(?P<bracketed>(?:[^\\]|\\[^\[]){1,4000}?)\\\]|\\\((?P<enclosed>(?:[^\\]|\\[^(]){1,4000}?)\\\)"
    r"|(?P<environment>^\\begin\{[a-z*]+\}.*\\end\{[a-z*]+\}$)"
)
_IS_TEX = re.compile(r"\\[a-zA-Z]{2}|\w\}?[_^=]|\w [=+<>] ").search
_WORD = re.compile(r"[^\W\d_]{4}").search
_MAY_BE_MARKUP = re.compile(r"[`*\[\]~]|<(?! )|&#?\w+;|\\(?![^\W_]| )|(?<![^\W_])_").search


def with_mark(style: Style, mark: str) -> Style:
    """Code holds no other mark, so a link or a stroke inside it goes around it."""
    if mark in style or (is_link(mark) and any(map(is_link, style))):
        return style
    if style[-1:] != (CODE,):
        return (*style, mark)
    return style if mark in _STARS else (*style[:-1], mark, CODE)


def is_link(mark: str) -> bool:
    return mark[0] == "]"


def flattened(marked: str) -> str:
    """A whole page's marked text, with only the marks and spaces that spans may hold. One pass is much the quickest."""
    touching = LINK_END + LINK_START
    marked = text.join_words(marked).replace(f"{EDGE}{touching}{EDGE}", f"{EDGE} {EDGE}").replace(touching, GAP)
    return text.with_spaces(marked.replace(LINK_START, "").replace(LINK_END, ""))


def paragraphs(spans: list[Span]) -> list[str]:
    """One paragraph, unless a formula has a line to itself."""
    blocks: list[str] = []
    lines: list[str] = []
    for line in _lines(spans):
        written = _written(line, 0).strip()
        if "$" in written and (formula := _displayed(line)):
            blocks += "  \n".join(lines), formula
            lines = []
        elif written:
            lines.append(escape_line_start(written))
    blocks.append("  \n".join(lines))
    return [block for block in blocks if block]


def one_line(spans: list[Span]) -> str:
    """For a heading or a cell."""
    return " ".join(filter(None, [_written(line, 0).strip() for line in _lines(spans)]))


def _lines(spans: list[Span]) -> list[list[Span]]:
    whole = "".join([words for words, _ in spans])
    if GAP not in whole and BREAK not in whole:
        return [spans]
    lines: list[list[Span]] = [[]]
    for at, (words, style) in enumerate(spans):
        if GAP in words:
            words = _close_gaps(spans, at)
        first, *later = [words] if any(map(is_link, style)) else words.split(BREAK)
        if first:
            lines[-1].append((first, style))
        lines += [[(piece, style)] if piece else [] for piece in later]
    return lines


def _close_gaps(spans: list[Span], at: int) -> str:
    words, style = spans[at]
    if CODE in style:
        return words.replace(GAP, "")
    before = spans[at - 1][0][-1].strip() if at else ""
    after = spans[at + 1][0][0].strip() if at + 1 < len(spans) else ""
    return text.close_gaps(f"{before or ' '}{words}{after or ' '}")[1:-1]


def _written(spans: list[Span], depth: int) -> str:
    """All the spans have the same first `depth` marks, which the caller writes."""
    if len(spans) == 1 and len(spans[0][1]) == depth:
        return _plain(spans[0][0])
    groups = _grouped(spans, depth)
    pieces: list[str] = []
    last = ""  # the last character written
    for at, (mark, members) in enumerate(groups):
        if not mark:
            piece = _plain(members[0][0] if len(members) == 1 else "".join([words for words, _ in members]))
        else:
            piece = _marked(mark, members, depth)
            if mark == STRUCK and piece != " ":  # beside a letter or another mark, the tildes could stay text
                piece = " " + piece.lstrip(" ") if last else piece
                piece = piece.rstrip(" ") + " " if _touches(groups[at + 1 : at + 2]) else piece
        if last == " ":
            piece = piece.removeprefix(" ")
        elif last == "!" and piece[0] == "[":
            pieces[-1] = f"{pieces[-1][:-1]}\\!"
        elif last == "`" and piece[0] == "`":
            piece = f" {piece}"
        if piece:
            pieces.append(piece)
            last = piece[-1]
    return "".join(pieces)


def _touches(following: list[_Group]) -> bool:
    return any(mark or not _is_punctuation(members[0][0][0]) or members[0][0][0] == "~" for mark, members in following)


def _grouped(spans: list[Span], depth: int, may_stray: bool = True) -> list[_Group]:
    groups: list[_Group] = []
    last, has_stars = None, False
    for span in spans:
        mark = span[1][depth] if len(span[1]) > depth else ""
        if mark == last:
            groups[-1][1].append(span)
        else:
            groups.append((mark, [span]))
            last, has_stars = mark, has_stars or mark in _STARS
    if has_stars and may_stray and _drop_stray_stars(groups, depth):
        return _grouped([span for _, members in groups for span in members], depth, may_stray=False)
    return groups


def _marked(mark: str, spans: list[Span], depth: int) -> str:
    if mark == WRITTEN:
        return "".join([words for words, _ in spans])
    inner = _collapsed("".join([words for words, _ in spans])) if mark == CODE else _written(spans, depth + 1)
    if not (core := inner.strip(" ")):
        return inner
    if mark == CODE:
        is_definition = "]:" in core and any(map(is_link, spans[0][1]))  # [`a]: b`](URL) would define a reference
        marked = escape(core) if is_definition else code_span(core)
    else:
        marked = f"[{core}{mark}" if is_link(mark) else f"{mark}{core}{mark}"
    return marked if core is inner else inner.replace(core, marked, 1)  # the marks must touch the words


def _drop_stray_stars(groups: list[_Group], depth: int) -> bool:
    """Drops emphasis that CommonMark would not read as such (§6.2), as in `a**"b"**c`. True if there was any."""
    before, has_dropped = " ", False
    for at, (mark, members) in enumerate(groups):
        last = members[-1][0][-1]
        if mark in _STARS:
            after = groups[at + 1][1][0][0][0] if at + 1 < len(groups) else " "
            if not _can_emphasise(members, depth, before, after):
                members[:] = [(words, style[:depth] + _without_stars(style[depth:])) for words, style in members]
                has_dropped = True
            elif not last.isspace():
                last = "*"
        before = last
    return has_dropped


def _without_stars(style: Style) -> Style:
    return tuple(mark for mark in style if mark not in _STARS)


def _can_emphasise(spans: list[Span], depth: int, before: str, after: str) -> bool:
    (first, first_style), (last, last_style) = spans[0], spans[-1]
    if not any(words.strip() for words, _ in spans):
        return False
    starts_word = first[0].isalnum() and len(first_style) == depth + 1
    ends_word = last[-1].isalnum() and len(last_style) == depth + 1
    if before.isspace() or first[0].isspace():
        opens = True
    elif depth:  # a star that could also close would close the outer emphasis
        opens = starts_word and before != "*" and _is_punctuation(before)
    else:
        opens = before != "*" and (starts_word or _is_punctuation(before))
    return opens and (ends_word or after.isspace() or last[-1].isspace() or _is_punctuation(after))


def _is_punctuation(character: str) -> bool:
    return character in string.punctuation or unicodedata.category(character)[0] == "P"


def _collapsed(words: str) -> str:
    if words.isprintable() and not text.has_double_space(words):
        return words
    if not (core := " ".join(words.split())):
        return " "
    return f"{' ' * words[0].isspace()}{core}{' ' * words[-1].isspace()}"


def _plain(words: str) -> str:
    words = _collapsed(words)
    if not _HAS_SIGNS(words):
        return words
    core = words.strip(" ")
    return words.replace(core, _with_formulas(core) if "$" in core or "\\" in core else escape(core), 1)


def _with_formulas(words: str) -> str:
    """Escapes would change a formula. One that could be read as markup takes GitHub's other form, $`TeX`$."""
    pieces: list[str] = []
    end = 0
    for found in _FORMULA.finditer(words):
        if tex := _tex(found):
            signs = "$$" if found["display"] else "$"
            pieces += escape(words[end : found.start()]), _formula(tex, signs)
            end = found.end()
    return "".join([*pieces, escape(words[end:])])


def _formula(tex: str, signs: str) -> str:
    return f"${code_span(tex)}$" if _MAY_BE_MARKUP(tex) else f"{signs}{tex}{signs}"


def _tex(found: re.Match[str]) -> str:
    """Empty if it is rather prose with dollars or escaped brackets."""
    tex = found[found.lastgroup or 0].strip()
    is_short = any(map(str.isalpha, tex)) and not _WORD(tex)
    return tex if is_short or _IS_TEX(tex) else ""


def _displayed(line: list[Span]) -> str:
    if any(style for _, style in line):
        return ""
    found = _FORMULA.fullmatch(" ".join("".join([words for words, _ in line]).split()))
    if not found or found["inline"] or found["enclosed"] or not (tex := _tex(found)):
        return ""
    return fenced(tex, "math") if _MAY_BE_MARKUP(tex) else f"$${tex}$$"
