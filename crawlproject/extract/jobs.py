"""What the parsing processes are asked to do. Links come back packed, which is quicker than pickling each one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from crawlproject import limits
from crawlproject.batching import batches
from crawlproject.extract.parser import ParseMode, Parser
from crawlproject.extract.sitemap import read_sitemap
from crawlproject.model import Capture, Link, Page, Script, UrlRow

if TYPE_CHECKING:
    from crawlproject.extract.js.literals import LiteralFinder


class PackedSitemap(NamedTuple):
    parts: list[bytes]  # to be unpacked one at a time
    sitemaps: list[str]
    excess: str | None


pack: Callable[[list[Link]], bytes] = msgspec.msgpack.Encoder().encode
unpack: Callable[[bytes], list[Link]] = msgspec.msgpack.Decoder(list[Link]).decode


def run_each(works: Iterable[Callable[[], Any]]) -> list[Any]:
    return [work() for work in works]


def page_job(parser: Parser, row: UrlRow, capture: Capture, dom: str | None) -> Callable[[], tuple[Page, bytes]]:
    """It gives the page without its links and its DOM, and the links. Of the row it takes only what a parser reads."""
    brief = {"key": row.key, "url": row.url, "role": row.role, "base": row.base, "referrer": row.referrer}
    return partial(_parse_page, parser, brief, capture, dom)


def _parse_page(parser: Parser, row: dict[str, Any], capture: Capture, dom: str | None) -> tuple[Page, bytes]:
    page = parser.parse(UrlRow(**row), capture, dom)
    links, page.links, page.dom = page.links, [], None
    return page, pack(links)


def parse_sitemap(body: bytes, url: str, part_links: int) -> PackedSitemap:
    sitemap = read_sitemap(body, url, limits.SITEMAP_BYTES)
    return PackedSitemap(list(map(pack, batches(sitemap.links, part_links))), sitemap.sitemaps, sitemap.excess)


def find_literals(scripts: Sequence[Script], piece_bytes: int) -> bytes:
    return pack(_finder().find(scripts, piece_bytes))


@cache
def _finder() -> LiteralFinder:
    from crawlproject.extract.js.literals import LiteralFinder

    return LiteralFinder()


def parse_in_pool(parser: Parser, row: UrlRow, capture: Capture, dom: str | None = None) -> Page:
    """Parse a stored response within the limits of a parsing process. It blocks, so the event loop does not call it."""
    from crawlproject.extract.pool.pool import Tier, allowance, run_in_pool

    mode = parser.mode(capture, dom)
    if mode is ParseMode.OWN:
        return parser.parse(row, capture, dom)
    seconds = allowance(parser.seconds, len(dom or capture.body))
    tier = Tier.SLOW if mode is ParseMode.SLOW else Tier.QUICK
    page, links = run_in_pool(page_job(parser.portable(), row, capture, dom), seconds, tier)
    page.links, page.dom = unpack(links), dom
    return page
