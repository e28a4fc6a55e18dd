"""Reads that keep their place, however long the reader pauses. MongoDB closes a cursor after ten idle minutes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from pymongo.collection import Collection
from pymongo.errors import ConnectionFailure, CursorNotFound

D = TypeVar("D", bound=Mapping[str, Any])

_LOST_CURSOR = (CursorNotFound, ConnectionFailure)  # the driver retries a query, but not the fetch of its next batch


def find_by_keys(collection: Collection[D], keys: Iterable[str], **options: Any) -> Iterator[D]:
    """The documents that have these keys, in no set order. `options` are those of `find`."""
    left = set(keys)
    while left:
        asked = len(left)
        try:
            for doc in collection.find({"_id": {"$in": list(left)}}, **options):
                left.discard(doc["_id"])
                yield doc
            return
        except _LOST_CURSOR:
            if len(left) == asked:
                raise


def find_in_order(collection: Collection[D], query: Mapping[str, Any]) -> Iterator[D]:
    """The documents that match, in order of key."""
    last: D | None = None
    while True:
        resumed_after = last
        # `min` follows the index, where `$gt` would match only keys of the same type.
        bound = None if last is None else {"_id": last["_id"]}
        try:
            for doc in collection.find(query, sort=[("_id", 1)], hint="_id_", min=bound):
                if last is resumed_after and last is not None and doc["_id"] == last["_id"]:
                    continue
                last = doc
                yield doc
            return
        except _LOST_CURSOR:
            if last is resumed_after:
                raise
