"""The crawl database: one row per URL, keyed by host and hash."""

from __future__ import annotations

import secrets
from collections.abc import Collection as Many
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import MISSING, fields
from itertools import compress
from operator import attrgetter, is_not
from typing import Any, NamedTuple

from pymongo import IndexModel, UpdateOne
from pymongo.collection import Collection
from pymongo.errors import BulkWriteError

from crawlproject import limits
from crawlproject.batching import batches
from crawlproject.model import SKIPPED_STATES, Change, Revision, Role, Status, UrlRow, Usage, Via
from crawlproject.policy.urls import origin_of
from crawlproject.store.connection import Doc
from crawlproject.store.cursors import find_by_keys

_NAMES = [entry.name for entry in fields(UrlRow) if entry.name not in ("key", "status")]
_VALUES = attrgetter(*_NAMES)
_ALWAYS_STORED = ("due", "score")  # the queue's index sorts by them
_DEFAULTS = [
    MISSING if entry.name in _ALWAYS_STORED else entry.default for entry in fields(UrlRow) if entry.name in _NAMES
]
STATES = [status.value for status in Status if status is not Status.SKIPPED] + list(SKIPPED_STATES.values())
_STATUSES = {state: Status(state.partition(":")[0]) for state in STATES}
_REVISITED = [status.value for status in Status if status not in (Status.UNFETCHED, Status.SKIPPED)]
_ENUMS: dict[str, Any] = {"via": Via, "role": Role, "held": Status, "change": Change}
_CREDITS_PER_VERSION = 2**20  # versions are random, and each credit adds one
_DUPLICATE_KEY = 11000
_BATCH = 2000


class ResponseKind(NamedTuple):
    rows: int
    status: Status
    reason: str | None = None
    document: bool = False
    noindex: bool = False
    content_type: str | None = None
    opted_out: bool = False
    own_usage: Usage | None = None
    site_usage: Usage | None = None


def to_doc(row: UrlRow) -> Doc:
    doc: Doc = {"_id": row.key, "host": row.host, "state": row.state}
    values = _VALUES(row)  # every default is None, False, 0 or an enum's member, so identity will do
    doc.update(compress(zip(_NAMES, values, strict=True), map(is_not, values, _DEFAULTS)))
    if row.metadata:
        doc["metadata"] = list(row.metadata.items())  # its keys are the user's, and may hold `.` or `$`
    if row.comparable:
        doc["likeness"] = [mark for mark in (row.digest, row.canonical, row.latest_digest) if mark]
    return doc


def from_doc(doc: Doc) -> UrlRow:
    del doc["host"]
    doc.pop("likeness", None)
    for name, kind in _ENUMS.items():
        if name in doc:
            doc[name] = kind(doc[name])
    if "metadata" in doc:
        doc["metadata"] = dict(doc["metadata"])
    if "log" in doc:
        doc["log"] = [Revision(*revision) for revision in doc["log"]]
    return UrlRow(key=doc.pop("_id"), status=_STATUSES[doc.pop("state")], **doc)


def keys_of(host: str) -> Doc:
    return {"$gte": f"{host} ", "$lt": f"{host}!"}


class Urls:
    def __init__(self, collection: Collection[Doc]) -> None:
        self.collection = collection

    def create_indexes(self) -> None:
        self.collection.create_indexes([
            IndexModel([("host", 1), ("state", 1), ("due", 1), ("score", -1)], name="queue"),
            IndexModel(
                [("likeness", 1), ("duplicate_of", 1)], name="likeness",
                partialFilterExpression={"likeness": {"$exists": True}},
            ),
            IndexModel("revised", name="revised", sparse=True),
        ])  # fmt: skip

    def get(self, key: str) -> UrlRow | None:
        doc = self.collection.find_one({"_id": key})
        return from_doc(doc) if doc else None

    def get_many(self, keys: Iterable[str]) -> Iterator[UrlRow]:
        for batch in batches(keys, _BATCH):
            yield from map(from_doc, find_by_keys(self.collection, batch, batch_size=_BATCH + 1))

    def write(self, changes: Sequence[tuple[UrlRow | None, UrlRow]]) -> set[str]:
        """Store each row, if it is still as it was before. Gives the keys of those that someone else changed first."""
        version = secrets.randbits(62)
        inserts, updates = [], []
        for before, row in changes:
            row.version = version
            if before is None:
                inserts.append(to_doc(row))
            else:
                updates.append(_update(before, row))
        landed = self._insert(inserts) if inserts else True
        if updates:
            landed &= self.collection.bulk_write(updates, ordered=False).modified_count == len(updates)
        if landed:
            return set()
        return self._not_written({row.key for _, row in changes}, version)

    def _not_written(self, keys: set[str], version: int) -> set[str]:
        return keys - {row.key for row in self.get_many(keys) if 0 <= row.version - version < _CREDITS_PER_VERSION}

    def _insert(self, docs: list[Doc]) -> bool:
        try:
            self.collection.insert_many(docs, ordered=False)
        except BulkWriteError as failure:
            errors = failure.details["writeErrors"]
            if failure.details.get("writeConcernErrors") or any(error["code"] != _DUPLICATE_KEY for error in errors):
                raise
            return False
        return True

    def credit(self, credits: Mapping[str, tuple[float, list[list[str]]]]) -> None:
        """Add score and inlinks. The version moves on, so that a write of the row as it was cannot erase them."""
        updates = []
        for key, (score, new) in credits.items():
            change: Doc = {"$inc": {"score": score, "version": 1}}
            if new:
                change["$push"] = {"inlinks": {"$each": new, "$slice": limits.INLINKS_PER_URL}}
            updates.append(UpdateOne({"_id": key}, change))
        self.collection.bulk_write(updates, ordered=False)

    # A host's queue. The range of keys in each query sends it to the host's own shard.

    def best_new(self, host: str, limit: int, excluded: Many[str] = ()) -> list[UrlRow]:
        query = {**self._of(host, excluded), "state": Status.UNFETCHED.value}
        return self._queue(query, limit)

    def most_overdue(self, host: str, cutoff: float, limit: int, excluded: Many[str] = ()) -> list[UrlRow]:
        query = {**self._of(host, excluded), "state": {"$in": _REVISITED}, "due": {"$lte": cutoff}}
        return self._queue(query, limit)

    def next_due(self, host: str) -> float | None:
        query = {**self._of(host), "state": {"$in": [Status.UNFETCHED.value, *_REVISITED]}}
        return next((row.due for row in self._queue(query, 1)), None)

    def _of(self, host: str, excluded: Many[str] = (), unreserved: bool = False) -> Doc:
        keys = {**keys_of(host), "$nin": list(excluded)} if excluded else keys_of(host)
        return {"host": host, "_id": keys, **({"reserved": None} if unreserved else {})}

    def _queue(self, query: Doc, limit: int) -> list[UrlRow]:
        order = [("due", 1), ("score", -1)]
        found = self.collection.find(
            query, {"inlinks": False, "log": False}, sort=order, limit=limit, batch_size=limit, hint="queue"
        )
        return list(map(from_doc, found))

    def due_by_score(self, host: str, cutoff: float, limit: int | None) -> Iterator[tuple[float, str]]:
        """The score and key of the host's due URLs that no segment holds: the best `limit` new and known ones."""
        new = {"state": Status.UNFETCHED.value, "due": 0.0}
        for query in (new, {"state": {"$in": _REVISITED}, "due": {"$lte": cutoff}}):
            found = self.collection.find({**self._of(host, unreserved=True), **query}, {"score": True}, hint="queue")
            if limit:
                found = found.sort("score", -1).limit(limit)
            yield from ((doc["score"], doc["_id"]) for doc in found)

    def reserve(self, keys: list[str], segment: str) -> int:
        self.collection.create_index(
            [("reserved", 1), ("host", 1), ("score", -1)], name="reserved",
            partialFilterExpression={"reserved": {"$exists": True}},
        )  # fmt: skip
        change = {"$set": {"reserved": segment, "version": secrets.randbits(62)}}
        return self.collection.update_many({"_id": {"$in": keys}, "reserved": None}, change).modified_count

    def unreserve(self, segment: str) -> None:
        change = {"$unset": {"reserved": True}, "$set": {"version": secrets.randbits(62)}}
        self.collection.update_many({"reserved": segment}, change)

    def in_segment(self, host: str, segment: str, limit: int, excluded: Many[str] = ()) -> list[UrlRow]:
        query = {**self._of(host, excluded), "reserved": segment}
        return list(map(from_doc, self.collection.find(query, sort=[("score", -1)], limit=limit, hint="reserved")))

    def make_due(self, now: float, states: Sequence[str] = _REVISITED) -> None:
        change = {"$set": {"due": now, "version": secrets.randbits(62)}}
        self.collection.update_many({"state": {"$in": list(states)}, "due": {"$gt": now}}, change)

    def make_kept_due(self, host: str, reason: str, due: float) -> None:
        """The host's rows that wait for this reason, and its documents whose last request failed."""
        failed = {"state": {"$in": [Status.RETRY.value, Status.FAILED.value]}, "due": {"$gt": due}}
        query = {**self._of(host), **failed, "$or": [{"reason": reason}, {"document": True}]}
        self.collection.update_many(query, {"$set": {"due": due, "version": secrets.randbits(62)}})

    def ask_again(self, keys: list[str], segment: str | None) -> None:
        """Put them at the head of their queue."""
        change = {"due": 0.0, "version": secrets.randbits(62), **({"reserved": segment} if segment else {})}
        self.collection.update_many({"_id": {"$in": keys}}, {"$set": change})

    def fetch_anew(self, keys: Iterable[str], due: float) -> None:
        """Make them due by then, and forget their validators."""
        change = {
            "$min": {"due": due},
            "$set": {"version": secrets.randbits(62)},
            "$unset": {"etag": True, "last_modified": True},
        }
        for batch in batches(keys, _BATCH):
            self.collection.update_many({"_id": {"$in": batch}}, change)

    def forget_validators(self) -> None:
        change = {"$set": {"version": secrets.randbits(62)}, "$unset": {"etag": True, "last_modified": True}}
        self.collection.update_many({"digest": {"$exists": True}}, change)

    def touch_documents(self, host: str, now: float, run_started: float) -> None:
        """Have every follower get the host's documents again."""
        documents = {"_id": keys_of(host), "document": True}
        self.collection.update_many({**documents, "revised": {"$lt": run_started}}, {"$unset": {"change": True}})
        self.collection.update_many(documents, {"$set": {"revised": now, "version": secrets.randbits(62)}})

    def withdrawn_between(self, start: float, end: float) -> Iterator[str]:
        """The keys of rows that lost their response in that time, and have had none since."""
        query = {"revised": {"$gte": start, "$lt": end}, "digest": None, "redirect_to": None}
        return (doc["_id"] for doc in self.collection.find(query, {"_id": True}, hint="revised"))

    def trust_as_private(self) -> None:
        """Let every URL that has given a response be on a private address."""
        self.collection.update_many({"http_status": {"$exists": True}}, {"$set": {"from_private": True}})

    def drop_fields(self, renamed: Mapping[str, str], dropped: Sequence[str]) -> None:
        """For a migration, before any row is read."""
        having = {"$or": [{name: {"$exists": True}} for name in (*renamed, *dropped)]}
        self.collection.update_many(having, {"$rename": dict(renamed), "$unset": dict.fromkeys(dropped, True)})

    def sample_documents(self, host: str, size: int, excluded: Many[str]) -> list[str]:
        """The keys of some whose last request went well. Keys are hashes, so the first few are a random sample."""
        well = {"document": True, "state": {"$in": [Status.FETCHED.value, Status.NOTMODIFIED.value]}}
        query = {"_id": {**keys_of(host), "$nin": list(excluded)}, **well}
        return [doc["_id"] for doc in self.collection.find(query, {"_id": True}, limit=size, hint="_id_")]

    def count_documents(self, host: str | None = None, limit: int | None = None) -> int:
        if host is None:
            return self.collection.count_documents({"document": True})
        query = {**self._of(host), "state": {"$in": _REVISITED}, "document": True}
        bound: Doc = {"limit": limit} if limit else {}
        return self.collection.count_documents(query, hint="queue", **bound)

    def count_due(self, hosts: Sequence[str], cutoff: float) -> int:
        """Rows that have had a turn before, and are due for another."""
        query = {"state": {"$in": _REVISITED}, "due": {"$lte": cutoff}}
        return sum(
            self.collection.count_documents({"host": {"$in": names}, **query}, hint="queue")
            for names in batches(hosts, _BATCH)
        )

    def seed_origins(self, host: str) -> list[str]:
        """The home page of each origin on which the host has a seed. It reads all the host's rows."""
        seeds = self.collection.find({"_id": keys_of(host), "via": Via.SEED.value}, {"url": True})
        return sorted({f"{origin_of(doc['url'])}/" for doc in seeds})

    def count_states(self, host: str) -> tuple[dict[str, int], int]:
        """Its rows by state, and how many of them were ever requested."""
        sums = {
            "_id": "$state",
            "rows": {"$sum": 1},
            "spent": {"$sum": {"$cond": [{"$gt": ["$fetched_at", None]}, 1, 0]}},
        }
        groups = list(self.collection.aggregate([{"$match": self._of(host)}, {"$group": sums}], hint="queue"))
        return {doc["_id"]: doc["rows"] for doc in groups}, sum(doc["spent"] for doc in groups)

    def count_responses(self, hosts: Iterable[str], states: Many[str]) -> Iterator[ResponseKind]:
        """It reads every row that it counts."""
        names = ("state", "reason", "document", "noindex", "content_type", "opted_out", "own_usage", "site_usage")
        sums = {"_id": {name: f"${name}" for name in names}, "rows": {"$sum": 1}}
        for batch in batches(hosts, _BATCH):
            chosen = {"host": {"$in": batch}, "state": {"$in": list(states)}}
            for doc in self.collection.aggregate([{"$match": chosen}, {"$group": sums}], hint="queue"):
                yield ResponseKind(doc["rows"], _STATUSES[doc["_id"].pop("state")], **doc["_id"])

    # Copies.

    def originals_like(self, marks: Many[str]) -> Iterator[UrlRow]:
        """Rows that are no copy, and have one of these digests or name one of these URLs as canonical."""
        query = {"likeness": {"$in": list(marks), "$exists": True}, "duplicate_of": None}
        return map(from_doc, self.collection.find(query, hint="likeness", batch_size=_BATCH))

    def copies_of(self, url: str, marks: Many[str]) -> Iterator[UrlRow]:
        query = {"likeness": {"$in": list(marks), "$exists": True}, "duplicate_of": url}
        return map(from_doc, self.collection.find(query, hint="likeness", batch_size=_BATCH))

    # Listings. They page by key, so a slow reader loses no cursor.

    def scan(
        self,
        *,
        statuses: Many[Status] = (),
        host: str | None = None,
        segment: str | None = None,
        documents: bool = False,
        stored: bool = False,
        batch: int = _BATCH,
        after: str = "",
    ) -> Iterator[UrlRow]:
        """Rows by host. `documents`: only those with a current document. `stored`: only those with a response."""
        query: Doc = {}
        if statuses:
            query["state"] = {"$in": [state for state, status in _STATUSES.items() if status in statuses]}
        if segment:
            query["segment"] = segment
        if documents:
            query["document"] = True
        if stored:
            query["$or"] = [{"digest": {"$exists": True}}, {"redirect_to": {"$exists": True}}]
        keys = {**(keys_of(host) if host else {}), "$gt": after}
        while docs := list(self.collection.find({**query, "_id": keys}, sort=[("_id", 1)], limit=batch, hint="_id_")):
            keys = {**keys, "$gt": docs[-1]["_id"]}
            last = len(docs) < batch
            yield from map(from_doc, docs)
            if last:
                return

    def in_states(self, hosts: Iterable[str], states: Many[str]) -> Iterator[UrlRow]:
        """By host. It reads only the rows that it gives, however many others the hosts have."""
        for batch in batches(hosts, _BATCH):
            query = {"host": {"$in": batch}, "state": {"$in": list(states)}}
            yield from map(from_doc, self.collection.find(query, sort=[("host", 1)], hint="queue", batch_size=_BATCH))

    def revised_since(self, moment: float) -> Iterator[UrlRow]:
        """Rows whose document appeared, changed or was withdrawn, oldest first."""
        query: Doc = {"revised": {"$gte": moment}}
        order = [("revised", 1)]
        while docs := list(self.collection.find(query, {"revised": True}, sort=order, limit=_BATCH, hint="revised")):
            last = docs[-1]["revised"]  # a commit gives all its rows one time, so take all the rows that have it
            keys = {doc["_id"] for doc in [*docs, *self.collection.find({"revised": last}, {"_id": True})]}
            yield from sorted(self.get_many(keys), key=lambda row: (row.revised, row.key))
            query = {"revised": {"$gt": last}}


def _update(before: UrlRow, row: UrlRow) -> UpdateOne:
    old, new = to_doc(before), to_doc(row)
    changed = {name: value for name, value in new.items() if old.get(name) != value}
    if dropped := old.keys() - new.keys():
        change = {"$set": changed, "$unset": dict.fromkeys(dropped, True)}
        return UpdateOne({"_id": row.key, "version": before.version}, change)
    # A filter on `_id` alone skips the query planner, which is a third of an update's cost.
    merged = {"$mergeObjects": ["$$ROOT", {"$literal": changed}]}
    unless_stale = {"$cond": [{"$eq": ["$version", before.version]}, merged, "$$ROOT"]}
    return UpdateOne({"_id": row.key}, [{"$replaceWith": unless_stale}])
