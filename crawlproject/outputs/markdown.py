"""The Markdown of stored pages. That of HTML is made in the parsing processes, under their limits."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from crawlproject.extract import jobs
from crawlproject.extract.errors import ParseInterruptedError, UnreadableError
from crawlproject.extract.pool.ahead import started_ahead
from crawlproject.limits import KIB
from crawlproject.model import Selectors, UrlRow
from crawlproject.policy.media import HTML, XHTML
from crawlproject.store.pages import StoredPage

logger = logging.getLogger(__name__)

_MARKDOWN_TYPES = ("text/markdown", "text/x-markdown")
# Small pages are read on the spot, where that is quicker than a process and nothing in them can take long.
_TINY_BYTES = 4 * KIB  # always: sending one would cost as much
_SMALL_BYTES = 48 * KIB  # until there have been `_FIRST_BYTES` of them
_FIRST_BYTES = 256 * KIB


class Source(NamedTuple):
    row: UrlRow
    page: StoredPage
    edges: tuple[int, int]  # how many lines at each end of its main text belong to the site


def with_markdown(sources: Iterable[Source]) -> Iterator[tuple[Source, str | None]]:
    """In order, though several are made at a time. None where only the main text can be trusted, or be had."""
    for source, finish in started_ahead(sources, _Maker().start, _size_of):
        try:
            markdown = finish()
        except (UnreadableError, ParseInterruptedError) as error:
            logger.warning("The Markdown of %s has only headings and paragraphs: %s.", source.row.url[:300], error)
            markdown = None
        yield source, markdown or None


def _size_of(source: Source) -> int:
    page = source.page
    return sum(len(part or "") for part in (page.capture.body, page.dom, page.text, page.main_text, page.markdown))


class _Maker:
    def __init__(self) -> None:
        self._first_bytes = _FIRST_BYTES

    def start(self, source: Source) -> Callable[[], str | None]:
        """Gives what waits for the result."""
        row, page, edges = source
        if page.markdown is not None:
            return lambda: page.markdown
        if row.content_type not in (HTML, XHTML):
            return lambda: page.content if row.content_type in _MARKDOWN_TYPES else None
        selectors = Selectors(*page.selectors or ())
        response = page.dom or page.capture
        # Only our own reader gives these, and an edit of such a page is stored with its Markdown.
        is_unedited = bool(page.headings or page.structured or page.main_text or page.choice)
        parts = jobs.MarkdownSource(
            row.url, row.content_type, response, page.content, selectors, page.choice, edges, is_unedited
        )
        work = partial(jobs.make_markdown, parts)
        size = len(page.dom or page.capture.body)
        self._first_bytes = self._first_bytes - size if size <= _SMALL_BYTES else 0
        if size <= _TINY_BYTES or self._first_bytes > 0:
            return work
        return jobs.start_in_pool(work, size).result
