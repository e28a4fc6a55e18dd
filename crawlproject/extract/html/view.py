"""A parsed page as a reader sees it."""

from __future__ import annotations

from functools import cached_property

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from crawlproject.extract.html import spacing, text
from crawlproject.extract.html.hidden import never_shown, place_streamed
from crawlproject.extract.html.nesting import flatten
from crawlproject.extract.html.outline import outline_of
from crawlproject.extract.html.structured import Structured, read_microdata
from crawlproject.extract.html.walk import survey
from crawlproject.model import Selectors
from crawlproject.policy.urls import resolve, without_fragment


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
        for node in found.unseen:
            if node.tag != "title" or not _is_outside_svg(node):
                node.decompose(recursive=False)
        titles = [node for tag, node, _ in self.noted if tag == "title" and node.parent is not None]
        self.title = text.one_line(titles[0].text()) if titles else ""
        self._microdata = read_microdata(found.items)  # much of it is hidden
        wanted = {node.mem_id for node in self._chosen}
        for node in (*titles, *never_shown(self.body, [one for one in found.hidden if one[0].mem_id not in wanted])):
            node.decompose(recursive=False)
        spacing.apply_sheets(self.body, (node.text() for tag, node, _ in self.noted if tag == "style"))
        self.outline = outline_of(found.blocks, found.classes)
        self.text = self.outline.text()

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
        first = len(blocks)
        for node in self._chosen:
            if node.mem_id not in whole and node.parent is not None:
                node.insert_before(text.BLOCK_START % len(blocks))
                node.insert_after(text.BLOCK_END)
                blocks.append((node, 0, {}))
        for node in self._ignored:
            if node.mem_id not in whole:
                node.decompose(recursive=False)
        self.outline = outline = outline_of(blocks, self.found.classes)
        if any(node.mem_id in whole for node in self._ignored):
            return [False] * len(outline.passages)
        if not self._chosen:
            return None
        kept = [any(node.mem_id in whole for node in self._chosen)] * len(outline.passages)
        for start, end in zip(outline.starts[first:], outline.ends[first:], strict=True):
            kept[start:end] = [True] * (end - start)
        return kept


def _is_outside_svg(node: LexborNode) -> bool:
    parent = node.parent
    while parent is not None and parent.tag != "svg":
        parent = parent.parent
    return parent is None
