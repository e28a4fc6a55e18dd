"""What `<link>` and `<meta>` share with the `Link`, `Refresh` and `X-Robots-Tag` headers."""

from __future__ import annotations

import re
from collections.abc import Mapping

from crawlproject import limits
from crawlproject.extract.data import guess_role
from crawlproject.extract.links import Links
from crawlproject.model import LinkMark, Page, Role, Via
from crawlproject.policy.media import is_asset, media_type
from crawlproject.policy.urls import resolve
from crawlproject.policy.usage import STATEMENTS, read_statement

_ASSET_RELATIONS = frozenset({
    "stylesheet", "icon", "apple-touch-icon", "apple-touch-icon-precomposed", "apple-touch-startup-image", "mask-icon",
    "fluid-icon", "image_src", "manifest", "compression-dictionary",
})  # fmt: skip
# Hosts to connect to, endpoints of publishing protocols, identifiers, and second names for the page itself.
_NOT_FOLLOWED = frozenset({
    "dns-prefetch", "preconnect", "pingback", "webmention", "hub", "edituri", "wlwmanifest", "micropub", "microsub",
    "authorization_endpoint", "token_endpoint", "edit", "edit-media", "profile", "shortlink", "shorturl", "expect",
})  # fmt: skip
_FEEDS = frozenset({"application/rss+xml", "application/atom+xml", "application/rdf+xml", "application/feed+json"})
_NO_COPIES = ("application/feed+json", "application/manifest+json")
_SOURCES = ("application/x-wiki", "text/x-wiki", "text/markdown", "text/x-markdown")
_SCRIPT_NAME = re.compile(r"\.m?js(?:[?#]|$)").search
_REFRESH = re.compile(r"\s*+[\d.]++(?:\s*+[;,]|\s)\s*+(?:url\s*+=\s*+)?(.*)", re.I | re.S).match
_LINK_VALUE = re.compile(r'<([^<>]*+)>((?:[^,"<]++|"(?:[^"\\]++|\\.)*+"?)*+)', re.S)
_PARAMETER = re.compile(r';\s*+([\w*-]++)\s*+=\s*+(?:"([^"]*+)"?|([^;]*+))')
_TAKES_A_VALUE = frozenset({"unavailable_after", "max-snippet", "max-image-preview", "max-video-preview"})
_ADDRESSEE = re.compile(r"\s*+([\w.-]++)\s*+:(.*)", re.S).match


def add_related(page: Page, links: Links, reference: str, about: Mapping[str, str | None]) -> None:
    """`about` holds the attributes of a `<link>`, or the parameters of a `Link` header."""
    relations = set((about.get("rel") or "").lower().split())
    media = media_type(about.get("type"))
    if "canonical" in relations and page.canonical is None:
        page.canonical = links.resolve(reference)
    if "license" in relations:
        note_license(page, links, reference)
    if (role := _role(relations, (about.get("as") or "").lower(), media, reference)) is not None:
        is_copy = relations == {"alternate"} and not about.get("hreflang") and _is_data(media)
        links.add(
            reference, role, via=Via.FEED if media in _FEEDS else Via.LINK, mark=LinkMark.ALTERNATE if is_copy else None
        )


def note_statement(page: Page, name: str, value: str) -> None:
    """Take in a header or a meta tag, if it is about usage. `name` is in lower case."""
    if name in STATEMENTS:
        page.usage = read_statement(page.usage, name, value)


def note_license(page: Page, links: Links, reference: str) -> None:
    """The first holds, so a page's head comes before the credits of its pictures."""
    if page.license is None and len(reference) <= limits.URL_LENGTH:
        page.license = resolve(reference, links.base)


def _is_data(media: str) -> bool:
    """An API's copy of the page, or its source. A feed may list other pages."""
    return media not in _NO_COPIES and (media.endswith("json") or media in _SOURCES)


def _role(relations: set[str], loaded_as: str, media: str, reference: str) -> Role | None:
    if "modulepreload" in relations:
        return Role.SCRIPT
    if relations & _ASSET_RELATIONS:  # a hint to load it early does not change what it is
        return Role.ASSET
    if "preload" in relations or "prefetch" in relations:
        if loaded_as in ("script", "worker") or (not loaded_as and _SCRIPT_NAME(reference)):
            return Role.SCRIPT
        is_file = is_asset(media) or guess_role(reference) is Role.ASSET
        if loaded_as in ("fetch", "document") or not (loaded_as or "preload" in relations or is_file):
            return Role.PAGE
        return Role.ASSET
    if "opensearch" in media:
        return Role.ASSET
    # A relation with a dot in it is a URL or `schema.DC` and the like, which point at vocabularies and APIs.
    if "oembed" in media or all(name in _NOT_FOLLOWED or "." in name for name in relations):
        return None
    return Role.PAGE


def add_link_header(page: Page, links: Links, value: str) -> None:
    """RFC 8288 §3."""
    for reference, parameters in _LINK_VALUE.findall(value):
        found = reversed(_PARAMETER.findall(parameters))  # of repeated parameters the first counts
        add_related(page, links, reference, {name.lower(): quoted or bare.strip() for name, quoted, bare in found})


def refresh_target(content: str) -> str | None:
    """https://html.spec.whatwg.org/#shared-declarative-refresh-steps"""
    found = _REFRESH(content)
    if found is None:
        return None
    target: str = found[1]
    return target[1:].partition(target[0])[0] if target.startswith(("'", '"')) else target


def obey(page: Page, directives: str) -> None:
    """The strictest of a page's directives holds."""
    for directive in directives.lower().replace(";", ",").split(","):
        if ":" not in directive:  # `max-image-preview: none` forbids nothing
            words = directive.split()
            page.noindex |= "noindex" in words or "none" in words
            page.nofollow |= "nofollow" in words or "none" in words
            if "noai" in words:
                page.usage["ai_train"] = False


def obey_header(page: Page, value: str, agent: str) -> None:
    """In `X-Robots-Tag: otherbot: noindex, nofollow`, a name holds until the next name or the end of the line."""
    ours = True
    for directive in value.lower().split(","):
        if (named := _ADDRESSEE(directive)) and named[1] not in _TAKES_A_VALUE:
            ours, directive = named[1] in (agent, "robots"), named[2]
        if ours:
            obey(page, directive)
