"""A page's main content as GitHub-flavoured Markdown.

It is written from the marked tree, so that it holds exactly the passages that were chosen. Links, emphasis and images
get marks too, and then one call into lexbor gathers it all: Python never visits a text node or a `span`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import accumulate
from urllib.parse import quote

from selectolax.lexbor import LexborNode

from crawlproject import limits
from crawlproject.extract.html import inline, tables, text
from crawlproject.extract.html.content import LEVELS, Content
from crawlproject.extract.html.images import picture_of
from crawlproject.extract.html.inline import CODE, EMPHASIS, STRONG, STRUCK, WRITTEN, Span, Style
from crawlproject.extract.html.text import EDGE, tag_ids
from crawlproject.extract.markdown import escape, fenced, heading_line, table
from crawlproject.policy.urls import origin_of, resolve

_DEEPEST = 120  # blocks. What lies deeper is written as paragraphs
_MOST_NESTED = 12  # lists and quotations, each of which indents all that is in it
_WIDEST = 200  # columns that spanning cells may add up to
_WIDEST_PADDED = 30  # renderers fill short rows themselves, so this is only for the eye
_LINK = "]"
_MARKS = {
    tag: mark
    for names, mark in {
        "b strong": STRONG, "i em": EMPHASIS, "del s strike": STRUCK, "code kbd samp tt": CODE, "a": _LINK,
        "img": WRITTEN,
    }.items()
    for tag in tag_ids(names)
}  # fmt: skip
_PREFORMATTED, _LISTS, _ITEM = tag_ids(text.PREFORMATTED), tag_ids("ul ol menu dir"), tag_ids("li")
_ORDERED, _QUOTATION, _CAPTION = map(tag_ids, ["ol", "blockquote", "caption"])
_STRUCTURES = _PREFORMATTED | _LISTS | _QUOTATION | tables.TABLE | frozenset(LEVELS)
_MAY_BE_STRUCK = "[style*=line-through], [class*=strike], [class*=line-through], [class*=price i]"
_STRUCK_CLASS = re.compile(
    r"(?:^| )(?:(?:tw-|text-decoration-|text-)?(?:line-through|strike(?:-?through|out)?)"
    r"|(?:old|was|compare(?:[-_]at)?)[-_]?price|price[-_]{0,2}(?:old|was|compare|strike))(?: |$)",
    re.I,
).search
_STRUCK_STYLE = re.compile(r"text-decoration[\w-]*+\s*+:[^;]{0,50}line-through", re.I).search
_LANGUAGE = re.compile(r"(?:^| )(?:language-|lang-|highlight-(?:source-)?|mw-highlight-lang-|brush: ?)([\w+#-]{1,30})")
_NO_LANGUAGE = ("default", "none", "text", "plaintext", "undefined")
_UNSAFE_IN_DESTINATION = re.compile(r'[\s\0-\x1f\x7f()<>|\\`"&](?:(?<!&)|(?=#?\w+;))')

#: What a block holds: the numbers of other blocks, and the runs of text between them.
Part = int | list[Span]


def markdown_of(content: Content, base: str) -> str:
    return "\n\n".join(_Writer(content, base).document())


class _Destinations:
    """Each link may repeat a long base, so together they have a limit. Past it, links are plain text."""

    def __init__(self, base: str) -> None:
        self._is_base_usable = len(base) <= limits.URL_LENGTH
        self._base = base if self._is_base_usable else f"{origin_of(base)[: limits.URL_LENGTH]}/"
        self.room = 2 * limits.MIB
        self._known: dict[str, str | None] = {}

    def of(self, reference: str | None) -> str | None:
        if self.room < 0 or not (reference := (reference or "").strip()):
            return None
        target, _, fragment = reference.partition("#")
        if target not in self._known:
            self._known[target] = self._resolve(target)
        if (url := self._known[target]) is None:
            return None
        url = f"{url}#{_as_destination(fragment)}" if fragment else url
        self.room -= len(url) - len(reference)
        return url

    def _resolve(self, target: str) -> str | None:
        if target.startswith(("mailto:", "tel:", "ftp://")):
            return _as_destination(target)
        if not self._is_base_usable and not target.startswith(("/", "http://", "https://")):
            return None
        url = resolve(target, self._base) if target else self._base
        return url and _as_destination(url)


def _as_destination(url: str) -> str:
    if not _UNSAFE_IN_DESTINATION.search(url):
        return url
    return _UNSAFE_IN_DESTINATION.sub(lambda found: "&amp;" if found[0] == "&" else quote(found[0]), url)


class _Writer:
    def __init__(self, content: Content, base: str) -> None:
        kept = content.kept.copy()
        self._view = content.view
        self._outline = outline = content.view.outline
        self._headings = set(content.heading_blocks)
        if content.title_block is not None:
            start, end = outline.starts[content.title_block], outline.ends[content.title_block]
            kept[start:end] = [True] * (end - start)
        self._kept = [*kept, bool(kept) and kept[-1]]
        self._kept_before = [0, *accumulate(kept)]
        self._destinations = _Destinations(base)
        self._parts: list[list[Part]] = [[] for _ in outline.blocks]
        self._nesting = 0

    def document(self) -> list[str]:
        root = self._root()
        self._read(root, *self._marked_text(self._outline.blocks[root][0]))
        return self._blocks(self._parts[root], 0)

    def _count(self, block: int) -> int:
        """How many of its passages are kept."""
        return self._kept_before[self._outline.ends[block]] - self._kept_before[self._outline.starts[block]]

    def _root(self) -> int:
        """The innermost plain block that has all the content and more. Menus outside it then cost nothing."""
        outline, root, total = self._outline, 0, self._kept_before[-1]
        while total and self._count(root) < outline.ends[root] - outline.starts[root]:
            inner = next((child for child in outline.children[root] if self._count(child) == total), None)
            if inner is None:
                break
            node, tag, _ = outline.blocks[inner]
            is_structure = tag in _STRUCTURES or tables.has_table_role(outline, inner)
            if not tag or is_structure or node.parent is None or node.parent.tag_id in _MARKS:
                break
            root = inner
        return root

    def _marked_text(self, original: LexborNode) -> tuple[str, list[tuple[str, LexborNode]]]:
        """The text of a copy in which `+` stands before each of the elements listed, and `-` after it."""
        root = original.clone()
        struck = list(filter(_is_struck, root.css(_MAY_BE_STRUCK)))
        struck += [node for node, _ in self._view.sheet.matches(root, _STRUCK_STYLE)]
        elements = [(_MARKS[tag], node) for node in root.traverse() if (tag := node.tag_id) in _MARKS]
        elements += [(STRUCK, node) for node in struck if node.mem_id != root.mem_id]
        for number, (_, node) in enumerate(elements):
            node.insert_before(b"\0+%d\0" % number)
            node.insert_after(b"\0-\0")
        return inline.flattened(root.text()), elements

    def _read(self, root: int, marked: str, elements: list[tuple[str, LexborNode]]) -> None:
        """Sorts the kept text into the blocks' parts."""
        outline, kept, parts = self._outline, self._kept, self._parts
        current, at = root, outline.starts[root]  # `at` is the passage that text now belongs to
        style: Style = ()
        outer_styles: list[Style] = []
        outer_blocks: list[int] = []
        used: set[str] = set()
        run: list[Span] = []
        pieces = iter(f"={EDGE}{marked}".split(EDGE))
        for edge, words in zip(pieces, pieces, strict=True):
            if edge == "-":
                style = outer_styles.pop()
                if used:
                    used.intersection_update(style)
            elif edge[:1] == "+":
                outer_styles.append(style)
                mark, node = elements[int(edge[1:])]
                if mark == WRITTEN:
                    run += self._image(node, style) if kept[at] else ()
                elif mark != _LINK:
                    style = inline.with_mark(style, mark) if style else (mark,)
                elif not kept[at] and words.strip():
                    pass  # a menu's link needs no address. One around a card starts with no words of its own
                elif destination := self._destinations.of(node.attrs.get("href")):
                    style = inline.with_mark(style, f"]({destination})")
            elif edge != "=":
                if run:
                    parts[current].append(run)
                    if style and any(words.strip() and WRITTEN not in marks for words, marks in run):
                        # A card is one link around several blocks. Its first words get the link.
                        used.update(filter(inline.is_link, style))
                    run = []
                if edge:
                    parts[current].append(block := int(edge))
                    outer_blocks.append(current)
                    current, at = block, outline.starts[block]
                else:
                    at = outline.ends[current]
                    current = outer_blocks.pop()
            if words and kept[at] and (run or not words.isspace()):
                run.append((words, tuple(mark for mark in style if mark not in used) if used else style))
        if run:
            parts[current].append(run)

    def _image(self, node: LexborNode, style: Style) -> list[Span]:
        picture = picture_of(node)
        if picture is None or not (source := self._destinations.of(picture[0])):
            return []
        link = tuple(filter(inline.is_link, style))
        self._destinations.room -= len("".join(link))  # each image of a card repeats the card's link
        return [(f"![{escape(picture[1])}]({source})", (*link, WRITTEN))]

    def _blocks(self, parts: list[Part], depth: int) -> list[str]:
        blocks: list[str] = []
        for part in parts:
            blocks += self._block(part, depth + 1) if isinstance(part, int) else inline.paragraphs(part)
        return blocks

    def _is_shown(self, block: int) -> bool:
        """A block without text, such as a figure, is shown if the passages around it are."""
        start = self._outline.starts[block]
        if self._outline.ends[block] > start:
            return self._count(block) > 0
        return self._kept[start] and self._kept[max(start - 1, 0)]

    def _block(self, number: int, depth: int) -> list[str]:
        outline = self._outline
        node, tag, _ = outline.blocks[number]
        if not (self._parts[number] and self._is_shown(number)):
            return []
        if depth > _DEEPEST or self._nesting > _MOST_NESTED:
            return [block for run in self._runs(number) for block in inline.paragraphs(run)]
        if (tag in tables.TABLE or tables.has_table_role(outline, number)) and tables.is_data(outline, number):
            return self._table(number, depth)
        if tag not in _STRUCTURES:
            return self._blocks(self._parts[number], depth)
        if number in self._headings:
            return [heading_line(LEVELS[tag], self._heading(number))]
        if tag in _PREFORMATTED:
            return [fenced(code, _language(node)) for code in self._passages(number)]
        if (tag in _LISTS or tag in _QUOTATION) and self._headings.isdisjoint(outline.inside(number)):
            # A heading always starts its line, so that a reader of the Markdown can cut it into sections.
            self._nesting += 1
            written = self._quotation(number, depth) if tag in _QUOTATION else self._list(number, depth)
            self._nesting -= 1
            return [written] if written else []
        return self._blocks(self._parts[number], depth)

    def _passages(self, block: int) -> list[str]:
        return self._outline.passages[self._outline.starts[block] : self._outline.ends[block]]

    def _runs(self, block: int) -> Iterator[list[Span]]:
        """All the text in a block, however deep, for where Markdown has no room for structure."""
        waiting: list[Part] = [block]
        while waiting:
            part = waiting.pop()
            if not isinstance(part, int):
                yield part
            elif not self._is_shown(part):
                continue
            elif (tag := self._outline.blocks[part][1]) in _PREFORMATTED:
                for line in filter(None, "".join(self._passages(part)).split("\n")):
                    yield [(line, (CODE,))]
            else:
                waiting += reversed(self._parts[part])
                if part != block and (tag in _ITEM or tag in tables.ROW) and self._count(part):
                    yield [("-", ())]

    def _heading(self, number: int) -> str:
        """Plain words, as in `headings`. Only a link from the whole heading to another page stays."""
        styles = (style for run in self._runs(number) for words, style in run if words.strip() and WRITTEN not in style)
        first, *others = {tuple(filter(inline.is_link, style)) for style in styles} or [()]
        link = () if others or "#" in "".join(first) else first
        return inline.one_line([(self._outline.text_of(number), link)])

    def _quotation(self, number: int, depth: int) -> str:
        inner = "\n\n".join(self._blocks(self._parts[number], depth))
        return "\n".join(f"> {line}" if line else ">" for line in inner.split("\n")) if inner else ""

    def _list(self, number: int, depth: int) -> str:
        items: list[list[str]] = []
        for part in self._parts[number]:
            blocks = self._blocks([part], depth)
            if items and isinstance(part, int) and self._outline.blocks[part][1] in _LISTS:
                items[-1] += blocks
            elif blocks:
                items.append(blocks)
        _, tag, about = self._outline.blocks[number]
        numbered = enumerate(items, _number(about.get("start"), 10**8))
        return "\n".join(_item(f"{n}. " if tag in _ORDERED else "- ", item) for n, item in numbered)

    def _table(self, number: int, depth: int) -> list[str]:
        outline = self._outline
        captions: list[Part] = [one for one in outline.children[number] if outline.blocks[one][1] in _CAPTION]
        rows: list[list[str]] = []
        spanned: dict[int, int] = {}  # by column: how many more rows a cell above takes up
        for row in tables.rows_of(outline, number):
            cells: list[str] = []
            for cell in row:
                while len(cells) in spanned:
                    cells.append("")
                about, column = outline.blocks[cell][2], len(cells)
                width = max(min(_number(about.get("colspan"), _WIDEST), _WIDEST - column), 1)
                cells += [" ".join(filter(None, map(inline.one_line, self._runs(cell)))), *[""] * (width - 1)]
                if (height := _number(about.get("rowspan"), 10**4)) > 1 and column < _WIDEST:
                    spanned |= dict.fromkeys(range(column, column + width), height)
            spanned = {column: left - 1 for column, left in spanned.items() if left > 1}
            if any(cells):
                rows.append(cells)
        width = min(max(map(len, rows), default=0), _WIDEST_PADDED)
        written = table([*row, *[""] * (width - len(row))] for row in rows)
        return [*self._blocks(captions, depth), *filter(None, [written])]


def _is_struck(node: LexborNode) -> bool:
    about = node.attributes
    return bool(_STRUCK_STYLE(about.get("style") or "") or _STRUCK_CLASS(about.get("class") or ""))


def _language(node: LexborNode) -> str:
    outer = node.parent
    for holder in filter(None, (node.css_first("code"), node, outer, outer and outer.parent)):
        about = holder.attributes
        names = f"lang-{about.get('data-language') or about.get('data-lang') or ''} {about.get('class') or ''}"
        if found := _LANGUAGE.search(names):
            return "" if found[1] in _NO_LANGUAGE else found[1]
    return ""


def _item(marker: str, blocks: list[str]) -> str:
    later = (f"\n{block}" if block.startswith(("- ", "1. ")) else f"\n\n{block}" for block in blocks[1:])
    first, *rest = "".join([blocks[0], *later]).split("\n")
    return "\n".join([marker + first, *(" " * len(marker) + line if line else "" for line in rest)])


def _number(value: str | None, most: int) -> int:
    digits = (value or "").strip()
    return min(int(digits), most) if digits.isascii() and digits.isdigit() and len(digits) < 10 else 1
