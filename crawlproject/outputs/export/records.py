"""What an export holds: a record for each document, chunk or row, and one for each of those that is gone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from crawlproject.batching import batches
from crawlproject.model import Document, UrlRow
from crawlproject.outputs.chunks.chunk import Chunk, chunks_of
from crawlproject.outputs.embed.embeddings import Embeddings

Record = dict[str, Any]

DOCUMENT_COLUMNS = tuple(Document.__dataclass_fields__)
DELETED = "deleted"
_DOCUMENTS_AT_ONCE = 16  # so that an embedding server gets more than one page's chunks in a request


class Update(NamedTuple):
    """What the reader of an export has of a page, and what it should have. A whole export has nothing `before`."""

    row: UrlRow
    before: Document | None
    after: Document | None
    is_unknown: bool = False  # it has a version that is no longer kept


def document_records(updates: Iterable[Update]) -> Iterator[Record]:
    for row, before, after, is_unknown in updates:
        if after:
            yield {column: getattr(after, column) for column in DOCUMENT_COLUMNS}
        elif before or is_unknown:
            yield {"url": row.url, DELETED: True}


def row_records(updates: Iterable[Update]) -> Iterator[Record]:
    """Rows have no ids, so a page's rows are replaced together."""
    for page, before, after, is_unknown in updates:
        old = before.rows if before else []
        if after and after.rows and after.rows != old:
            yield from ({"url": after.url, **_renamed(row)} for row in after.rows)
        elif (old or is_unknown) and not (after and after.rows):
            yield {"url": page.url, DELETED: True}


def _renamed(row: Record) -> Record:
    """A field that has the name of one of our columns gets a prefix."""
    renamed = {}
    for given, value in row.items():
        name = given
        while name in ("url", DELETED) or (name != given and name in row):
            name = f"field_{name}"
        renamed[name] = value
    return renamed


def chunk_records(updates: Iterable[Update], size: int, embeddings: Embeddings | None) -> Iterator[Record]:
    for batch in batches(updates, _DOCUMENTS_AT_ONCE if embeddings else 1):
        new: dict[str, list[Chunk]] = {}
        for row, before, after, is_unknown in batch:
            if is_unknown:
                yield {"url": row.url, DELETED: True}  # its chunks' ids went with its text
            old = {chunk.id: chunk for chunk in chunks_of(before, size)} if before else {}
            new[row.key] = (
                [chunk for chunk in chunks_of(after, size) if old.pop(chunk.id, None) != chunk] if after else []
            )
            yield from ({"id": name, DELETED: True} for name in old)
        for chunks in (embeddings.added_to(new) if embeddings else new).values():
            yield from map(Chunk.record, chunks)
