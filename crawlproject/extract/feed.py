"""The links of RSS, Atom and RDF feeds, and of XML of no known kind."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from crawlproject import limits
from crawlproject.extract.data import guess_role, is_url
from crawlproject.extract.links import Links
from crawlproject.extract.xml import Tag, read_time
from crawlproject.model import Role, Via
from crawlproject.policy.media import is_asset, media_type
from crawlproject.policy.urls import resolve

FEED_ROOTS = ("rss", "feed", "rdf", "channel")
_ENTRIES = ("item", "entry")
_NOT_FOLLOWED = ("self", "hub", "edit", "edit-media", "search", "service.post", "service.edit")


def add_feed_links(links: Links, tags: Iterable[Tag]) -> None:
    """An entry's title is the anchor of its links, and its `updated` counts as a sitemap's `lastmod` does."""
    entry = _Entry(links)
    in_source = False  # RFC 4287 §4.2.11: it describes the feed that the entry was copied from
    for tag, attributes in _under_bases(links, tags):
        if tag.name in _ENTRIES:
            entry.finish()
            entry, in_source = _Entry(links, inside=not tag.closes), False
        if tag.name == "source" and attributes.keys().isdisjoint(("src", "srcset", "url")):  # not HTML's or RSS's
            in_source = not (tag.closes or _is_empty(tag))
        elif tag.closes and not in_source:
            entry.read_text(tag)
        elif attributes and not in_source:
            entry.read_attributes(tag, attributes)
    entry.finish()


def _under_bases(links: Links, tags: Iterable[Tag]) -> Iterator[tuple[Tag, dict[str, str]]]:
    """Each tag with its attributes, while `links` has the `xml:base` that holds there."""
    scopes: list[_Scope] = []
    for tag in tags:
        attributes = tag.attributes() if tag.rest and not tag.closes else {}
        if tag.name in _ENTRIES and not tag.closes and scopes and scopes[-1].name == tag.name:
            links.rebase(scopes.pop().outer_base)  # the last entry had no end tag
        base = resolve(attributes["base"], links.base) if "base" in attributes else None
        if base and len(base) <= limits.URL_LENGTH:
            scopes.append(_Scope(tag.name, links.base))
            links.rebase(base)
        yield tag, attributes
        if scopes and scopes[-1].name == tag.name:
            scopes[-1].open += -1 if tag.closes else 0 if _is_empty(tag) else 1
            if scopes[-1].open <= 0:
                links.rebase(scopes.pop().outer_base)


@dataclass(slots=True)
class _Scope:
    """An element that has an `xml:base`."""

    name: str
    outer_base: str
    open: int = 0  # elements of its name, itself included


def _is_empty(tag: Tag) -> bool:
    return tag.rest.rstrip().endswith("/")


class _Entry:
    """An entry, or a stretch of the feed between entries."""

    def __init__(self, links: Links, inside: bool = False) -> None:
        self.inside = inside
        self._links = links
        self._pages: list[tuple[str, str]] = []  # each reference with its base
        self._identifier = self._title = ""
        self._updated: float | None = None

    def read_text(self, tag: Tag) -> None:
        if tag.name in ("link", "origlink") and tag.text:
            self._pages.append((tag.text, self._links.base))
        elif tag.name in ("guid", "id") and tag.text.startswith(("http://", "https://")):
            self._identifier = tag.text
        elif tag.name == "title" and not self._title:
            self._title = " ".join(tag.text.split())[: limits.ANCHOR_LENGTH]
        elif tag.name in ("updated", "modified") and self.inside:
            self._updated = read_time(tag.text)
        elif tag.name in ("icon", "logo", "url"):
            self._links.add(tag.text, Role.ASSET)

    def read_attributes(self, tag: Tag, attributes: dict[str, str]) -> None:
        reference = attributes.get("href") or attributes.get("url") or attributes.get("src")
        relation, media = attributes.get("rel", "alternate"), media_type(attributes.get("type"))
        if tag.name == "item" and attributes.get("about", "").startswith(("http://", "https://")):
            self._identifier = attributes["about"]
        if not reference or relation in _NOT_FOLLOWED:
            return
        if tag.name in ("link", "a") and relation == "alternate":
            self._pages.append((reference, self._links.base))
        elif is_asset(media) or tag.name in ("img", "image", "thumbnail") or guess_role(reference) is Role.ASSET:
            self._links.add(reference, Role.ASSET)
        elif tag.name in ("link", "a", "enclosure", "content"):
            self._links.add(reference, via=Via.FEED)

    def finish(self) -> None:
        # An identifier need not lead anywhere, so it serves only an entry that has no link.
        present_base = self._links.base
        for reference, base in self._pages or ([(self._identifier, present_base)] if self.inside else []):
            self._links.rebase(base)
            self._links.add(reference, anchor=self._title, via=Via.FEED, lastmod=self._updated)
        self._links.rebase(present_base)


def add_xml_links(links: Links, tags: Iterable[Tag]) -> None:
    """As in JSON, whatever is spelt like a URL is a guess."""
    for tag, attributes in _under_bases(links, tags):
        if (href := attributes.get("href")) and not href.startswith("#"):
            links.add(href, Role.PAGE if tag.name == "a" else guess_role(href))
        for value in (tag.text, attributes.get("src"), attributes.get("url"), attributes.get("xmlurl")):
            if value and is_url(value):
                links.add(value, guess_role(value))
