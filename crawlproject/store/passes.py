"""The record of a user's spider's current pass, and the changes to many rows with which a pass begins or resumes."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from enum import StrEnum

from crawlproject.batching import batches
from crawlproject.model import Status, UrlRow, Via
from crawlproject.policy.urls import key_of
from crawlproject.store.connection import Doc
from crawlproject.store.crawls import Crawl
from crawlproject.store.urls import from_doc

#: A pass asks for a row by setting its `due` to 0, and selects by this cutoff. Time alone makes no row due.
PASS_CUTOFF = 1.0

_RECORD = {"_id": "current"}
_OF_SPIDER = {"request": {"$exists": True}}
_SEEDS = {"request": {"$exists": False}, "via": Via.SEED.value}
_OF_SITEMAP = {"request": {"$exists": False}, "via": Via.SITEMAP.value}
_FAULTS = [Status.RETRY.value, Status.FAILED.value, Status.BLOCKED.value]


class PassStage(StrEnum):
    CLEARING = "clearing"  # what the last pass left is being removed
    STARTING = "starting"  # `start()` may have more to give
    RUNNING = "running"
    FINISHED = "finished"


@dataclass(frozen=True, slots=True)
class PassRecord:
    number: int
    stage: PassStage
    began: float
    arguments: str | None  # a digest of the spider's, since they may be secret; None if they are not known
    refresh: bool = False  # `refresh` began it, so the same command resumes it
    has_cookies: bool = False


class Passes:
    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self._records = crawl.collection("pass")
        self._rows = crawl.urls.collection

    def current(self) -> PassRecord | None:
        doc = self._records.find_one(_RECORD, {"_id": False})
        return PassRecord(**{**doc, "stage": PassStage(doc["stage"])}) if doc else None

    def save(self, record: PassRecord) -> None:
        self._records.replace_one(_RECORD, asdict(record), upsert=True)

    def advance(self, number: int, stage: PassStage) -> None:
        """It never goes back, whatever another worker has noted meanwhile."""
        earlier = list(PassStage)[: list(PassStage).index(stage)]
        self._records.update_one({**_RECORD, "number": number, "stage": {"$in": earlier}}, {"$set": {"stage": stage}})

    def note_cookies(self, number: int) -> None:
        self._records.update_one({**_RECORD, "number": number}, {"$set": {"has_cookies": True}})

    def rows(self, number: int) -> Iterator[UrlRow]:
        return map(from_doc, self._rows.find({**_OF_SPIDER, "pass_number": number}, {"inlinks": False}))

    def redirect_documents(self) -> set[str]:
        """The keys of documents that a redirect led to, and that are not in their URL's own row."""
        found = self._rows.find({**_OF_SPIDER, "via": Via.REDIRECT.value, "document": True}, {"url": True})
        return {doc["_id"] for doc in found if doc["_id"] != key_of(doc["url"])}

    def has_waiting_rows(self) -> bool:
        dues = map(self._crawl.urls.next_due, self._crawl.hosts.names_due(PASS_CUTOFF, float("inf")))
        return any(due is not None and due <= PASS_CUTOFF for due in dues)

    def has_waiting_in_memory(self, number: int) -> bool:
        """Is a row waiting whose request was held only by the process that made it?"""
        waiting = {"due": {"$lte": PASS_CUTOFF}, "state": {"$not": {"$regex": "^skipped"}}}
        return self._has({"pass_number": number, "request": {"$regex": '^{"in_memory"'}, **waiting})

    def has_sitemap_rows(self) -> bool:
        return self._has(_OF_SITEMAP)

    def has_site_spiders_rows(self) -> bool:
        """Only the site spider and its subclasses follow a link with no request of the user's."""
        return self._has({"request": {"$exists": False}, "via": {"$exists": False}})

    def retry_faults(self, number: int, cutoff: float) -> None:
        self._make_due({"pass_number": number, "state": {"$in": _FAULTS}, "due": {"$lte": cutoff}})

    def adopt_rows(self, number: int, cutoff: float) -> None:
        """Make a pass of the rows of a crawl that was stored without one. Those due by the cutoff are waiting."""
        self._set(_OF_SPIDER, pass_number=number)
        self._make_due({**_OF_SPIDER, "due": {"$lte": cutoff}})

    def clear(self, number: int, now: float, reads_sitemaps: bool) -> None:
        """Forget earlier passes' items and requests, and make seeds due again. Recount the hosts afterwards.

        A row that has had a document stays, for `changes` and for indexes. So does one that the user has imported.
        """
        self._crawl.items.collection.delete_many({})
        earlier = {"$or": [_OF_SPIDER] if reads_sitemaps else [_OF_SPIDER, _OF_SITEMAP]}
        earlier_passes = {**earlier, "pass_number": {"$not": {"$gte": number}}}
        unused = self._rows.find({**earlier_passes, "revised": {"$exists": False}}, {"_id": True})
        for keys in batches(doc["_id"] for doc in unused):
            self._crawl.pages.delete(keys)
            self._rows.delete_many({"_id": {"$in": keys}})
        self._set({**earlier_passes, "due": {"$lte": PASS_CUTOFF}}, due=now)
        self._make_due({"$or": [_SEEDS, _OF_SITEMAP]} if reads_sitemaps else _SEEDS)

    def _make_due(self, query: Doc) -> None:
        if self._set(query, due=0.0):
            self._crawl.hosts.wake_all()

    def _set(self, query: Doc, **fields: object) -> int:
        return self._rows.update_many(query, {"$set": {**fields, "version": secrets.randbits(62)}}).matched_count

    def _has(self, query: Doc) -> bool:
        return self._rows.find_one(query, {"_id": True}) is not None
