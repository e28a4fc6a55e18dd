"""The current documents of a crawl."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from crawlproject.batching import batches
from crawlproject.crawldb.site_template import SiteTemplates
from crawlproject.extract.language import detect_language
from crawlproject.extract.markdown import text_as_markdown
from crawlproject.limits import MIB
from crawlproject.model import Document, Heading, Selectors, UrlRow
from crawlproject.policy.media import HTML, XHTML
from crawlproject.policy.usage import USES, usage_of
from crawlproject.store.crawls import Crawl
from crawlproject.store.pages import StoredPage
from crawlproject.times import iso

_MARKDOWN_BYTES = 6 * MIB  # of HTML, which is parsed in this process
_MARKDOWN_TYPES = ("text/markdown", "text/x-markdown")


def documents_of(crawl: Crawl, rows: Iterable[UrlRow], markdown: bool = True) -> Iterator[tuple[UrlRow, Document]]:
    """Those of the rows that have a document, each with it. Markdown costs a parse, so it can be left empty."""
    templates = SiteTemplates(crawl)
    for batch in batches((row for row in rows if row.document), 100):
        by_key = {row.key: row for row in batch}
        for key, page in crawl.pages.get_many(by_key):
            row = by_key[key]
            yield row, _document(row, page, templates.edges(row.host, page), markdown)


def document_from(row: UrlRow, page: StoredPage, templates: SiteTemplates) -> Document:
    """The document of one version of a page."""
    return _document(row, page, templates.edges(row.host, page), markdown=True)


def _document(row: UrlRow, page: StoredPage, edges: tuple[int, int], markdown: bool) -> Document:
    main_text, headings = _without_edges(page, *edges)
    return Document(
        url=row.url,
        title=page.title,
        text=page.text,
        description=page.description,
        lang=page.lang or detect_language(main_text),
        content_type=row.content_type,
        fetched_at=iso(page.fetched_at),
        digest=row.digest,
        depth=row.depth,
        rendered=page.rendered,
        fields=page.fields or {},
        metadata=row.metadata or {},
        main_text=main_text,
        markdown=(_markdown(row, page, edges) or text_as_markdown(main_text, headings)) if markdown else "",
        headings=headings,
        headline=page.headline or (None if row.content_type in (HTML, XHTML) else page.title or None),
        author=page.author,
        published=page.published,
        modified=page.modified,
        canonical=page.canonical or (None if page.extractor else row.canonical),
        structured={"json_ld": [], "microdata": [], "meta": {}} | (page.structured or {}),
        rows=page.rows,
        usage=dict.fromkeys(USES) | usage_of(row),
        license=page.license,
    )


def _without_edges(page: StoredPage, first: int, last: int) -> tuple[str, list[Heading]]:
    """The main text and its headings, less so many lines at each end."""
    headings = page.headings or []
    if not (first or last):
        return page.content, headings
    lines = page.content.split("\n")
    kept = lines[first : len(lines) - last]
    dropped = set(lines) - set(kept)
    return "\n".join(kept), [heading for heading in headings if heading["text"] not in dropped]


def _markdown(row: UrlRow, page: StoredPage, edges: tuple[int, int]) -> str | None:
    """None if only the main text can be trusted: a user's code, or another release, may have made it."""
    if page.markdown is not None:
        return page.markdown
    if row.content_type not in (HTML, XHTML):
        return page.content if row.content_type in _MARKDOWN_TYPES else None
    if len(page.dom or page.capture.body) > _MARKDOWN_BYTES:
        return None
    from crawlproject.extract.html.content import content_of
    from crawlproject.extract.html.markdown import markdown_of
    from crawlproject.extract.parser import markup_of

    markup = page.dom or markup_of(row.url, row.content_type or "", page.capture)
    content, base = content_of(markup, row.url, Selectors(*page.selectors or ()), is_rendered=page.dom is not None)
    return markdown_of(content.without_lines(*edges), base) if content.text == page.content else None
