"""Icons are no text, unless one is all that a table's cell says."""

from __future__ import annotations

import re

from selectolax.lexbor import LexborNode

from crawlproject.extract.html import text
from crawlproject.extract.html.elements import Attributes

_LIGATURE = re.compile(r"[a-z0-9_]{1,50}|[\ue000-\uf8ff]").fullmatch
_ICONS = "svg, i, img, input[type=checkbox], mat-icon, span[class], span[aria-label], div[class]"
_NAMING = ("class", "data-icon", "name", "href", "xlink:href", "src")
_YES = re.compile(r"(?<![a-z])(?:check(?:mark)?|tick|yes|done|ok)(?![a-z])").search
_NO = re.compile(r"(?<![a-z])(?:times|xmark|cross|close|cancel|clear|no|(?:icon|bi|lucide|fa)-x)(?![a-z])").search
_DASH = re.compile(r"(?<![a-z])(?:minus|dash)(?![a-z])").search
_SAYS_SOMETHING = re.compile(r"[^\s\0\d\ue000-\uf8ff]|(?<![\0\d])\d").search
_LABEL_LENGTH = 60


def drop_ligature(icon: LexborNode) -> None:
    """A font draws `local_shipping` as a lorry. The name stays as an attribute, for `label_cells`."""
    if _LIGATURE(name := icon.text().strip()):
        icon.attrs["data-icon"] = name
        for child in list(icon.iter(include_text=True)):
            child.decompose(recursive=False)


def label_task(box: LexborNode, attributes: Attributes) -> None:
    """A list of tasks shows which are done by boxes that cannot be pressed."""
    if attributes.get("type") == "checkbox" and "disabled" in attributes and box.parent and box.parent.tag == "li":
        box.insert_after("☒ " if "checked" in attributes else "☐ ")


def label_cells(cells: list[LexborNode]) -> None:
    """Gives a cell without text the label of its icon, or else a tick or a cross if the icon is named as one."""
    for cell in cells:
        if _SAYS_SOMETHING(cell.text()) or cell.first_child is None:
            continue
        icons = cell.css(_ICONS)[:4]
        if not icons or cell.css_first("a, button") is not None:
            continue
        if label := _label([*icons, cell]) or _sign(icons):
            cell.insert_child(label)
            for image in cell.css("img"):
                image.decompose(recursive=False)


def _label(nodes: list[LexborNode]) -> str:
    """A picture with an `alt` is left to the Markdown, unless it is a tick or a cross."""
    for node in nodes:
        about = node.attributes
        if node.tag == "img":
            label = about.get("alt") if _sign([node]) else None
        else:
            label = about.get("aria-label") or about.get("title")
        if label:
            return text.one_line(label, _LABEL_LENGTH)
    return ""


def _sign(icons: list[LexborNode]) -> str:
    for icon in reversed(icons):
        about = icon.attributes
        if icon.tag == "input":
            return "✓" if "checked" in about else "✗"
        parts = [about, *(use.attributes for use in icon.css("use")[:1])]
        names = " ".join((part.get(name) or "").rpartition("/")[2] for part in parts for name in _NAMING).lower()
        if icon.tag == "img":  # a photograph may be named `cross-country.jpg`
            names = " ".join(name for name in [*names.split(), (about.get("alt") or "").lower()] if _is_short(name))
        if _YES(names):
            return "✓"
        if _NO(re.sub(r"\bno-\w+", "", names)):  # as in `no-wrap`
            return "✗"
        if _DASH(names):
            return "–"
    return ""


def _is_short(name: str) -> bool:
    words = re.findall("[a-z]+", name.partition(".")[0])
    return len([word for word in words if word not in ("icon", "green", "red", "grey", "gray", "mark")]) == 1
