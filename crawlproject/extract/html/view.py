"""A parsed page as a reader sees it."""

from __future__ import annotations

from functools import cached_property

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from crawlproject.extract.html import code, icons, spacing, text
from crawlproject.extract.html.formulas import write_formulas
from crawlproject.extract.html.hidden import drop_spoken_copy, never_shown, place_streamed
from crawlproject.extract.html.images import keep_fallback
from crawlproject.extract.html.names import LOOKS, Look
from crawlproject.extract.html.nesting import flatten
from crawlproject.extract.html.outline import outline_of
from crawlproject.extract.html.structured import Structured, read_microdata
from crawlproject.extract.html.walk import survey
from crawlproject.model import Selectors
from crawlproject.policy.urls import path_of, resolve, without_fragment

_CELL = text.tag_ids("td")
_OF_BLOCKS = (Look.GUTTER, Look.CODE_LINE, Look.LISTING, Look.CODE, Look.ICON)


def parse(markup: str | bytes, scripting: bool = True) -> LexborHTMLParser:
    """With `scripting` the content of <noscript> stays text. Without, one in the head would spill into the body."""
    flat = flatten(markup.encode(errors="replace") if isinstance(markup, str) else markup)
    tree = LexborHTMLParser(flat, options=LexborDocumentOptions.WO_EVENTS, scripting=scripting)
    if b'<template id="' in flat and tree.root is not None:
        place_streamed(tree.root)
    return tree


class View:
    """Making one changes the tree: it gets marks, and loses what is never shown."""

    def __init__(self, tree: LexborHTMLParser, selectors: Selectors | None = None) -> None:
        assert tree.root is not None  # HTML's parser always makes one
        self.root, self.body = tree.root, tree.body or tree.root
        self.selectors = selectors
        content, ignore = selectors or Selectors()
        self._chosen = tree.css(content) if content else []
        self._ignored = tree.css(ignore) if ignore else []
        self.found = found = survey(self.root, self.body)
        self.noted = [(node.tag, node, attributes) for node, attributes in found.noted]
        write_formulas(found.formulas)
        for tag, node, _ in self.noted:
            if tag == "noscript":
                keep_fallback(node)
        for node in found.unseen:
            if node.tag != "title" or not _is_outside_svg(node):
                node.decompose(recursive=False)
        titles = [node for tag, node, _ in self.noted if tag == "title" and node.parent is not None]
        self.title = text.one_line(titles[0].text()) if titles else ""
        self._microdata = read_microdata(found.items)  # much of it is hidden
        wanted = {node.mem_id for node in self._chosen}
        for node in (*titles, *never_shown(self.body, [one for one in found.hidden if one[0].mem_id not in wanted])):
            node.decompose(recursive=False)
        self.sheet = spacing.Sheet(node.text() for tag, node, _ in self.noted if tag == "style")
        spacing.apply_sheet(self.body, self.sheet)
        self._apply_looks()
        icons.label_cells([node for node, tag, _ in found.blocks if tag in _CELL])
        self.outline = outline_of(found.blocks, found.classes)
        self.text = self.outline.text()

    def _apply_looks(self) -> None:
        """Does what the site's style sheets would, as far as the names of classes tell."""
        blocks, lines, code_blocks = self.found.blocks, [], set()
        telling = {names for names in self.found.classes if LOOKS[names] in _OF_BLOCKS}
        named = [
            (node, LOOKS[about["class"]]) for node, _, about in blocks[1:] if telling and about.get("class") in telling
        ]
        for node, look in [*self.found.named, *named]:
            if look is Look.CONTROL or (look is Look.GUTTER and code.is_gutter(node)):
                node.decompose(recursive=False)
            elif look is Look.BOX and node.parent is not None:
                spacing.set_apart(node, text.BREAK)
            elif look is Look.ICON:
                icons.drop_ligature(node)
            elif look is Look.SPOKEN:
                drop_spoken_copy(node)
            elif look is Look.CODE_LINE and node.tag != "span":
                lines.append(node)
            elif look is Look.LISTING:
                lines += filter(code.is_line_of_listing, node.iter())
            elif look is Look.CODE and node.tag == "div" and code.is_code_block(node, node.attributes):
                code_blocks.add(node.mem_id)
        code.join_lines(lines, blocks)
        for number, (node, _, about) in enumerate(blocks if code_blocks else ()):
            if node.mem_id in code_blocks:
                blocks[number] = (node, code.PRE, about)

    @cached_property
    def structured(self) -> Structured:
        structured = Structured(microdata=self._microdata)
        for tag, node, attributes in self.noted:
            if tag == "meta":
                structured.add_meta(attributes)
            elif tag == "script" and "ld+json" in (attributes.get("type") or "").lower():
                structured.add_json_ld(node.text())
        return structured

    @property
    def description(self) -> str:
        meta = self.structured.meta
        return text.one_line(meta.get("description") or meta.get("og:description") or "")

    def hints(self) -> list[str]:
        """What sort of page it says it is, and the shape of the address that it gives as its own."""
        links = (about for tag, _, about in self.noted if tag == "link" and about.get("rel") == "canonical")
        declared = next(links, {}).get("href") or self.structured.meta.get("og:url")
        if not declared or not (url := resolve(declared[:2000], "http://page/")):
            return self.structured.kinds()
        folders = list(filter(None, path_of(url).lower().split("/")))
        shape = [f"depth {min(len(folders), 3)}", *(f"in {folder.removesuffix('s')}" for folder in folders[:3])]
        shape += [f"slug {min(last.count('-') // 2, 3)}" for last in folders[-1:]]
        return [*self.structured.kinds(), *shape]

    @property
    def has_chosen_content(self) -> bool:
        return bool(self._chosen)

    def base(self, outer: str) -> str:
        declared = next((about["href"] for tag, _, about in self.noted if tag == "base" and "href" in about), None)
        return (declared and resolve(declared, outer)) or without_fragment(outer)

    def fallback_markup(self, with_noscript: bool = True) -> str:
        """What a browser without frames or scripts would show."""
        tags = ("noframes", "noscript") if with_noscript else ("noframes",)
        return "\n".join(node.text() for tag, node, _ in self.noted if tag in tags)

    def apply_selectors(self) -> list[bool] | None:
        """Take the ignored parts out of `outline`. Gives which passages are content, if the selectors decide that."""
        if not (self._chosen or self._ignored):
            return None
        blocks, whole = self.found.blocks, (self.root.mem_id, self.body.mem_id)
        chosen = self._blocks_of(
            [node for node in self._chosen if node.mem_id not in whole and node.parent is not None]
        )
        for node in self._ignored:
            if node.mem_id not in whole:
                node.decompose(recursive=False)
        self.outline = outline = outline_of(blocks, self.found.classes)
        if any(node.mem_id in whole for node in self._ignored):
            return [False] * len(outline.passages)
        if not self._chosen:
            return None
        kept = [any(node.mem_id in whole for node in self._chosen)] * len(outline.passages)
        for block in chosen:
            outline.mark(kept, block, True)
        return kept

    def _blocks_of(self, nodes: list[LexborNode]) -> list[int]:
        """An inline element becomes a block, with no tag. Code is one passage, so a part of it stands for the whole."""
        blocks, numbers = self.found.blocks, []
        known = {node.mem_id: number for number, (node, _, _) in enumerate(blocks if nodes else ())}
        for node in nodes:
            pre = next((outer for outer in code.ancestors(node) if outer.tag_id == code.PRE), node)
            numbers.append(known.get(pre.mem_id, len(blocks)))
            if numbers[-1] == len(blocks):
                node.insert_before(text.BLOCK_START % len(blocks))
                node.insert_after(text.BLOCK_END)
                blocks.append((node, 0, {}))
        return numbers


def _is_outside_svg(node: LexborNode) -> bool:
    parent = node.parent
    while parent is not None and parent.tag != "svg":
        parent = parent.parent
    return parent is None
