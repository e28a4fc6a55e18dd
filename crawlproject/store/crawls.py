"""The crawls in a store. Each has a catalogue entry and collections of its own."""

from __future__ import annotations

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from typing import Any

import zstandard
from pymongo import ReturnDocument
from pymongo.collection import Collection

from crawlproject.errors import CrawlError, UsageError
from crawlproject.model import UrlRow
from crawlproject.store.connection import Doc, Store
from crawlproject.store.hosts import Hosts
from crawlproject.store.items import Items
from crawlproject.store.lease import Lease
from crawlproject.store.pages import Pages
from crawlproject.store.segments import Segments
from crawlproject.store.urls import Urls
from crawlproject.store.workers import Workers

FORMAT = 3  # crawldb/migrate.py brings older crawls up to it
HIDDEN_PREFIX = "(preview) "  # of crawls that last only as long as one command
SHARED_COLLECTIONS = ("roots", "segments", "workers")


@dataclass(frozen=True, slots=True)
class RunRecord:
    """The current or last run, which all its workers share."""

    id: str
    started: float
    mode: str  # `stream`, `rounds` or `segment`
    segment: str | None  # in rounds: None before the first and after the last
    round: int = 0
    requested: int = 0  # drawn from `max_pages`


@dataclass(frozen=True, slots=True)
class Migration:
    """How far a migration has got."""

    source: int  # the format that it began with
    has_private_seed: bool
    last_key: str = ""


@dataclass(frozen=True, slots=True)
class Entry:
    """A crawl's catalogue entry, as it was when read."""

    name: str
    created: float
    counts: dict[str, int]  # rows by UrlRow.state
    format: int
    migration: Migration | None = None
    roots_version: int = 0  # grows with each batch of new seeds
    judged_roots: int = 0  # the version by which the rows were last judged
    options: str | None = None  # the last run's, as JSON
    rules: str | None = None  # those by which the rows were last judged, as JSON
    run: RunRecord | None = None
    spider: str | None = None  # the user's spider whose requests it holds
    safeguards: str | None = None  # the last run's, each with the file that gave it, as JSON
    page_editors: str | None = None  # the user's classes that saw the last run's pages, with their versions, as JSON
    succeeded_at: float | None = None  # when a run last ended without an error
    refiltering: bool = False  # a change of rules has reached only some of the rows
    ranked_at: float | None = None  # when `rank` last replaced the scores
    capped: bool = False  # some links to other sites, or to assets, have no row
    pruned_until: float = 0.0  # the versions that were replaced before this have been deleted
    unfed_since: float | None = None  # when a run began that was killed before it wrote its feeds


class Crawl:
    def __init__(self, store: Store, doc: Doc) -> None:
        if doc["format"] > FORMAT:
            raise CrawlError(
                f'The crawl "{doc["_id"]}" is stored in format {doc["format"]}, and this crawlproject reads up to '
                f"{FORMAT}. Upgrade crawlproject."
            )
        self.store = store
        self.name: str = doc["_id"]
        self.id: str = doc["id"]
        self.is_current = doc["format"] == FORMAT and "migration" not in doc  # when it was found
        self._catalogue = store.database["crawls"]
        self._mine = {"_id": self.name, "id": self.id}
        self.urls = Urls(self.collection("urls"))
        self.hosts = Hosts(self.collection("hosts"))
        self.pages = Pages(self.collection("pages"), self.collection("versions"))
        self.items = Items(self.collection("items"))
        self.segments = Segments(store.database["segments"], self.id)
        self.workers = Workers(store.database["workers"], self.id)

    def collection(self, name: str) -> Collection[Doc]:
        """A collection of this crawl's own, which is dropped with it."""
        return self.store.database[f"{self.id}.{name}"]

    def entry(self) -> Entry:
        return self._entry(self._catalogue.find_one(self._mine))

    def _entry(self, doc: Doc | None) -> Entry:
        if doc is None:
            raise CrawlError(f'The crawl "{self.name}" has been dropped.')
        known = {name: doc[name] for name in Entry.__dataclass_fields__ if name in doc}
        counts = {state: count for state, count in doc["counts"].items() if count > 0}
        run = RunRecord(**doc["run"]) if "run" in doc else None
        migration = Migration(**doc["migration"]) if "migration" in doc else None
        return Entry(**{**known, "name": self.name, "counts": counts, "run": run, "migration": migration})

    def note(self, **fields: Any) -> None:
        """Set fields of the entry."""
        plain = {name: asdict(value) if isinstance(value, RunRecord) else value for name, value in fields.items()}
        self._catalogue.update_one(self._mine, {"$set": plain})

    def note_unfed(self, moment: float) -> None:
        """Have the next `-o` feed get what is revised from this moment on."""
        self._catalogue.update_one(self._mine, [{"$set": {"unfed_since": {"$min": ["$unfed_since", moment]}}}])

    def begin_migration(self) -> None:
        """Raise an older format at once, so that an older release refuses the crawl instead of misreading it."""
        began = {"source": "$format", "has_private_seed": {"$eq": ["$private_seed", True]}}
        older = {**self._mine, "format": {"$lt": FORMAT}}
        self._catalogue.update_one(older, [{"$set": {"format": FORMAT, "migration": began}}])

    def end_migration(self) -> None:
        self._catalogue.update_one(self._mine, {"$unset": {"migration": True, "private_seed": True}})

    def count(self, changes: Mapping[str, int]) -> Entry:
        increments = {f"counts.{state}": change for state, change in changes.items() if change}
        if not increments:
            return self.entry()
        return self._entry(
            self._catalogue.find_one_and_update(self._mine, {"$inc": increments}, return_document=ReturnDocument.AFTER)
        )

    def stored_counts(self) -> dict[str, int]:
        """As they are, even if a crash has left one below zero."""
        return dict((self._catalogue.find_one(self._mine, {"counts": True}) or {}).get("counts", {}))

    def draw_pages(self, wanted: int, limit: int) -> int:
        """Take up to `wanted` of the run's `max_pages`, or give some back with a negative number."""
        drawn = {"$max": ["$run.requested", limit]}
        change = [{"$set": {"run.requested": {"$min": [drawn, {"$add": ["$run.requested", wanted]}]}}}]
        run = self._entry(self._catalogue.find_one_and_update(self._mine, change)).run
        return min(wanted, max(limit - run.requested, 0)) if run else 0

    def lock(self, lease: Lease) -> AbstractContextManager[None]:
        """The lock under which a run or a round is set up."""
        return lease.lock(self._catalogue, self._mine, lambda: time.sleep(0.05))

    def add_roots(self, roots: set[str]) -> None:
        packed = zstandard.compress("\n".join(roots).encode())
        self.store.database["roots"].insert_one({"crawl": self.id, "roots": packed})
        self._catalogue.update_one(self._mine, {"$inc": {"roots_version": 1}})

    def roots(self) -> Iterator[str]:
        """The sites and folders of all the seeds that the crawl has been given."""
        for doc in self.store.database["roots"].find({"crawl": self.id}):
            yield from zstandard.decompress(doc["roots"]).decode().split("\n")

    def rows_in(self, states: Sequence[str]) -> Iterator[UrlRow]:
        """The rows that have these `UrlRow.state`s, by host. For rare states this is far quicker than a scan."""
        counts = self.entry().counts
        states = [state for state in states if state in counts]
        return self.urls.in_states(self.hosts.names_having(states), states) if states else iter(())

    def drop(self) -> None:
        """The crawl goes in one step. If the deletion of its data is cut short, a later command finishes it."""
        self.store.database["dropped"].replace_one({"_id": self.id}, {}, upsert=True)
        self._catalogue.delete_one(self._mine)
        _delete_dropped(self.store)


def _delete_dropped(store: Store) -> None:
    database = store.database
    for crawl in [doc["_id"] for doc in database["dropped"].find()]:
        if database["crawls"].find_one({"id": crawl}) is None:
            for name in database.list_collection_names(filter={"name": {"$regex": f"^{crawl}\\."}}):
                database.drop_collection(name)
            for name in SHARED_COLLECTIONS:
                database[name].delete_many({"crawl": crawl})
            database["dropped"].delete_one({"_id": crawl})


def crawl_names(store: Store, hidden: bool = False) -> list[str]:
    names = (doc["_id"] for doc in store.database["crawls"].find({}, {"_id": True}).sort("_id"))
    return [name for name in names if name.startswith(HIDDEN_PREFIX) == hidden]


def find_or_add_crawl(store: Store, name: str) -> Crawl:
    """The crawl as it is stored, which may be in an older format."""
    _delete_dropped(store)
    fresh = {"id": f"c{secrets.token_hex(6)}", "format": FORMAT, "created": store.now(), "counts": {}}
    doc = store.database["crawls"].find_one_and_update(
        {"_id": name}, {"$setOnInsert": fresh}, upsert=True, return_document=ReturnDocument.AFTER
    )
    assert doc is not None
    return _ready(store, doc)


def find_crawl(store: Store, name: str | None) -> Crawl:
    """The crawl as it is stored, which may be in an older format. The name may be left out while there is only one."""
    if name is None:
        names = crawl_names(store)
        if len(names) != 1:
            raise UsageError(f"Say which crawl, with --crawl NAME. {_choices(names)}" if names else _choices(names))
        name = names[0]
    doc = store.database["crawls"].find_one({"_id": name})
    if doc is None:
        _delete_dropped(store)
        raise UsageError(f'There is no crawl "{name}". {_choices(crawl_names(store))}')
    return _ready(store, doc)


def _ready(store: Store, doc: Doc) -> Crawl:
    crawl = Crawl(store, doc)
    if not doc.get("indexed"):
        crawl.urls.create_indexes()
        crawl.hosts.create_indexes()
        crawl.pages.versions.create_indexes()
        crawl.note(indexed=True)
    return crawl


def _choices(names: list[str]) -> str:
    if not names:
        return "The store holds no crawl yet. Start one with seeds, as in: crawlproject run https://example.com"
    return f"The store holds: {', '.join(names[:10])}{', …' if len(names) > 10 else '.'}"
