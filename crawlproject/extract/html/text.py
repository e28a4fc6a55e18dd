"""The marks that the walk puts into a tree, so that one call into lexbor can gather the text with its structure."""

from __future__ import annotations

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

UNSEEN = "script style template noscript iframe noembed noframes title datalist rp rt audio video canvas desc"
BLOCKS = (
    "address article blockquote caption center dd details dialog dir div dl dt fieldset figcaption figure form h1 h2 "
    "h3 h4 h5 h6 header hgroup legend li main marquee menu ol optgroup option p search section summary table ul"
)
CELLS = "tr td th"
LINE_STARTS = "br hr"
BOXES = "button select textarea input"  # set apart from their neighbours, but in the same line
MARGINS = "nav footer aside"
PREFORMATTED = "pre listing xmp plaintext"

# HTML's parser lets no NUL into a page's text, so a page cannot forge the edge of a block.
EDGE = "\0"
BLOCK_START, BLOCK_END = b"\0%d\0", b"\0\0"  # the number is the block's place in the walk
# Control characters that `str.split` takes for whitespace.
LINK_START, GAP, BREAK, LINK_END = "\x1c", "\x1d", "\x1e", "\x1f"
LINE_BREAK = f"\n{BREAK}"  # for `br`. Unlike the edges of blocks, two in a row leave an empty line of code

_MARKS = re.compile(r"\0\d*(?:\0|\Z)").sub
# Between two spans or links that touch, a style sheet nearly always puts space if the second starts anew.
_FRESH_START = re.compile(rf"{GAP}(?:(?<=[a-zß-ÿа-я)%!?:]{GAP})(?=[A-ZÀ-ÞА-Я$€£\d])|(?<=\d{GAP})(?=[A-Z][a-z]|[$€£]))")
# A character for private use. Beside another, or an ideograph, it is rather part of a word.
_ICON = re.compile("[\ue000-\uf8ef](?<![\u2e80-\uf8ff].)(?![\u2e80-\uf8ff])").sub
_SPACES = re.compile("  +").sub
#: Three times as quick as `in`, which stops at every space.
has_double_space = re.compile("  ").search
_PERMALINK_SIGNS = frozenset({"¶", "#", "§", "🔗", "⚓", "⚓︎", "\uf0c1"})
_MOST_MARKS = 8  # and spaces and comments, between two elements
_create = LexborHTMLParser("").create_node


def tag_ids(names: str) -> frozenset[int]:
    """Ids are cheaper to read than names. lexbor has fixed ones for the elements that it knows."""
    return frozenset(_create(name).tag_id for name in names.split())


def is_permalink_sign(link: LexborNode) -> bool:
    """Sites put these beside headings, and show them only under the pointer."""
    return link.text().strip() in _PERMALINK_SIGNS


def element_before(node: LexborNode) -> LexborNode | None:
    """The sibling before it, unless words stand between them."""
    return _neighbour(node, "prev")


def element_after(node: LexborNode) -> LexborNode | None:
    return _neighbour(node, "next")


def _neighbour(node: LexborNode, side: str) -> LexborNode | None:
    other: LexborNode | None = getattr(node, side)
    for _ in range(_MOST_MARKS):
        if other is None or other.is_element_node:
            return other
        words = (other.text_content or "").strip()
        if words and words[0] != EDGE:
            break
        other = getattr(other, side)
    return None


def one_line(text: str, most: int | None = None) -> str:
    """The text may have marks. With `most`, no time is spent on the end of a long one."""
    if most is not None:
        text = text[: 5000 + most]
    if EDGE in text:
        text = _MARKS(" ", text)
    if not text.isprintable():
        text = close_gaps(join_words(text).replace(LINK_START, "").replace(LINK_END, ""))
    return " ".join(text.split())[:most]


def join_words(text: str) -> str:
    """Drop the invisible characters that mark where a word may be broken, and those that an icon font draws."""
    if text.isascii():
        return text
    return _ICON("", text).replace("\xad", "").replace("\u200b", "").replace("\u2060", "").replace("\ufeff", "")


def close_gaps(text: str) -> str:
    return _FRESH_START.sub(" ", text).replace(GAP, "") if GAP in text else text


def with_spaces(text: str) -> str:
    """A few passes in C cost a third of splitting it into words."""
    return text.replace("\n", " ").replace("\t", " ").replace("\r", " ").replace("\f", " ")


def flowed(piece: str) -> str:
    """The lines of the text between two edges, with their spaces collapsed."""
    piece = close_gaps(piece)
    lines = "\n".join(filter(None, map(str.strip, piece.split(BREAK)))) if BREAK in piece else piece
    return _SPACES(" ", lines)


def preformatted(text: str) -> str:
    """The text inside a `pre`, which may have marks."""
    for mark in (LINK_START, LINK_END, GAP):
        text = text.replace(mark, "")
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace(f"\n{LINE_BREAK}", LINE_BREAK)
    lines = filter(None, _MARKS(BREAK, text).split(BREAK))
    code = "\n".join(line.removesuffix("\n") for line in lines).rstrip()
    return code[code.rfind("\n", 0, len(code) - len(code.lstrip())) + 1 :]  # from its first line that is not blank
