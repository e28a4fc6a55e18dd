"""Gathers the URLs that one response names."""

from __future__ import annotations

import codecs
import re
from functools import lru_cache, partial
from urllib.parse import quote_from_bytes

from crawlproject import limits
from crawlproject.extract.errors import UnreadableError
from crawlproject.model import Link, Role, Via
from crawlproject.policy.urls import normalize

_CACHED_LENGTH = 400  # of a reference and its base together
_HOLE = re.compile(r"\{\{|\$\{|<%|\{%|<\?").search  # left by a template that was never filled in
_NEEDS_NO_BASE = ("http://", "https://")
_LOADED = frozenset({Role.SCRIPT, Role.ASSET})
_AS_ASSET, _SCRIPT = Via.ASSET, Role.SCRIPT  # looking up an enum's member costs as much as a call
_STARTS_A_HOST = frozenset("/\\\t\r\n")  # after a slash; or may, since tabs and line ends are dropped
_PRINTABLE = bytes(range(0x20, 0x7F))

# A site's menus repeat on each of its pages.
_normalize = lru_cache(maxsize=16384)(normalize)
_link = partial(tuple.__new__, Link)  # from all its fields, in half the time of `Link(...)`


class Links:
    """Each URL once, in the highest role in which it is named."""

    def __init__(self, url: str) -> None:
        self.found: dict[str, Link] = {}
        self._url = url
        self._room = limits.LINK_BYTES_PER_PAGE
        self.rebase(url)

    def rebase(self, base: str, encoding: str = "utf-8") -> None:
        """Set the HTTP(S) URL that references resolve against, and the encoding of the page that holds them."""
        self.base = base
        self._encoding = None if encoding.startswith(("utf-", "replacement")) else encoding
        path = base.partition("#")[0].partition("?")[0]
        self._origin = path[: path.index("/", 8)]
        self._folder = path[: path.rindex("/") + 1]
        self._cached_length = _CACHED_LENGTH - len(self._folder)

    def resolve(self, reference: str) -> str | None:
        if self._encoding and not reference.isascii():
            reference = _encode_query(reference, self._encoding)
        if len(reference) > self._cached_length:
            return normalize(reference, self.base)
        # Plain references are joined to the base as text. That saves parsing it, and other pages can share the result.
        first = reference[:1]
        if first == "/":
            if reference[1:2] not in _STARTS_A_HOST:
                return _normalize(self._origin + reference)
        elif reference.startswith(_NEEDS_NO_BASE):
            return _normalize(reference)
        elif first > " " and first not in "?#\\" and ":" not in reference:
            return _normalize(self._folder + reference)
        return normalize(reference, self.base)

    def add(
        self,
        reference: str | None,
        role: Role = Role.PAGE,
        anchor: str = "",
        via: Via = Via.LINK,
        method: str | None = None,
        lastmod: float | None = None,
        mark: str | None = None,
    ) -> None:
        if not reference or (url := self.resolve(reference)) is None:
            return
        if ("{" in reference or "<" in reference) and _HOLE(reference):
            role = Role.TEMPLATE
        if role in _LOADED:
            base = self.base if role is _SCRIPT else None
            self.put(_link((url, anchor, _AS_ASSET, role, None, base, None, None, None, "", 0, None)))
        else:
            self.put(_link((url, anchor, via, role, method, None, None, lastmod, None, "", 0, mark)))

    def put(self, link: Link) -> None:
        known = self.found.get(link.url)
        if known is None:
            if link.url != self._url:
                self.found[link.url] = link
                self._room -= len(link.url)
                if len(self.found) > limits.LINKS_PER_PAGE:
                    raise UnreadableError("too_many_links", f"it names more than {limits.LINKS_PER_PAGE} URLs")
                if self._room < 0:
                    most = limits.LINK_BYTES_PER_PAGE // limits.MIB
                    raise UnreadableError("too_many_links", f"the URLs that it names take more than {most} MiB")
        elif link.role > known.role:
            self.found[link.url] = link
        elif link.anchor and not known.anchor:
            self.found[link.url] = known._replace(anchor=link.anchor)


def _encode_query(reference: str, encoding: str) -> str:
    """https://url.spec.whatwg.org/#query-state: the query is in the page's encoding, and the rest in UTF-8."""
    rest, sign, fragment = reference.partition("#")
    path, mark, query = rest.partition("?")
    encoded = quote_from_bytes(query.encode(encoding, "crawlproject.query"), _PRINTABLE + b"\t\r\n")
    return f"{path}{mark}{encoded}{sign}{fragment}"


def _as_character_references(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(f"%26%23{ord(lacking)}%3B" for lacking in error.object[error.start : error.end]), error.end


codecs.register_error("crawlproject.query", _as_character_references)
