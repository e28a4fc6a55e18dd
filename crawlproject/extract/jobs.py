"""What the parsing processes are asked to do. Links come back packed, which is quicker than pickling each one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgspec

from crawlproject import limits
from crawlproject.batching import batches
from crawlproject.extract.errors import UnreadableError
from crawlproject.extract.html.choice import as_chosen
from crawlproject.extract.html.content import choose, fallback_of, if_substantial
from crawlproject.extract.html.view import View, parse
from crawlproject.extract.parser import PARSE_SECONDS, ParseMode, Parser, markup_of
from crawlproject.extract.sitemap import read_sitemap
from crawlproject.model import Capture, Link, Page, Script, Selectors, UrlRow

if TYPE_CHECKING:
    from concurrent.futures import Future

    from crawlproject.extract.js.literals import LiteralFinder

T = TypeVar("T")

#: Of a script, to be read at once: first, and then if that needed too much memory.
PIECE_BYTES = (5 * limits.MIB, limits.MIB // 2)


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


class MarkdownSource(NamedTuple):
    url: str
    content_type: str
    response: Capture | str  # or a rendered page's DOM
    main_text: str
    selectors: Selectors
    choice: Sequence[int] | None
    edges: tuple[int, int]  # how many lines to leave out at each end
    is_unedited: bool = False  # no code of the user's can have made the main text


def make_markdown(source: MarkdownSource) -> str | None:
    """None if the response does not give the main text, unless an earlier extractor is sure to be the cause."""
    from crawlproject.extract.html.markdown import markdown_of

    url, response = source.url, source.response
    markup = response if isinstance(response, str) else markup_of(url, source.content_type, response)
    view = View(parse(markup), source.selectors)
    content = as_chosen(view, source.choice, source.main_text) if source.choice else None
    if content is None:
        content = choose(view, None if isinstance(response, str) else if_substantial(fallback_of(view)))
    edges = source.edges
    if content.text != source.main_text:
        if not source.is_unedited:
            return None
        stored, found = source.main_text.split("\n"), content.text.split("\n")
        first, last = edges
        edges = first * (stored[:first] == found[:first]), last * (stored[::-1][:last] == found[::-1][:last])
    return markdown_of(content.without_lines(*edges), view.base(url))


def start_in_pool(work: Callable[[], T], size: int, seconds: float = PARSE_SECONDS, is_slow: bool = False) -> Future[T]:
    """`size` is that of the markup or the file that it reads."""
    from crawlproject.extract.pool.pool import MARKUP_BYTES, Tier, allowance, shared_pool, tier_for

    tier = max(tier_for(size, MARKUP_BYTES), Tier.SLOW if is_slow else Tier.QUICK)
    return shared_pool().submit(work, allowance(seconds, size), tier)


def parse_in_pool(parser: Parser, row: UrlRow, capture: Capture, dom: str | None = None) -> Page:
    """Parse a stored response within the limits of a parsing process. It blocks, so the event loop does not call it."""
    mode = parser.mode(capture, dom)
    if mode is ParseMode.OWN:
        return parser.parse(row, capture, dom)
    work = page_job(parser.portable(), row, capture, dom)
    page, links = start_in_pool(work, len(dom or capture.body), parser.seconds, mode is ParseMode.SLOW).result()
    page.links, page.dom = unpack(links), dom
    return page


def literals_in_pool(scripts: Sequence[Script]) -> list[Link]:
    """The links that scripts name, found within the same limits. It blocks too."""
    size = sum(len(script.source) for script in scripts)
    first, then = (partial(find_literals, scripts, piece) for piece in PIECE_BYTES)
    try:
        return unpack(start_in_pool(first, size).result())
    except UnreadableError as error:
        if error.reason != "unreadable":
            raise
    return unpack(start_in_pool(then, size).result())
