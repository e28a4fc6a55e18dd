"""Keeps chunks in step where `follow` keeps documents in step: it sends and deletes only the chunks that differ."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from xxhash import xxh3_64_hexdigest

from crawlproject.batching import batches
from crawlproject.model import UrlRow
from crawlproject.outputs.chunks.chunk import Chunk, chunks_of
from crawlproject.outputs.index.target import Parcel, Rejections
from crawlproject.store.crawls import Crawl
from crawlproject.store.deliveries import UNSURE, SentChunks

if TYPE_CHECKING:
    from crawlproject.outputs.embed.embeddings import Embeddings

_BATCH = 200  # chunks, which with their vectors are a few megabytes


class ChunkStore(Protocol):
    """Its members are a `Target`'s, but it counts chunks, and gives the reasons for rejections by id."""

    name: str

    def open(self, for_chunks: bool) -> None: ...

    def count(self) -> int | None: ...

    def write_chunks(self, chunks: Sequence[Chunk]) -> Rejections: ...

    def delete_chunks(self, ids: Sequence[str]) -> Rejections: ...

    def flush(self) -> bool | None: ...


class Chunked:
    takes_anchors = False
    takes_markdown = True

    def __init__(
        self, crawl: Crawl, store: ChunkStore, embeddings: Embeddings | None, static: Sequence[str] = ()
    ) -> None:
        """`static` are the fields that the store adds to every chunk."""
        self.name = f"{store.name}, by chunk"
        self.version = json.dumps([embeddings and embeddings.model, *static])
        self._store, self._embeddings = store, embeddings
        self._sent = SentChunks(crawl, store.name)

    def open(self) -> None:
        self._store.open(for_chunks=True)

    def count(self) -> int | None:
        """At least so many documents are whole in it, since each missing chunk spoils one at most."""
        found = self._store.count()
        if found is None:
            return None
        documents, chunks = self._sent.totals()
        return max(documents - max(chunks - found, 0), min(documents, found, 1))

    def doubt(self) -> None:
        self._sent.doubt_all()

    def write(self, parcels: Sequence[Parcel]) -> Rejections:
        return self._replace({row.key: list(chunks_of(document)) for row, document in parcels})

    def delete(self, rows: Sequence[UrlRow]) -> Rejections:
        rejections = self._replace({row.key: [] for row in rows})
        self._sent.forget(row.key for row in rows if row.key not in rejections)
        return rejections

    def flush(self) -> bool | None:
        return self._store.flush()

    def _replace(self, chunks: Mapping[str, list[Chunk]]) -> Rejections:
        """Makes these the chunks of their documents. New ones go first, so that a page is never missing."""
        held = self._sent.get_many(chunks)
        wanted = {key: {chunk.id: self._stamp(chunk) for chunk in its_chunks} for key, its_chunks in chunks.items()}
        new = {key: [each for each in chunks[key] if held[key].get(each.id) != wanted[key][each.id]] for key in chunks}
        stale = {key: [name for name in held[key] if name not in wanted[key]] for key in chunks}
        if self._embeddings:
            new = self._embeddings.added_to(new)
        moving = {key: [*(chunk.id for chunk in new[key]), *stale[key]] for key in chunks}
        # Noted before they leave, or a chunk that arrived just before a crash would never be deleted.
        self._sent.record({key: held[key] | dict.fromkeys(moving[key], UNSURE) for key in chunks})
        reasons: dict[str, str] = {}
        for batch in batches((chunk for key in chunks for chunk in new[key]), _BATCH):
            reasons |= self._store.write_chunks(batch)
        for names in batches((name for key in chunks for name in stale[key]), _BATCH):
            reasons |= self._store.delete_chunks(names)
        rejected = {key: [name for name in moving[key] if name in reasons] for key in chunks}
        self._sent.record({key: wanted[key] | dict.fromkeys(rejected[key], UNSURE) for key in chunks})
        return {key: reasons[names[0]] for key, names in rejected.items() if names}

    def _stamp(self, chunk: Chunk) -> str:
        return xxh3_64_hexdigest(
            json.dumps([chunk.url, chunk.title, chunk.usage, chunk.license, self.version]).encode()
        )
