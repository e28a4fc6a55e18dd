"""A crawl's vectors: each is made when it is first needed, and stored."""

from __future__ import annotations

import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from xxhash import xxh3_128_hexdigest

from crawlproject.batching import batches
from crawlproject.errors import CrawlError
from crawlproject.model import UrlRow
from crawlproject.outputs.chunks.chunk import Chunk, chunks_of
from crawlproject.outputs.embed.model import Model
from crawlproject.outputs.extras import require_extra
from crawlproject.outputs.index.target import Parcel, Rejections
from crawlproject.progress import ProgressMeter
from crawlproject.store.crawls import Crawl
from crawlproject.store.vectors import Source, Vector, Vectors
from crawlproject.terminal import say

_BATCH = 32  # texts. Each batch is stored at once, so that a run that is stopped loses no more
_PROBE = "A sentence."
_EMBEDDING = threading.RLock()  # or two outputs would pay for the same chunk


def _text_of(headings: Sequence[str], text: str) -> str:
    """What is embedded. It lacks the title, so that a new title costs nothing."""
    whole = f"{' > '.join(headings)}\n\n{text}" if headings else text
    return whole.encode(errors="replace").decode()


def digest_of(headings: Sequence[str], text: str) -> str:
    return xxh3_128_hexdigest(_text_of(headings, text).encode())


def is_remote(model: str) -> bool:
    return model.lower().startswith(("http://", "https://"))


def check_installed(model: str) -> None:
    if not is_remote(model):
        require_extra("embed", "A local embedding model")


@lru_cache(maxsize=4)
def _load(model: str, ca_file: str | None) -> Model:
    check_installed(model)
    if is_remote(model):
        from crawlproject.outputs.embed.remote import RemoteModel

        return RemoteModel(model, ca_file)
    from crawlproject.outputs.embed.local import LocalModel

    return LocalModel(model)


class Embeddings:
    """It is also the `Target` that keeps the stored vectors in step with the documents."""

    takes_anchors = False
    takes_markdown = True

    def __init__(self, crawl: Crawl, model: str, ca_file: str | None = None) -> None:
        self.model = model
        self.name = f"Embeddings by {model}"
        self.vectors = Vectors(crawl)
        self._ca_file = ca_file
        self._meter = ProgressMeter("Embedding", "chunk", live=False)

    def of_query(self, text: str) -> Vector | None:
        """None if there is nothing yet to compare it with."""
        source = self.vectors.source()
        if source is None or source.model != self.model:
            return None
        vector = _load(self.model, self._ca_file).embed_query(_text_of((), text))
        self._check(source, vector)
        return vector

    def of_chunks(self, chunks: Mapping[str, Sequence[Chunk]]) -> dict[str, dict[str, Vector]]:
        """Takes chunks by their documents' keys, and gives vectors by key and then by digest."""
        wanted = {
            key: {digest_of(chunk.headings, chunk.text): chunk for chunk in its_chunks}
            for key, its_chunks in chunks.items()
        }
        with _EMBEDDING:
            self.open()
            stored = self.vectors.of_documents(wanted)
            lacking: dict[str, list[str]] = {}  # the keys that lack each digest
            for key, by_digest in wanted.items():
                for digest in by_digest:
                    if digest not in stored[key]:
                        lacking.setdefault(digest, []).append(key)
            for digests in batches(lacking, _BATCH):
                made = self._make({digest: wanted[lacking[digest][0]][digest] for digest in digests})
                self.vectors.add((key, digest, made[digest]) for digest in digests for key in lacking[digest])
                for digest in digests:
                    for key in lacking[digest]:
                        stored[key][digest] = made[digest]
        return {key: {digest: stored[key][digest] for digest in by_digest} for key, by_digest in wanted.items()}

    def added_to(self, chunks: Mapping[str, Sequence[Chunk]]) -> dict[str, list[Chunk]]:
        """The same chunks, each with its vector."""
        vectors = self.of_chunks(chunks)
        return {key: [_with_vector(chunk, vectors[key]) for chunk in its_chunks] for key, its_chunks in chunks.items()}

    def _make(self, chunks: Mapping[str, Chunk]) -> dict[str, Vector]:
        """By digest. What another page has too is not embedded again."""
        made = self.vectors.by_digest(chunks)
        new = {digest: _text_of(each.headings, each.text) for digest, each in chunks.items() if digest not in made}
        if not new:
            return made
        vectors = _load(self.model, self._ca_file).embed(list(new.values()))
        source = self.vectors.source()
        if source is None:
            source = Source(self.model, len(vectors[0]))
            self.vectors.start(source)
        for vector in vectors:
            self._check(source, vector)
        self._meter.add(len(new))
        return made | dict(zip(new, vectors, strict=True))

    def _check(self, source: Source, vector: Vector) -> None:
        if source.model != self.model:
            raise CrawlError(f"Another command has changed the crawl's embedding model to {source.model}.")
        if source.dimension != len(vector):
            raise CrawlError(
                f"{self.model} now gives vectors of dimension {len(vector)}, and the stored ones have dimension "
                f"{source.dimension}. To embed all the chunks again: `crawlproject index --all`"
            )

    def open(self) -> None:
        with _EMBEDDING:
            source = self.vectors.source()
            if source is not None and source.model != self.model:
                self.renew()

    def renew(self) -> None:
        """Tries the model, and then drops the stored vectors if they are another's or of another dimension."""
        old = self.vectors.source()
        [vector] = _load(self.model, self._ca_file).embed([_PROBE])
        new = Source(self.model, len(vector))
        if old is not None and new != old:
            say(
                f"The embedding model was {old.model} (dimension {old.dimension}) and is now {new.model} (dimension "
                f"{new.dimension}), so all the chunks are embedded again."
            )
            self.vectors.start(new)

    def count(self) -> int:
        return self.vectors.count_documents()

    def write(self, parcels: Sequence[Parcel]) -> Rejections:
        self.vectors.settle(self.of_chunks({row.key: list(chunks_of(document)) for row, document in parcels}))
        return {}

    def delete(self, rows: Sequence[UrlRow]) -> Rejections:
        self.vectors.delete([row.key for row in rows])
        return {}

    def flush(self) -> None:
        pass


def _with_vector(chunk: Chunk, vectors: Mapping[str, Vector]) -> Chunk:
    vector = vectors[digest_of(chunk.headings, chunk.text)]
    return replace(chunk, vector=vector.astype(float).round(8).tolist())  # a float32 has no more digits to show


def embeddings_of(crawl: Crawl) -> Embeddings | None:
    """By the `embed` of its last run."""
    options = json.loads(crawl.entry().options or "{}")
    return Embeddings(crawl, options["embed"], options.get("ca_file")) if options.get("embed") else None
