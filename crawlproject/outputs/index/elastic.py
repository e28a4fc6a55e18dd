"""An Elasticsearch or OpenSearch index, through the calls that both have: mapping, bulk, refresh and count."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Any

from crawlproject.errors import CrawlError, UsageError
from crawlproject.model import UrlRow
from crawlproject.outputs.chunks.chunk import Chunk
from crawlproject.outputs.index.chunk_fields import VECTOR, chunk_fields, wrong_dimension
from crawlproject.outputs.index.nutch_fields import FIELDS, ExtraFields, Kind, id_of, nutch_fields
from crawlproject.outputs.index.server import TRANSIENT_STATUSES, Answer, Server, complaint_in, encode, in_halves
from crawlproject.outputs.index.target import Parcel, Rejections
from crawlproject.terminal import say

_CURE = "Give the URL of an index, as in http://localhost:9200/pages"
_ID_BYTES = 512  # one longer `_id` fails the whole request
_KEYWORD = {"type": "keyword", "ignore_above": 8191}  # Lucene's longest term, if each character takes 4 bytes
_PLAIN_NUMBERS = {"type": "float", "index": False, "doc_values": False}
_MAPPINGS: dict[Kind | None, dict[str, Any]] = {
    Kind.WORD: _KEYWORD,
    Kind.WORDS: _KEYWORD,
    Kind.TEXT: {"type": "text"},
    Kind.TEXTS: {"type": "text"},
    Kind.DATE: {"type": "date"},
    Kind.NUMBER: {"type": "float"},
    None: {"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 256}}},  # a user's own field
}


def short_id(name: str) -> str:
    """The name itself if it fits, or else its start and a hash of it all."""
    whole = name.encode()
    if len(whole) <= _ID_BYTES:
        return name
    return f"{whole[: _ID_BYTES - 65].decode(errors='ignore')}#{sha256(whole).hexdigest()}"


class Elastic:
    """Declares the fields that the mapping lacks, since the server would guess some of them to be dates."""

    takes_anchors = True

    def __init__(self, product: str, url: str, ca_file: str | None = None, extra: ExtraFields | None = None) -> None:
        self.extra = extra
        self._server = Server(product, url, ca_file)
        self.name = self._server.name
        if re.search(r"^_|[*,#]", url.rpartition("/")[2]):
            raise UsageError(f"{self.name} does not name one index. {_CURE}")
        self._known: set[str] = set()
        self._vectors: dict[str, Any] | None = None  # the mapping of the field for them

    def open(self, for_chunks: bool = False) -> None:
        answer = self._server.ask("GET", "/_mapping")
        if answer.status == 404:
            made = self._create(for_chunks)
            answer = self._server.ask("GET", "/_mapping")  # another process may have made it meanwhile
            if not answer.ok:
                raise self._server.refusal(made, _CURE)
        indexes = list(answer.json.values())  # an alias may stand for several
        if answer.status == 403:  # a user who may only write; the mapping is then the administrator's business
            indexes = [{"mappings": _mapping(FIELDS)}]
        elif not (answer.ok and indexes and all(isinstance(index, dict) and "mappings" in index for index in indexes)):
            raise self._server.refusal(answer, _CURE)
        self._known = {name for index in indexes for name in index["mappings"].get("properties", ())}
        self._vectors = indexes[0]["mappings"].get("properties", {}).get(VECTOR)
        self._declare(FIELDS)

    def _create(self, for_chunks: bool) -> Answer:
        """OpenSearch searches vectors only in an index that was made for them. Other servers refuse that setting."""
        index = {"mappings": _mapping(FIELDS)}
        if for_chunks:
            made = self._server.ask("PUT", "", encode({**index, "settings": {"index.knn": True}}))
            if made.status != 400:
                return made
        return self._server.ask("PUT", "", encode(index))

    def _declare(self, names: Iterable[str]) -> None:
        if new := sorted(set(names) - self._known):
            answer = self._server.ask("PUT", "/_mapping", encode(_mapping(new)))
            self._known.update(new)
            if not answer.ok:
                say(f"{self.name} must guess the types of {', '.join(new)}, having refused ours ({answer.complaint}).")

    def count(self) -> int | None:
        answer = self._server.ask("GET", "/_count")
        if answer.status == 403 or answer.json.get("_shards", {}).get("failed"):
            return None
        return int(self._server.member(answer, "count", _CURE))

    def write(self, parcels: Sequence[Parcel]) -> Rejections:
        return self._add({parcel.row.key: nutch_fields(parcel, self.extra) for parcel in parcels})

    def write_chunks(self, chunks: Sequence[Chunk]) -> Rejections:
        if chunks[0].vector:
            self._prepare_for_vectors(len(chunks[0].vector))
        return self._add({chunk.id: chunk_fields(chunk, self.extra) for chunk in chunks})

    def delete_chunks(self, ids: Sequence[str]) -> Rejections:
        return self._bulk({name: _action("delete", name) for name in ids})

    def _prepare_for_vectors(self, dimension: int) -> None:
        if self._vectors is None:
            self._vectors = self._declare_vectors(dimension)
            self._known.add(VECTOR)
        declared = self._vectors.get("dimension") or self._vectors.get("dims") or dimension
        if declared != dimension:
            raise wrong_dimension(self.name, declared, dimension)

    def _declare_vectors(self, dimension: int) -> dict[str, Any]:
        """The products differ here, and either option may name either, so each type is tried."""
        complaints: list[str] = []
        for mapping in _vector_mappings(dimension):
            answer = self._server.ask("PUT", "/_mapping", encode({"properties": {VECTOR: mapping}}))
            if answer.status == 403:
                return {}  # the administrator's business
            if answer.ok:
                if mapping is _PLAIN_NUMBERS:
                    say(
                        f"{self.name} takes no vector field ({complaints[0]}), so only a script can search the vectors."
                    )
                return mapping
            complaints.append(answer.complaint)
        raise self._server.refusal(answer)

    def _add(self, documents: Mapping[str, dict[str, Any]]) -> Rejections:
        self._declare(name for document in documents.values() for name in document)
        return self._bulk({key: _action("index", doc["id"]) + encode(doc) + b"\n" for key, doc in documents.items()})

    def delete(self, rows: Sequence[UrlRow]) -> Rejections:
        return self._bulk({row.key: _action("delete", id_of(row)) for row in rows})

    def _bulk(self, actions: Mapping[str, bytes]) -> Rejections:
        """The answer is 200 even when items fail. Those that met an overloaded server are sent again."""

        def send(keys: Sequence[str]) -> Answer:
            return self._server.ask("POST", "/_bulk", b"".join(actions[key] for key in keys), "application/x-ndjson")

        rejections: dict[str, str] = {}
        waiting, pauses = list(actions), self._server.pauses()
        while True:
            busy: dict[str, str] = {}
            for keys, answer in in_halves(waiting, send):
                if answer.status in (400, 413):
                    rejections[keys[0]] = answer.complaint
                    continue
                for key, item in zip(keys, self._server.member(answer, "items"), strict=True):
                    [result] = item.values()
                    if "error" in result:  # deleting what is not there is a 404 with no error
                        (busy if result["status"] in TRANSIENT_STATUSES else rejections)[key] = complaint_in(
                            result["error"]
                        )
            if not (waiting := list(busy)):
                return rejections
            if (pause := next(pauses, None)) is None:
                raise CrawlError(
                    f"{self.name} keeps putting documents off: {busy[waiting[0]][:500]}\nCheck the server."
                )
            time.sleep(pause)

    def flush(self) -> None:
        answer = self._server.ask("POST", "/_refresh")
        if not answer.ok and answer.status != 403:  # it takes a privilege of its own, and the server does it unasked
            raise self._server.refusal(answer)


def _vector_mappings(dimension: int) -> list[dict[str, Any]]:
    """OpenSearch's, Elasticsearch's, and one for an OpenSearch without its k-NN plugin."""
    graph = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
    return [
        {"type": "knn_vector", "dimension": dimension, "method": graph},
        {"type": "knn_vector", "dimension": dimension},  # all that an index takes if it was not made for vectors
        {"type": "dense_vector", "dims": dimension, "index": True, "similarity": "cosine"},
        _PLAIN_NUMBERS,
    ]


def _mapping(names: Iterable[str]) -> dict[str, Any]:
    return {"properties": {name: _MAPPINGS[FIELDS.get(name)] for name in names}}


def _action(verb: str, name: str) -> bytes:
    return encode({verb: {"_id": short_id(name)}}) + b"\n"
