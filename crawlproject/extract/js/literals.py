"""The URLs that a page's scripts name, read from their syntax trees."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from cachetools import LRUCache
from xxhash import xxh3_128_intdigest

from crawlproject import limits
from crawlproject.extract.js.folding import BESIDE_SCRIPT, PAGE_HOST
from crawlproject.extract.js.mentions import Mention, find_mentions
from crawlproject.extract.js.merging import merged
from crawlproject.extract.js.shapes import is_script
from crawlproject.model import Link, Role, Script, Via
from crawlproject.policy.urls import authority_of, normalize

_SCRIPT_BYTES = 10 * limits.MIB
_CACHE_BYTES = 4 * limits.MIB
_ENTRY_BYTES = 200


class LiteralFinder:
    def __init__(self) -> None:
        self._cache: LRUCache[int, list[Mention]] = LRUCache(_CACHE_BYTES, _weight)  # by the source's hash

    def find(self, scripts: Sequence[Script], piece_bytes: int = _SCRIPT_BYTES) -> list[Link]:
        """A script over `piece_bytes` is read in pieces, since a syntax tree takes some fifty times its room."""
        found = (
            _link(mention, script)
            for script in scripts
            for piece in _pieces(script.source[:_SCRIPT_BYTES].encode(errors="replace")[:_SCRIPT_BYTES], piece_bytes)
            for mention in self._mentions(piece)
        )
        return merged((), filter(None, found))

    def _mentions(self, source: bytes) -> list[Mention]:
        if (mentions := self._cache.get(key := xxh3_128_intdigest(source))) is None:
            mentions = find_mentions(source)
            with suppress(ValueError):  # it is too large to keep
                self._cache[key] = mentions
        return mentions


def _pieces(source: bytes, most: int) -> Iterator[bytes]:
    """They end where a statement seems to, since a cut inside a string would turn the rest inside out."""
    start = 0
    while len(source) - start > most:
        cuts = (source.rfind(mark, start + most // 2, start + most) for mark in (b";\n", b"};", b";", b"\n", b","))
        end = next((cut + 1 for cut in cuts if cut >= 0), start + most)
        yield source[start:end]
        start = end
    yield source[start:]


def _weight(mentions: list[Mention]) -> int:
    return _ENTRY_BYTES + sum(_ENTRY_BYTES + len(mention.reference) for mention in mentions)


def _link(mention: Mention, script: Script) -> Link | None:
    reference = mention.reference.removeprefix(BESIDE_SCRIPT)
    against = script.base if reference == mention.reference else script.url
    if PAGE_HOST in reference:
        reference = reference.replace(PAGE_HOST, authority_of(script.base))
    url = normalize(reference, against)
    if url is None or url == script.url:
        return None
    base = None
    if mention.role is Role.SCRIPT or (mention.role is Role.GUESS and is_script(url)):
        base = url if mention.worker else script.base
    return Link(url, via=Via.JS, role=mention.role, method=mention.method, base=base)
