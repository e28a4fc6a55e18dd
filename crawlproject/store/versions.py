"""The earlier versions of pages. Each is compressed with the next newer one as its prefix, so an edit costs little.

A version is keyed by its URL's key and the hash of that newer page. So the versions hang in a chain from the stored
page. One whose newer page was never written is out of reach, and harms nothing until it is pruned.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import zstandard
from pymongo import DeleteMany, ReplaceOne
from pymongo.collection import Collection
from xxhash import xxh3_64

from crawlproject.limits import MIB
from crawlproject.store.connection import Doc

_PART_BYTES = 4 * MIB  # MongoDB's limit for a document is 16
_LEVEL = 3
_MOST_WINDOW_LOG, _MOST_HASH_LOG = 27, 22


@dataclass(frozen=True)
class PackedPage:
    """A stored page as bytes. `content` is pieces of these `sizes`: its facts, body, DOM, text and main text."""

    key: str
    status: int
    fetched_at: float
    sizes: list[int]
    content: bytes
    links: bytes
    version: int
    editors: str

    @classmethod
    def of(cls, doc: Doc) -> PackedPage:
        blobs = doc["content"], doc.get("links", b"")
        notes = doc.get("version", 0), doc.get("editors", "")
        return cls(doc["_id"], doc["status"], doc["fetched_at"], doc["sizes"], *blobs, *notes)

    def as_doc(self) -> Doc:
        """Without its blobs."""
        doc: Doc = {"_id": self.key, "status": self.status, "fetched_at": self.fetched_at, "sizes": self.sizes}
        return doc | {name: value for name in ("version", "editors") if (value := getattr(self, name))}

    @property
    def size(self) -> int:
        return len(self.content) + len(self.links)

    @cached_property
    def link(self) -> str:
        """The key of the version before it."""
        digest = xxh3_64(f"{self.fetched_at} {self.version}".encode())
        digest.update(self.content)
        digest.update(self.links)
        return f"{self.key} {digest.hexdigest()}"


class Step(NamedTuple):
    """One page takes the place of another."""

    old: PackedPage
    new: PackedPage
    archives: bool  # the old one becomes a version. If not, the versions before it hang from the new one


class Versions:
    def __init__(self, collection: Collection[Doc]) -> None:
        self.collection = collection

    def create_indexes(self) -> None:
        self.collection.create_index("until")

    def write(self, steps: Sequence[Step], now: float) -> list[str]:
        """Hang a chain from each new page. Gives the keys to `delete` once those pages are written."""
        steps = [step for step in steps if step.old.link != step.new.link]
        moving = [step.old.link for step in steps if not step.archives]
        chained = set(self.collection.distinct("_id", {"_id": {"$in": moving}})) if moving else set()
        docs: list[Doc] = []
        for old, new, archives in steps:
            found = (old, now) if archives else self._before(old) if old.link in chained else None
            docs += _as_docs(*found, new) if found else ()
        if docs:
            self.collection.bulk_write([ReplaceOne({"_id": doc["_id"]}, doc, upsert=True) for doc in docs])
        return sorted(chained)

    def delete(self, links: Sequence[str]) -> None:
        if links:
            self.collection.bulk_write([DeleteMany({"_id": {"$gte": link, "$lt": f"{link}!"}}) for link in links])

    def delete_unseen(self, keys: Sequence[str], editors: str) -> None:
        """Those that today's pipelines have not seen."""
        if keys:
            unseen = {"editors": {"$ne": editors}}
            self.collection.bulk_write([DeleteMany({"_id": {"$gt": key, "$lt": f"{key}!"}, **unseen}) for key in keys])

    def prune(self, horizon: float) -> None:
        """Delete those that were replaced before then."""
        self.collection.delete_many({"until": {"$lte": horizon}})

    def back_from(self, page: PackedPage) -> Iterator[PackedPage]:
        """The page, and then its versions, newest first."""
        yield page
        while (found := self._before(page)) and found[0].version < page.version:
            page = found[0]
            yield page

    def _before(self, newer: PackedPage) -> tuple[PackedPage, float] | None:
        """The version before a page, and when that was replaced."""
        docs = list(self.collection.find({"_id": {"$gte": newer.link, "$lt": f"{newer.link}!"}}, sort=[("_id", 1)]))
        if not docs or len(docs) != docs[0].get("parts"):
            return None
        decompressor = zstandard.ZstdDecompressor(dict_data=_prefix(newer))
        blob = decompressor.decompress(b"".join(doc["delta"] for doc in docs))
        about, size = docs[0], sum(docs[0]["sizes"])
        page = PackedPage.of(about | {"_id": newer.key, "content": blob[:size], "links": blob[size:]})
        return page, about["until"]


def _prefix(page: PackedPage) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(page.content + page.links, zstandard.DICT_TYPE_RAWCONTENT)


def _as_docs(old: PackedPage, until: float, new: PackedPage) -> list[Doc]:
    """zstd's usual tables are too small to find matches all through a large prefix."""
    bits = max((old.size + new.size).bit_length(), 16)
    tables = dict.fromkeys(("hash_log", "chain_log"), min(bits - 1, _MOST_HASH_LOG))
    parameters = zstandard.ZstdCompressionParameters.from_level(
        _LEVEL, window_log=min(bits, _MOST_WINDOW_LOG), write_content_size=True, **tables
    )
    delta = zstandard.ZstdCompressor(dict_data=_prefix(new), compression_params=parameters).compress(
        old.content + old.links
    )
    starts = range(0, len(delta), _PART_BYTES)
    about = old.as_doc() | {"until": until, "parts": len(starts)}
    return [
        about | {"_id": f"{new.link} {start:012}" if start else new.link, "delta": delta[start : start + _PART_BYTES]}
        for start in starts
    ]
