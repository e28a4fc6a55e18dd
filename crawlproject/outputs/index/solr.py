"""A Solr core or collection, through JSON updates."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from crawlproject.model import UrlRow
from crawlproject.outputs.chunks.chunk import Chunk
from crawlproject.outputs.index.chunk_fields import chunk_fields
from crawlproject.outputs.index.nutch_fields import ExtraFields, id_of, nutch_fields
from crawlproject.outputs.index.server import Answer, Server, encode, in_halves
from crawlproject.outputs.index.solr_schema import CURE, SolrSchema
from crawlproject.outputs.index.target import Parcel, Rejections
from crawlproject.terminal import say


class Solr:
    takes_anchors = True

    def __init__(self, url: str, ca_file: str | None = None, extra: ExtraFields | None = None) -> None:
        self.extra = extra
        self._server = Server("Solr", url, ca_file)
        self.name = self._server.name
        self._left_out: set[str] = set()
        self._takes_commits = True

    def open(self, for_chunks: bool = False) -> None:
        self._schema = SolrSchema(self._server, self._left_out)

    def count(self) -> int | None:
        answer = self._server.ask("GET", "/select?q=*:*&defType=lucene&rows=0&wt=json")
        if answer.status == 403:  # a user who may only write
            return None
        return int(self._server.member(answer, "response", CURE)["numFound"])

    def write(self, parcels: Sequence[Parcel]) -> Rejections:
        return self._add({parcel.row.key: nutch_fields(parcel, self.extra) for parcel in parcels})

    def write_chunks(self, chunks: Sequence[Chunk]) -> Rejections:
        if chunks[0].vector:
            self._schema.prepare_for_vectors(len(chunks[0].vector))
        return self._add({chunk.id: chunk_fields(chunk, self.extra) for chunk in chunks})

    def delete_chunks(self, ids: Sequence[str]) -> Rejections:
        return self._update(ids, lambda some: {"delete": list(some)})

    def _add(self, documents: Mapping[str, dict[str, Any]]) -> Rejections:
        self._schema.prepare_for({name for document in documents.values() for name in document})
        return self._update(list(documents), lambda keys: [self._schema.fitted(documents[key]) for key in keys])

    def delete(self, rows: Sequence[UrlRow]) -> Rejections:
        ids = {row.key: id_of(row) for row in rows}
        return self._update(list(ids), lambda keys: {"delete": [ids[key] for key in keys]})

    def _update(self, keys: Sequence[str], message: Callable[[Sequence[str]], object]) -> Rejections:
        def send(some: Sequence[str]) -> Answer:
            return self._server.ask("POST", "/update?wt=json", encode(message(some)))

        rejections = {}
        for some, answer in in_halves(keys, send):
            if answer.status in (400, 413):
                rejections[some[0]] = answer.complaint
            else:
                self._server.member(answer, "responseHeader")
        # The update log is optional, and is not synced to disk.
        if self._takes_commits and not self._commit(open_searcher=False):
            self._takes_commits = False
            say(f"{self.name} refuses commits from clients, so searches see the documents after its own next commit.")
        return rejections

    def flush(self) -> bool:
        return self._commit(open_searcher=True)

    def _commit(self, open_searcher: bool) -> bool:
        """False if it refuses, as SolrCloud is often set to by IgnoreCommitOptimizeUpdateProcessorFactory."""
        path = f"/update?wt=json&commit=true&openSearcher={str(open_searcher).lower()}"
        answer = self._server.ask("POST", path, b"[]")
        if 400 <= answer.status < 500 and answer.status not in (401, 404):
            return False
        self._server.member(answer, "responseHeader")
        return True
