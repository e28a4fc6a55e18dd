"""The vectors of a crawl's chunks, all from one model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection as Many
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pymongo import DeleteMany, IndexModel, ReplaceOne

from crawlproject.batching import batches
from crawlproject.store.connection import Doc
from crawlproject.store.crawls import Crawl
from crawlproject.store.slots import Filing, SlotIndex

Vector = NDArray[np.float32]

_BUCKETS = 32
_MOST_SKETCH_BYTES = 256 * 1024  # of one document, so that a bucket stays under MongoDB's 16 MB
_BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32)


class Source(NamedTuple):
    model: str
    dimension: int


class Vectors:
    """Each is stored under its document's key and a digest of what was embedded.

    A search first goes through sketches of them all, which keep only the sign of each number.
    """

    def __init__(self, crawl: Crawl) -> None:
        self._source = crawl.collection("vectors.source")
        self._vectors = crawl.collection("vectors")
        self._sketches = SlotIndex(crawl, "vectors.sketches", _BUCKETS)

    def source(self) -> Source | None:
        doc = self._source.find_one()
        return Source(doc["model"], doc["dimension"]) if doc else None

    def start(self, source: Source) -> None:
        """Drops any vectors from another source."""
        if self.source() is not None:
            self._sketches.drop()
            self._vectors.drop()
        self._vectors.create_indexes([IndexModel("key"), IndexModel("digest")])
        self._source.replace_one({"_id": "source"}, source._asdict(), upsert=True)

    def of_documents(self, keys: Iterable[str]) -> defaultdict[str, dict[str, Vector]]:
        """By key, and then by digest."""
        found: defaultdict[str, dict[str, Vector]] = defaultdict(dict)
        for doc in self._vectors.find({"key": {"$in": list(keys)}}):
            found[doc["key"]][doc["digest"]] = np.frombuffer(doc["vector"], "<f4")
        return found

    def by_digest(self, digests: Iterable[str]) -> dict[str, Vector]:
        """Whichever document they were made for."""
        found: dict[str, Vector] = {}
        for batch in batches(digests):
            steps: list[Doc] = [
                {"$match": {"digest": {"$in": batch}}},
                {"$sort": {"digest": 1}},
                {"$group": {"_id": "$digest", "vector": {"$first": "$vector"}}},
            ]
            found |= {doc["_id"]: np.frombuffer(doc["vector"], "<f4") for doc in self._vectors.aggregate(steps)}
        return found

    def add(self, vectors: Iterable[tuple[str, str, Vector]]) -> None:
        """Takes each with its key and its digest."""
        docs = [
            {"_id": f"{key} {digest}", "key": key, "digest": digest, "vector": vector.astype("<f4").tobytes()}
            for key, digest, vector in vectors
        ]
        if docs:
            self._vectors.bulk_write([ReplaceOne({"_id": doc["_id"]}, doc, upsert=True) for doc in docs], ordered=False)

    def settle(self, documents: Mapping[str, Mapping[str, Vector]]) -> None:
        """Makes these the only vectors of their documents, and lets searches find them."""
        others = [DeleteMany({"key": key, "digest": {"$nin": list(kept)}}) for key, kept in documents.items()]
        self._vectors.bulk_write(others, ordered=False)
        source = self.source()
        dimension = source.dimension if source else 0
        self._sketches.write({key: _filing(key, list(kept.values()), dimension) for key, kept in documents.items()})

    def delete(self, keys: Many[str]) -> None:
        self._sketches.delete(keys)
        self.erase(keys)

    def erase(self, keys: Many[str]) -> None:
        """Leaves their sketches, and so is safe beside the writer of those."""
        self._vectors.delete_many({"key": {"$in": list(keys)}})

    def count_documents(self) -> int:
        return self._sketches.count()

    def nearest_documents(self, query: Vector, limit: int) -> list[str]:
        """The keys of those whose best sketch is nearest."""
        weights = np.pad(query, (0, -len(query) % 8)).reshape(-1, 8)
        worth = weights @ _BITS_OF_BYTE.T  # of each value of each byte
        is_live = self._sketches.sizes() > 0
        best = np.full(len(is_live), -np.inf, np.float32)
        for bucket in range(_BUCKETS):
            parts = [part for part in self._sketches.read(bucket, _sketch(len(query))) if part[0] < len(is_live)]
            if not parts:
                continue
            numbers = np.concatenate([entries["slot"].astype(np.intp) + first for first, entries in parts])
            signs = np.concatenate([entries["signs"] for _, entries in parts])
            scores = sum(values.take(column) for values, column in zip(worth, signs.T, strict=True))
            np.maximum.at(best, numbers, scores)
        found = np.flatnonzero(is_live & np.isfinite(best))
        return list(self._sketches.keys_of(found[np.argsort(-best[found])[:limit]].tolist()).values())


def _sketch(dimension: int) -> np.dtype[np.void]:
    return np.dtype([("slot", "<u2"), ("signs", "u1", ((dimension + 7) // 8,))])


def _filing(key: str, vectors: list[Vector], dimension: int) -> Filing:
    kind = _sketch(dimension)
    vectors = vectors[: _MOST_SKETCH_BYTES // kind.itemsize]
    entries = np.zeros(len(vectors), kind)
    if vectors:
        entries["signs"] = np.packbits(np.array(vectors) > 0, axis=1)
    return Filing(entries, (np.arange(len(vectors)) + sum(key.encode())) % _BUCKETS, 1)
