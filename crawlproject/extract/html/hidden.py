"""Which hidden elements a reader still gets to see, by a click or once a script has run."""

from __future__ import annotations

import re
from functools import cached_property

from selectolax.lexbor import LexborNode

from crawlproject.extract.html.elements import Attributes
from crawlproject.extract.html.text import element_after, element_before, one_line

_HIDING = re.compile(r"(?:^|;)\s*+(?:display\s*+:\s*+none|visibility\s*+:\s*+hidden)", re.I).search
_FOLDED = re.compile(
    r"accordion|collaps|faq|answer|spoiler|toggle|expand|read-?more|(?<![a-z])(?:tab(?!le)|panel|fold)"
).search
_POPUP = re.compile(
    r"modal|dialog|pop-?(?:up|over)|menu|(?<![a-z])nav|drop-?down|tooltip|listbox|cookie|consent|^ot-|drawer|search"
    r"|cart|error|alert|success"
).search
_CONTROLS = "[aria-controls], [data-target], [data-bs-target], a[href^='#'], [onclick]"
_NAMES = re.compile(r"[\w:.-]+").findall
_STREAMED = re.compile(r"(.*)S:([0-9a-f]+)").fullmatch
_LETTERS = re.compile(r"\w+").findall
_SPOKEN_LENGTH = 200
_ANCESTORS_ASKED = 2
_LOADING_SCREEN = 200  # characters


def is_hidden(attributes: Attributes) -> bool:
    if "hidden" in attributes:
        return attributes["hidden"] != "until-found"
    return (style := attributes.get("style")) is not None and _HIDING(style) is not None


def place_streamed(root: LexborNode) -> None:
    """React sends late content in a hidden element `S:n`, for a script to move to the template `B:n` or `P:n`."""
    places = {node.id: node for node in root.css("template[id]")}
    for segment in root.css("[id*='S:']"):
        if not (name := _STREAMED(segment.id or "")):
            continue
        place = places.pop(f"{name[1]}B:{name[2]}", None) or places.pop(f"{name[1]}P:{name[2]}", None)
        if place is not None and not _is_inside(place, segment):
            _drop_fallback(place)
            for child in list(segment.iter(include_text=True)):
                place.insert_before(child, move=True)
        elif "hidden" in segment.attributes:
            del segment.attrs["hidden"]


def _is_inside(node: LexborNode | None, outer: LexborNode) -> bool:
    while node is not None and node.mem_id != outer.mem_id:
        node = node.parent
    return node is not None


def _drop_fallback(place: LexborNode) -> None:
    """What is shown meanwhile stands between the comments `$?` and `/$`. It is hidden, so that its links are kept."""
    if (node := place.prev) is None or node.comment_content != "$?":
        return
    fallback, depth = [], 1
    while depth and (node := node.next) is not None:
        comment = node.comment_content or ""
        depth += comment.startswith("$") - (comment == "/$")
        fallback.append(node)
    for node in fallback if not depth else ():
        if node.is_element_node:
            node.attrs["hidden"] = ""
        elif node.is_text_node:
            node.decompose(recursive=False)


def never_shown(body: LexborNode, hidden: list[tuple[LexborNode, Attributes]]) -> list[LexborNode]:
    """Those of the hidden elements that are neither folded content nor a wrapper of the whole page."""
    folds, unseen = _Folds(body), []
    largest, most = None, 0
    for node, attributes in hidden:
        if node.tag in ("html", "body"):
            continue
        if not (marked := node.text()).strip() or (_POPUP(_names(attributes)) and attributes.get("role") != "tabpanel"):
            unseen.append(node)
        elif not folds.is_folded(node, attributes):
            unseen.append(node)
            if len(marked) > most and (length := len(one_line(marked))) > most:
                largest, most = node, length
    if largest is not None and _wraps_the_page(body, largest, most):
        return [node for node in unseen if node is not largest]
    return unseen


def drop_spoken_copy(spoken: LexborNode) -> None:
    """Shops write a price twice: whole for screen readers, and beside that in pieces for the eye."""
    for shown in (element_after(spoken), element_before(spoken)):
        if shown is not None and shown.attrs.get("aria-hidden") == "true":
            seen = "".join(_LETTERS(one_line(shown.text(), _SPOKEN_LENGTH)))
            if seen and seen == "".join(_LETTERS(one_line(spoken.text(), _SPOKEN_LENGTH + 1))):
                shown.decompose(recursive=False)
                return


def _names(attributes: Attributes) -> str:
    return f"{attributes.get('id') or ''} {attributes.get('class') or ''} {attributes.get('role') or ''}"[:200].lower()


def _wraps_the_page(body: LexborNode, node: LexborNode, length: int) -> bool:
    has_title = node.css_first("main, h1") is not None
    if length < _LOADING_SCREEN and not has_title:
        return False
    rest = len(one_line(body.text())) - length
    return rest < min(length, _LOADING_SCREEN) or (has_title and rest < length // 2)


class _Folds:
    def __init__(self, body: LexborNode) -> None:
        self._body = body

    def is_folded(self, node: LexborNode, attributes: Attributes) -> bool:
        if attributes.get("role") in ("tabpanel", "region") or "aria-labelledby" in attributes:
            return True
        if "x-show" in attributes or _FOLDED(_names(attributes)) or _follows_a_control(node):
            return True
        outer = node.parent
        for _ in range(_ANCESTORS_ASKED):
            if outer is not None and outer.tag != "body":
                if _FOLDED(names := _names(outer.attributes)) and not _POPUP(names):
                    return True
                outer = outer.parent
        return bool(attributes.get("id")) and attributes["id"] in self._controlled

    @cached_property
    def _controlled(self) -> set[str]:
        """The ids that something on the page may show."""
        named = ("aria-controls", "data-target", "data-bs-target", "href", "onclick")
        controls = (node.attributes for node in self._body.css(_CONTROLS))
        names = _NAMES(" ".join(about.get(name) or "" for about in controls for name in named))
        return {*names, *(name.partition(".")[0] for name in names)}


def _follows_a_control(node: LexborNode) -> bool:
    before = node.prev
    while before is not None and not before.is_element_node:
        before = before.prev
    if before is None:
        return False
    about = before.attributes
    return before.tag == "dt" or "onclick" in about or ("aria-expanded" in about and "aria-haspopup" not in about)
