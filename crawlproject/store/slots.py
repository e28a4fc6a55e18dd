"""An index of numbers about documents, in a few large records, so that a search reads arrays and not documents.

Each document has a slot in a block. A block's entries are spread over buckets, with one record for each. To delete a
document is to free its slot. A block's free slots are filled again, and its buckets purged, when it is next written to.
So nothing needs merging, and a writer may die at any point. It takes one writer at a time.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection as Many
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pymongo import ReplaceOne

from crawlproject.batching import batches
from crawlproject.store.connection import Doc
from crawlproject.store.crawls import Crawl

SLOTS = 1024  # in a block. A document's number is its block's times this, plus its slot
_BUCKETS_AT_ONCE = 64
_BLOCK_BITS = 32  # a bucket's id is its own number and then its block's, so that a search reads one range

#: A structured array whose fields include `slot`, a uint16.
Entries = NDArray[np.void]


class Filing(NamedTuple):
    """What is kept of one document."""

    entries: Entries
    buckets: NDArray[np.integer[Any]]  # where each entry goes
    size: int  # above 0, which marks a free slot
    label: str = ""


class Census(NamedTuple):
    """The documents' sizes and labels, by their numbers."""

    sizes: NDArray[np.uint32]
    labels: NDArray[np.intp]  # places in `names`
    names: list[str]


class SlotIndex:
    def __init__(self, crawl: Crawl, name: str, buckets: int) -> None:
        self._blocks = crawl.collection(f"{name}.blocks")
        self._buckets = crawl.collection(f"{name}.buckets")
        self._bucket_count = buckets

    def write(self, filings: Mapping[str, Filing]) -> None:
        self._blocks.create_index("keys")
        self.delete(filings)
        waiting = list(filings.items())
        while waiting:
            block = self._roomiest_block()
            room = block["free"]
            self._fill(block, dict(waiting[:room]))
            waiting = waiting[room:]

    def delete(self, keys: Many[str]) -> None:
        unwanted = set(keys)
        for block in list(self._blocks.find({"keys": {"$in": list(unwanted)}})):
            block["keys"] = [None if key in unwanted else key for key in block["keys"]]
            self._save(block, _sizes(block) * [key is not None for key in block["keys"]])

    def drop(self) -> None:
        self._blocks.drop()
        self._buckets.drop()

    def _roomiest_block(self) -> Doc:
        found = self._blocks.find_one({"free": {"$gt": 0}}, sort=[("free", -1)])
        if found:
            return found
        number = self._blocks.count_documents({})
        return {"_id": number, "free": SLOTS, "keys": [None] * SLOTS, "labels": [""] * SLOTS, "sizes": bytes(4 * SLOTS)}

    def _fill(self, block: Doc, filings: Mapping[str, Filing]) -> None:
        sizes = _sizes(block).copy()
        is_taken = sizes > 0
        for slot, (key, filing) in zip(np.flatnonzero(~is_taken).tolist(), filings.items(), strict=False):
            filing.entries["slot"] = slot
            block["keys"][slot], block["labels"][slot], sizes[slot] = key, filing.label, filing.size
        buckets = np.concatenate([filing.buckets for filing in filings.values()])
        entries = np.concatenate([filing.entries for filing in filings.values()])[np.argsort(buckets, kind="stable")]
        counts = np.bincount(buckets, minlength=self._bucket_count)
        parts = np.split(entries, np.cumsum(counts)[:-1])
        ids = [bucket << _BLOCK_BITS | block["_id"] for bucket in range(self._bucket_count)]
        for batch in batches(zip(ids, parts, strict=True), _BUCKETS_AT_ONCE):
            self._add(dict(batch), is_taken)
        self._save(block, sizes)

    def _add(self, additions: Mapping[int, Entries], is_taken: NDArray[np.bool_]) -> None:
        """Adds entries to buckets, by their ids, and takes out those of free slots."""
        stored = {doc["_id"]: doc["entries"] for doc in self._buckets.find({"_id": {"$in": list(additions)}})}
        writes = []
        for bucket, new in additions.items():
            old = np.frombuffer(stored.get(bucket, b""), new.dtype)
            is_live = is_taken[old["slot"]]
            kept = old if is_live.all() else old[is_live]
            if len(new) or len(kept) < len(old):
                writes.append(ReplaceOne({"_id": bucket}, {"entries": kept.tobytes() + new.tobytes()}, upsert=True))
        if writes:
            self._buckets.bulk_write(writes, ordered=False)

    def _save(self, block: Doc, sizes: NDArray[np.uint32]) -> None:
        block |= {"sizes": sizes.astype("<u4").tobytes(), "free": int((sizes == 0).sum())}
        self._blocks.replace_one({"_id": block["_id"]}, block, upsert=True)

    def count(self) -> int:
        return sum(SLOTS - block["free"] for block in self._blocks.find({}, {"free": True}))

    def sizes(self) -> NDArray[np.uint32]:
        """By the documents' numbers."""
        blocks = self._blocks.find({}, {"sizes": True}, sort=[("_id", 1)])
        return np.frombuffer(b"".join(block["sizes"] for block in blocks), "<u4")

    def census(self) -> Census:
        sizes, labels = [], []
        for block in self._blocks.find({}, {"keys": False}, sort=[("_id", 1)]):
            sizes.append(block["sizes"])
            labels += block["labels"]
        places = {name: place for place, name in enumerate(dict.fromkeys(labels))}
        numbered = np.fromiter(map(places.__getitem__, labels), np.intp, len(labels))
        return Census(np.frombuffer(b"".join(sizes), "<u4"), numbered, list(places))

    def read(self, bucket: int, kind: np.dtype[np.void]) -> Iterator[tuple[int, Entries]]:
        """A bucket's entries in each block, with the number of that block's slot 0. Free slots may have entries."""
        first = bucket << _BLOCK_BITS
        for doc in self._buckets.find({"_id": {"$gte": first, "$lt": first + (1 << _BLOCK_BITS)}}):
            yield (doc["_id"] - first) * SLOTS, np.frombuffer(doc["entries"], kind)

    def numbers_of(self, keys: Many[str]) -> dict[str, int]:
        wanted = set(keys)
        blocks = self._blocks.find({"keys": {"$in": list(wanted)}}, {"keys": True})
        return {
            key: block["_id"] * SLOTS + slot
            for block in blocks
            for slot, key in enumerate(block["keys"])
            if key in wanted
        }

    def keys_of(self, numbers: Iterable[int]) -> dict[int, str]:
        """Those that were deleted meanwhile are left out."""
        by_block = defaultdict(list)
        for number in numbers:
            by_block[number // SLOTS].append(number)
        blocks = self._blocks.find({"_id": {"$in": list(by_block)}}, {"keys": True})
        keys = {number: block["keys"][number % SLOTS] for block in blocks for number in by_block[block["_id"]]}
        return {number: key for number, key in keys.items() if key is not None}


def _sizes(block: Doc) -> NDArray[np.uint32]:
    return np.frombuffer(block["sizes"], "<u4")
