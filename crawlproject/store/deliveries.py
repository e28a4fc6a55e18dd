"""What each output has been given: one record for the output, and one for each URL."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import NamedTuple

from pymongo import ReplaceOne
from xxhash import xxh3_64_hexdigest

from crawlproject.model import Role, Status, UrlRow
from crawlproject.store.connection import Doc
from crawlproject.store.crawls import Crawl
from crawlproject.store.lease import Lease
from crawlproject.store.urls import from_doc
from crawlproject.store.workers import Workers

UNSURE = ""  # the stamp of a chunk that may or may not have arrived
_BATCH = 2000
_NO_DOCUMENT = [Status.GONE.value, Status.REDIRECTED.value, Status.DUPLICATE.value, Status.BLOCKED.value]


class Fate(StrEnum):
    UNSURE = "unsure"  # it was on its way, and may or may not have arrived
    HELD = "held"
    DELETED = "deleted"
    REJECTED = "rejected"


class Delivery(NamedTuple):
    fate: Fate
    stamp: str = ""  # names the version that met this fate


@dataclass(slots=True)
class Position:
    """How far an output has got."""

    since: float | None = None  # what was revised before this has been sent; None until a first pass has ended
    beside_writer: bool = False  # the crawl was being changed during the last pass
    inherited: bool | None = None  # it held documents before we sent any; None until it has been asked
    unflushed: bool = False
    shortfall: int = 0  # how many fewer documents it counts than it accepted, even straight after a full pass


class Deliveries:
    def __init__(self, crawl: Crawl, output: str) -> None:
        self._crawl = crawl
        self._mine = {"_id": output}
        self._outputs = crawl.collection("outputs")
        self._senders = Workers(crawl.collection("senders"), crawl.id)
        self._sent = crawl.collection(f"sent.{xxh3_64_hexdigest(output.encode())}")

    @contextmanager
    def locked(self, wait: Callable[[], None]) -> Iterator[None]:
        """One process sends at a time, or an old version could overtake a new one. A dead one's lock is free."""
        self._outputs.update_one(self._mine, {"$setOnInsert": {"lock": None}}, upsert=True)
        with closing(Lease(self._senders)) as lease, lease.lock(self._outputs, self._mine, wait):
            yield

    def position(self) -> Position:
        doc = self._outputs.find_one(self._mine) or {}
        return Position(**{name: doc[name] for name in Position.__dataclass_fields__ if name in doc})

    def save(self, position: Position) -> None:
        self._outputs.update_one(self._mine, {"$set": asdict(position)}, upsert=True)

    def takes_chunks(self) -> bool:
        """Whether the user has asked for a search server to hold chunks in place of pages."""
        return bool((self._outputs.find_one(self._mine) or {}).get("takes_chunks"))

    def note_takes_chunks(self, takes_chunks: bool) -> None:
        self._outputs.update_one(self._mine, {"$set": {"takes_chunks": takes_chunks}}, upsert=True)

    def get_many(self, keys: Iterable[str]) -> dict[str, Delivery]:
        found = self._sent.find({"_id": {"$in": list(keys)}}, batch_size=_BATCH + 1)
        return {doc["_id"]: Delivery(Fate(doc["fate"]), doc["stamp"]) for doc in found}

    def record(self, deliveries: Mapping[str, Delivery]) -> None:
        writes = [ReplaceOne({"_id": key}, entry._asdict(), upsert=True) for key, entry in deliveries.items()]
        self._sent.bulk_write(writes, ordered=False)

    def keys_sent(self) -> Iterator[str]:
        """Of the documents that it may have."""
        return (doc["_id"] for doc in self._sent.find({"fate": {"$ne": Fate.DELETED.value}}, {"_id": True}))

    def count_held(self) -> int:
        self._sent.create_index("fate")
        return self._sent.count_documents({"fate": Fate.HELD.value})

    def doubt_all(self) -> None:
        self._sent.update_many({}, {"$set": {"fate": Fate.UNSURE.value}})

    def forget_all(self) -> None:
        self._sent.drop()

    def crawl_has_writer(self) -> bool:
        return self._crawl.workers.any_registered()

    def candidates(self, inherited: bool) -> Iterator[UrlRow]:
        """Rows that have or had a document. `inherited` adds the pages for which another crawler may have made one."""
        kinds: list[Doc] = [{"revised": {"$exists": True}}]
        if inherited:
            unreadable = {"digest": {"$exists": True}, "role": {"$nin": [Role.SCRIPT, Role.ASSET]}}
            kinds += [{"state": {"$in": _NO_DOCUMENT}}, unreadable]
        rows, last = self._crawl.urls.collection, ""
        while docs := list(
            rows.find({"$or": kinds, "_id": {"$gt": last}}, sort=[("_id", 1)], limit=_BATCH, hint="_id_")
        ):
            last = docs[-1]["_id"]
            yield from map(from_doc, docs)


class SentChunks:
    """The chunks that an output has of each document: a stamp for each id, by the document's key."""

    def __init__(self, crawl: Crawl, output: str) -> None:
        self._sent = crawl.collection(f"sent.{xxh3_64_hexdigest(output.encode())}.chunks")

    def get_many(self, keys: Iterable[str]) -> defaultdict[str, dict[str, str]]:
        found = self._sent.find({"_id": {"$in": list(keys)}})
        return defaultdict(dict, {doc["_id"]: doc["stamps"] if doc["sure"] else _doubted(doc) for doc in found})

    def record(self, stamps: Mapping[str, Mapping[str, str]]) -> None:
        writes: list[ReplaceOne[Doc]] = []
        for key, by_id in stamps.items():
            sure = sum(stamp != UNSURE for stamp in by_id.values())
            writes.append(ReplaceOne({"_id": key}, {"stamps": by_id, "sure": sure}, upsert=True))
        self._sent.bulk_write(writes, ordered=False)

    def forget(self, keys: Iterable[str]) -> None:
        self._sent.delete_many({"_id": {"$in": list(keys)}})

    def totals(self) -> tuple[int, int]:
        """How many documents it has, and how many chunks for sure."""
        sums = {"_id": None, "documents": {"$sum": 1}, "chunks": {"$sum": "$sure"}}
        found = next(self._sent.aggregate([{"$group": sums}]), {})
        return found.get("documents", 0), found.get("chunks", 0)

    def doubt_all(self) -> None:
        self._sent.update_many({}, {"$set": {"sure": 0}})


def _doubted(doc: Doc) -> dict[str, str]:
    return dict.fromkeys(doc["stamps"], UNSURE)
