"""The current documents of a crawl."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from crawlproject.batching import batches
from crawlproject.model import Document, UrlRow
from crawlproject.store.crawls import Crawl
from crawlproject.times import iso


def documents_of(crawl: Crawl, rows: Iterable[UrlRow]) -> Iterator[tuple[UrlRow, Document]]:
    """Those of the rows that have a document, each with it."""
    for batch in batches((row for row in rows if row.document), 100):
        by_key = {row.key: row for row in batch}
        for key, page in crawl.pages.get_many(by_key):
            row = by_key[key]
            document = Document(
                url=row.url,
                title=page.title,
                text=page.text,
                description=page.description,
                lang=page.lang,
                content_type=row.content_type,
                fetched_at=iso(page.fetched_at),
                digest=row.digest,
                depth=row.depth,
                rendered=page.rendered,
                fields=page.fields or {},
                metadata=row.metadata or {},
            )
            yield row, document
