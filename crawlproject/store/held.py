"""Answers that are held back until they are accepted. Losing one is harmless, since its URL stays due."""

from __future__ import annotations

from collections.abc import Collection as Many
from collections.abc import Iterator, Sequence

import msgspec
import zstandard
from pymongo import ReplaceOne
from pymongo.collection import Collection

from crawlproject.limits import MIB
from crawlproject.model import Outcome
from crawlproject.store.connection import Doc
from crawlproject.store.urls import keys_of

_LARGEST = 12 * MIB  # MongoDB's limit for a document is 16
_BATCH = 100


class HeldOutcomes:
    def __init__(self, collection: Collection[Doc]) -> None:
        self.collection = collection

    def write(self, run: str, answers: Sequence[tuple[str, Outcome]]) -> list[Outcome]:
        """Each comes with the id of its group. Gives those that cannot be stored as they are."""
        writes, unfit = [], []
        for group, outcome in answers:
            if (packed := _pack(outcome)) is None:
                unfit.append(outcome)
            else:
                doc = {"run": run, "group": group, "outcome": packed}
                writes.append(ReplaceOne({"_id": outcome.row.key}, doc, upsert=True))
        if writes:
            self.collection.bulk_write(writes, ordered=False)
        return unfit

    def take(self, host: str, run: str, groups: Many[str]) -> Iterator[list[tuple[str, Outcome]]]:
        """In batches. Each is deleted when the next is asked for."""
        keys = keys_of(host)
        query = {"run": run, "group": {"$in": list(groups)}}
        while docs := list(self.collection.find({**query, "_id": keys}, sort=[("_id", 1)], limit=_BATCH)):
            yield [(doc["group"], _unpack(doc["outcome"])) for doc in docs]
            self.collection.delete_many({"_id": {"$in": [doc["_id"] for doc in docs]}})
            keys = {**keys, "$gt": docs[-1]["_id"]}

    def discard(self, host: str) -> int:
        return self.collection.delete_many({"_id": keys_of(host)}).deleted_count


def _pack(outcome: Outcome) -> bytes | None:
    """A user's pipeline may have put anything on the page."""
    try:
        packed = zstandard.compress(msgspec.msgpack.encode(outcome, enc_hook=str), 1)
        _unpack(packed)
    except (msgspec.MsgspecError, UnicodeError, OverflowError):
        return None
    return packed if len(packed) <= _LARGEST else None


def _unpack(packed: bytes) -> Outcome:
    return msgspec.msgpack.decode(zstandard.decompress(packed), type=Outcome, strict=False)
