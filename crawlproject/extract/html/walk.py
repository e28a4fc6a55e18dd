"""One walk over a page's elements. It marks the tree for `outline`, and sets aside the few elements that need more."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import IntEnum, auto

from selectolax.lexbor import LexborNode

from crawlproject.extract.html import code, icons, spacing, text
from crawlproject.extract.html.elements import LINKING, Attributes, method_of
from crawlproject.extract.html.hidden import is_hidden
from crawlproject.extract.html.names import LOOKS, Look
from crawlproject.extract.html.outline import Block

Element = tuple[LexborNode, Attributes]


class _Kind(IntEnum):
    BLOCK = auto()
    LINK = auto()
    SPAN = auto()
    LINE_START = auto()
    BOX = auto()
    RAISED = auto()
    UNSEEN = auto()
    NOTED = auto()
    PICTURE = auto()
    CODE = auto()
    ITALIC = auto()
    FORMULA = auto()


_TAGS = {
    _Kind.BOX: text.BOXES, _Kind.BLOCK: f"{text.BLOCKS} {text.CELLS} {text.MARGINS} {text.PREFORMATTED} select",
    _Kind.LINK: "a area", _Kind.SPAN: "span", _Kind.LINE_START: text.LINE_STARTS, _Kind.RAISED: "sup sub",
    _Kind.UNSEEN: text.UNSEEN, _Kind.NOTED: "base link meta time", _Kind.PICTURE: "svg",
    _Kind.CODE: "code", _Kind.ITALIC: "i", _Kind.FORMULA: "math",
}  # fmt: skip
_KINDS = {tag: kind for kind, names in _TAGS.items() for tag in text.tag_ids(names)}
_PLAIN_FRAGMENT = re.compile(r"((?:https?:)?[^#:\0- ]*+)#(?![/!\t\r\n])").match
_CUSTOM = {"jax", "data-mat-icon-type"}  # on MathJax's and Angular's elements, whose tags have no fixed ids
_NOTABLE = (
    LINKING | {"style", "hidden", "href", "xlink:href", "data-method", "data-turbo-method", "itemscope"} | _CUSTOM
)
_MOST_ORDINARY = 20_000
# The names of attributes that need no closer look. They are learned, since sites make up their own.
_ordinary: set[str] = set()
_ordinary_in_links = {"href"}


@dataclass(slots=True)
class Survey:
    blocks: list[Block]  # the body, and then the others in the page's order
    classes: set[str | None] = field(default_factory=set)  # the different values of `class` on the blocks
    links: dict[str, list[LexborNode]] = field(default_factory=dict)  # by reference: the first few that have it
    related: set[str] = field(default_factory=set)  # the references whose first link has `rel`
    writes: list[tuple[str, str]] = field(default_factory=list)  # links that are sent with a method of their own
    linking: list[Element] = field(default_factory=list)  # other elements whose attributes may hold URLs
    noted: list[Element] = field(default_factory=list)  # base, link, meta, time, and those that show no text
    handlers: list[str] = field(default_factory=list)
    unseen: list[LexborNode] = field(default_factory=list)
    hidden: list[Element] = field(default_factory=list)  # by an attribute, which a script may take away
    items: list[Element] = field(default_factory=list)  # microdata that is no property of another item
    named: list[tuple[LexborNode, Look]] = field(default_factory=list)  # those whose class says how they are shown
    formulas: list[LexborNode] = field(default_factory=list)


def survey(root: LexborNode, body: LexborNode) -> Survey:
    """This loop runs for every element of every page, so it keeps to locals and leaves rare things to others."""
    found = Survey([(body, body.tag_id, body.attributes)])
    links, blocks, kind_of, add_class = found.links, found.blocks, _KINDS.get, found.classes.add
    add_class(blocks[0][2].get("class"))
    is_ordinary, is_ordinary_link = _ordinary.issuperset, _ordinary_in_links.issuperset
    block, link, span, looks = _Kind.BLOCK, _Kind.LINK, _Kind.SPAN, LOOKS
    inline_code = _Kind.CODE
    block_start, block_end = text.BLOCK_START, text.BLOCK_END
    link_start, link_end, gap = text.LINK_START.encode(), text.LINK_END.encode(), text.GAP.encode()
    for node in root.traverse():
        kind, attributes = kind_of(tag := node.tag_id), node.attributes
        if kind is link:
            if not is_ordinary_link(attributes) and _look_closer(found, node, attributes, kind):
                continue
            if not (reference := attributes.get("href") or attributes.get("xlink:href")):
                continue
            node.insert_before(link_start)
            node.insert_after(link_end)
            if "#" in reference:
                if reference[0] == "#" and text.is_permalink_sign(node):
                    found.unseen.append(node)
                if plain := _PLAIN_FRAGMENT(reference):  # links to the parts of one page are then resolved once
                    reference = plain[1] or "#"
            if (same := links.get(reference)) is None:
                links[reference] = [node]
                if "rel" in attributes:
                    found.related.add(reference)
            elif len(same) < 3:
                same.append(node)
            continue
        if attributes and not is_ordinary(attributes):
            _look_closer(found, node, attributes, kind)
        if kind is block:
            node.insert_before(block_start % len(blocks))
            node.insert_after(block_end)
            blocks.append((node, tag, attributes))
            add_class(attributes.get("class"))
        elif kind is span:
            if attributes and (look := looks[attributes.get("class")]):
                found.named.append((node, look))
            if (before := node.prev) is not None and before.tag_id == tag:
                node.insert_before(gap)
        elif kind is inline_code:
            names = attributes.get("class") or ""
            if not attributes or "style" in attributes or looks[names] or "language-" in names:
                _note_code(found, node, attributes)
        elif kind is not None:
            _note(found, node, attributes, kind)
    return found


def _look_closer(found: Survey, node: LexborNode, attributes: Attributes, kind: _Kind | None) -> bool:
    """True if it is a link that is not to be followed as one."""
    style = attributes.get("style")
    if (style or "hidden" in attributes) and is_hidden(attributes):
        found.hidden.append((node, attributes))
    elif style and "display" in style:
        spacing.apply_style(node, style, is_block=kind is _Kind.BLOCK)
    if style and kind is _Kind.BLOCK and "white-space" in style:
        found.named.append((node, Look.CODE))
    elif style and kind is _Kind.SPAN and "user-select" in style:
        found.named.append((node, Look.GUTTER))
    elif kind is None:
        look = LOOKS[attributes.get("class")]
        if "jax" in attributes or (look is Look.FORMULA and node.tag == "img"):
            found.formulas.append(node)
        elif look is Look.ICON:
            found.named.append((node, look))
    is_picture = kind is None and ("href" in attributes or "xlink:href" in attributes)
    if not LINKING.isdisjoint(attributes) or (style and "(" in style) or is_picture:
        found.linking.append((node, attributes))
    if "itemscope" in attributes and "itemprop" not in attributes:
        found.items.append((node, attributes))
    for name in attributes:
        if name in _ordinary:
            continue
        if name[:2] == "on":
            if handler := attributes[name]:
                found.handlers.append(handler)
        elif name not in _NOTABLE and len(_ordinary) < _MOST_ORDINARY and len(name) < 50:
            _ordinary.add(name)
            _ordinary_in_links.add(name)
    if kind is _Kind.LINK and (method := method_of(attributes)) and (reference := attributes.get("href")):
        found.writes.append((reference, method))
        return True
    return False


def _note_code(found: Survey, node: LexborNode, attributes: Attributes) -> None:
    first = node.first_child
    second = first.next if first is not None else None
    has_break = second is not None and second.tag == "br"
    if (attributes or has_break) and code.is_code_block(node, attributes):
        node.insert_before(text.BLOCK_START % len(found.blocks))
        node.insert_after(text.BLOCK_END)
        found.blocks.append((node, code.PRE, attributes))


def _note(found: Survey, node: LexborNode, attributes: Attributes, kind: _Kind) -> None:
    if kind is _Kind.LINE_START:
        node.insert_before(text.LINE_BREAK)
    elif kind is _Kind.ITALIC:
        if LOOKS[attributes.get("class")] is Look.ICON:
            found.named.append((node, Look.ICON))
    elif kind is _Kind.FORMULA:
        found.formulas.append(node)
    elif kind is _Kind.BOX:
        if code.is_code_button(node, attributes):
            found.unseen.append(node)
            return
        icons.label_task(node, attributes)
        node.insert_before(f" {text.LINK_START}")
        node.insert_after(f"{text.LINK_END} ")
    elif kind is _Kind.RAISED:
        spacing.set_raised_apart(node)
    elif kind is _Kind.PICTURE:
        if node.text().strip():  # most are icons
            found.unseen += node.css("metadata")
            if "aria-label" not in attributes and (title := node.css_first("title")) is not None:
                node.attrs["aria-label"] = title.text()  # for an icon that is alone in a cell
            for label in node.css("text"):
                spacing.set_apart(label)
    else:
        found.noted.append((node, attributes))
        if kind is _Kind.UNSEEN:
            found.unseen.append(node)
        if (attributes.get("type") or "").startswith("math/") and node.tag == "script":
            found.formulas.append(node)
        if "shadowrootmode" in attributes and node.tag == "template":
            # The browser shows this in its parent. Once it stands after the template, the walk comes to it next.
            for content in node.template_fragments()[:1]:
                for child in reversed(list(content.iter(include_text=True))):
                    node.insert_after(child, move=True)
