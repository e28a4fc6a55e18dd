"""The current documents of a crawl."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from crawlproject.batching import batches
from crawlproject.crawldb.site_template import SiteTemplates
from crawlproject.extract.language import detect_language, standard_tag
from crawlproject.extract.markdown import text_as_markdown
from crawlproject.model import Document, Heading, UrlRow
from crawlproject.outputs.markdown import Source, with_markdown
from crawlproject.policy.media import HTML, XHTML
from crawlproject.policy.usage import USES, usage_of
from crawlproject.store.crawls import Crawl
from crawlproject.store.pages import StoredPage
from crawlproject.times import iso


def documents_of(crawl: Crawl, rows: Iterable[UrlRow], markdown: bool = True) -> Iterator[tuple[UrlRow, Document]]:
    """Those of the rows that have a document, each with it. Markdown costs a parse, so it can be left empty."""
    sources = _sources(crawl, rows)
    if markdown:
        return ((source.row, _document(*source, made)) for source, made in with_markdown(sources))
    return ((source.row, _document(*source, "")) for source in sources)


def _sources(crawl: Crawl, rows: Iterable[UrlRow]) -> Iterator[Source]:
    templates = SiteTemplates(crawl)
    for batch in batches((row for row in rows if row.document), 100):
        by_key = {row.key: row for row in batch}
        for key, page in crawl.pages.get_many(by_key):
            row = by_key[key]
            yield Source(row, page, templates.edges(row.host, page))


def document_from(row: UrlRow, page: StoredPage, templates: SiteTemplates) -> Document:
    """The document of one version of a page."""
    ((source, markdown),) = with_markdown([Source(row, page, templates.edges(row.host, page))])
    return _document(*source, markdown)


def _document(row: UrlRow, page: StoredPage, edges: tuple[int, int], markdown: str | None) -> Document:
    """Without `markdown`, that is made from the main text."""
    main_text, headings = _without_edges(page, *edges)
    return Document(
        url=row.url,
        title=page.title,
        text=page.text,
        description=page.description,
        lang=standard_tag(page.lang) or detect_language(main_text),
        content_type=row.content_type,
        fetched_at=iso(page.fetched_at),
        digest=row.digest,
        depth=row.depth,
        rendered=page.rendered,
        fields=page.fields or {},
        metadata=row.metadata or {},
        main_text=main_text,
        markdown=text_as_markdown(main_text, headings) if markdown is None else markdown,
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
