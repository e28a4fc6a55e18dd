"""The URLs and scripts in the attributes of HTML elements, other than the `href` of a link."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from selectolax.lexbor import LexborNode

from crawlproject.extract.css import add_style_links
from crawlproject.extract.data import guess_role, is_url
from crawlproject.extract.links import Links
from crawlproject.model import Role
from crawlproject.policy.media import is_asset, media_type

Attributes = Mapping[str, str | None]

_FRAMES = ("iframe", "frame", "embed", "object", "turbo-frame", "include-fragment", "amp-iframe")
_MEDIA = ("img", "source", "video", "audio", "track", "input", "bgsound", "amp-img", "amp-video", "amp-audio")
_SOURCES = ("src", "data-src", "data-lazy-src", "data-original", "data")
_SOURCE_SETS = ("srcset", "data-srcset", "data-lazy-srcset", "imagesrcset")
_HTMX = {f"{prefix}hx-{verb}": verb for prefix in ("", "data-") for verb in ("get", "post", "put", "patch", "delete")}
_GUESSES = ("data-href", "data-url", "data-link")
_CANDIDATE = re.compile(r"[\s,]*+(\S*+)")
_DESCRIPTORS = re.compile(r"(?:[^,(]++|\([^)]*+\)?)*+")
_FORM_DEPTH = 50  # how far above a button to look for its form

#: An element with none of these, and no event handler, is of no interest here.
LINKING = frozenset({
    *_SOURCES, *_SOURCE_SETS, *_HTMX, *_GUESSES, "poster", "background", "cite", "longdesc", "action", "formaction",
    "value",
})  # fmt: skip


def add_element_links(links: Links, node: LexborNode, attributes: Attributes) -> None:
    tag = node.tag
    for name, value in attributes.items():
        if not value:
            continue
        if name in _SOURCES:
            if tag in _FRAMES:
                links.add(value, _embedded_role(value, attributes))
            elif tag in _MEDIA and name != "data":
                links.add(value, Role.ASSET)
        elif name in _SOURCE_SETS:
            for candidate in candidates(value):
                links.add(candidate, Role.ASSET)
        elif name in ("poster", "background"):
            links.add(value, Role.ASSET)
        elif name == "style":
            add_style_links(links, value)
        elif name in ("href", "xlink:href") and tag in ("image", "use", "feImage"):
            links.add(value, Role.ASSET)
        elif name in ("cite", "longdesc") and " " not in value.strip():  # often misused for a description
            links.add(value)
        elif name in _HTMX:
            add_request(links, value, _HTMX[name], Role.PAGE)
        elif (name == "action" and tag == "form") or name == "formaction":
            _add_form(links, value, node, attributes)
        elif (name in _GUESSES or (name == "value" and tag == "option")) and is_url(value):
            add_request(links, value, method_of(attributes), guess_role(value))


def method_of(attributes: Attributes) -> str | None:
    """Rails and Turbo turn a link into a request of another method."""
    return attributes.get("data-turbo-method") or attributes.get("data-method")


def add_request(links: Links, reference: str, method: str | None, role: Role, anchor: str = "") -> None:
    """`role` is the one that it has if it only reads."""
    method = (method or "").strip().upper()
    if method in ("POST", "PUT", "PATCH", "DELETE"):
        links.add(reference, Role.WRITE, anchor, method=method)
    else:
        links.add(reference, role, anchor)


def _embedded_role(reference: str, attributes: Attributes) -> Role:
    shown = is_asset(media_type(attributes.get("type"))) or guess_role(reference) is Role.ASSET
    return Role.ASSET if shown else Role.PAGE


def _add_form(links: Links, action: str, node: LexborNode, attributes: Attributes) -> None:
    """No one is seen to request a GET form's action without its fields, so it is a guess."""
    method = attributes.get("formmethod") or _form_method(node)
    if method.lower() != "dialog":
        add_request(links, action, method, Role.GUESS)


def _form_method(start: LexborNode) -> str:
    node: LexborNode | None = start
    for _ in range(_FORM_DEPTH):
        if node is None:
            break
        if node.tag == "form":
            return node.attributes.get("method") or "get"
        node = node.parent
    return "post"  # the button names its form by id; when in doubt, request nothing


def candidates(srcset: str) -> Iterator[str]:
    """https://html.spec.whatwg.org/#parsing-a-srcset-attribute: a URL may hold commas, but not end in one."""
    position = 0
    while (candidate := _CANDIDATE.match(srcset, position)) and (url := candidate[1]):
        yield url.rstrip(",")
        descriptors = None if url.endswith(",") else _DESCRIPTORS.match(srcset, candidate.end())
        position = (descriptors or candidate).end()
