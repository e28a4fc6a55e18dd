"""Which file an image shows, once a script has loaded it."""

from __future__ import annotations

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlproject.extract.html import text
from crawlproject.extract.html.elements import Attributes, candidates

_FALLBACK = "data-crawlproject-noscript"
_LAZY = ("data-src", "data-lazy-src", "data-original", "data-lazy")
_SETS = ("data-srcset", "data-lazy-srcset", "srcset")
_STAND_IN = re.compile(r"^\s*data:|(?:^|/)(?:[\w-]*placeholder[\w-]*|blank|spacer|lazy|loading|1x1|pixel)\.\w+$").search
_LONGEST_FALLBACK = 10_000


def keep_fallback(noscript: LexborNode) -> None:
    """Leaves the image in a `noscript` with the lazy one beside it, or in its own place. It is read only if needed."""
    markup = noscript.text()
    if "<img" not in markup or len(markup) > _LONGEST_FALLBACK:
        return
    for beside in (text.element_before(noscript), text.element_after(noscript)):
        image = beside.css_first("img") if beside is not None and beside.tag in ("img", "picture") else None
        if image is not None and _FALLBACK not in image.attrs:
            image.attrs[_FALLBACK] = markup
            return
    image = noscript.parser.create_node("img")
    image.attrs[_FALLBACK] = markup
    noscript.insert_before(image)


def picture_of(image: LexborNode) -> tuple[str, str] | None:
    """Its reference and its description. None for decoration and counters."""
    about = image.attributes
    source = _source(about)
    if source is None and (markup := about.get(_FALLBACK)):
        plain = LexborHTMLParser(markup).css_first("img")
        about = {**about, **plain.attributes} if plain is not None else about
        source = None if "none" in (about.get("style") or "") else _source(about)
    if source is None and (parent := image.parent) is not None and parent.tag == "picture":
        source = next(filter(None, (_source(one.attributes) for one in parent.css("source"))), None)
    if source is None or about.get("alt", "?") in ("", None) or about.get("width") in ("0", "1"):
        return None
    return source, text.one_line(about.get("alt") or "")


def _source(about: Attributes) -> str | None:
    for name in (*_LAZY, "src"):
        if (reference := about.get(name)) and not _STAND_IN(reference[:500]):
            return reference
    for name in _SETS:
        if references := [one for one in candidates(about.get(name) or "") if not _STAND_IN(one[:500])]:
            return references[-1]
    return None
