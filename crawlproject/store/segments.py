"""Segments: one for each run or round, and one for each `generate`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count

from pymongo.collection import Collection
from pymongo.errors import DuplicateKeyError

from crawlproject.store.connection import Doc


@dataclass(frozen=True, slots=True)
class Segment:
    name: str
    created: float
    generated: int | None = None  # URLs reserved for it
    run: str | None = None  # the last run that worked on it
    started: float | None = None
    finished: float | None = None  # its latest commit
    tally: dict[str, int] = field(default_factory=dict)  # requested URLs, by the status that they ended in
    earlier: dict[str, int] = field(default_factory=dict)  # the part of `tally` that is not the last run's


def _segment(doc: Doc) -> Segment:
    return Segment(**{name: doc[name] for name in Segment.__dataclass_fields__ if name in doc})


class Segments:
    def __init__(self, collection: Collection[Doc], crawl: str) -> None:
        self._collection = collection
        self._crawl = crawl

    def create(self, now: float) -> str:
        """Named as Nutch names them, by the time. A second one within a second gets a suffix."""
        stamp = datetime.fromtimestamp(now, UTC).strftime("%Y%m%d%H%M%S")
        for number in count():
            name = f"{stamp}-{number}" if number else stamp
            try:
                self._collection.insert_one({**self._key(name), "crawl": self._crawl, "name": name, "created": now})
            except DuplicateKeyError:
                continue
            break
        return name

    def get(self, name: str) -> Segment | None:
        doc = self._collection.find_one(self._key(name))
        return _segment(doc) if doc else None

    def scan(self, run: str | None = None) -> Iterator[Segment]:
        query = {**self._all(), **({"run": run} if run else {})}
        return map(_segment, self._collection.find(query).sort("created"))

    def set_generated(self, name: str, size: int) -> None:
        self._collection.update_one(self._key(name), {"$set": {"generated": size}})

    def start(self, name: str, run: str, now: float) -> None:
        change = {"run": {"$literal": run}, "earlier": "$tally", "started": {"$min": ["$started", now]}}
        self._collection.update_one({**self._key(name), "run": {"$ne": run}}, [{"$set": change}])

    def add(self, name: str, tally: Mapping[str, int], now: float) -> None:
        increments = {f"tally.{status}": number for status, number in tally.items()}
        self._collection.update_one(self._key(name), {"$inc": increments, "$max": {"finished": now}})

    def finish_idle(self, run: str, now: float) -> None:
        """A segment in which the run had nothing to fetch has had no commit to give it an end."""
        self._collection.update_many({**self._all(), "run": run, "finished": None}, {"$set": {"finished": now}})

    def _all(self) -> Doc:
        return {"_id": {"$gt": f"{self._crawl} ", "$lt": f"{self._crawl}!"}}

    def _key(self, name: str) -> Doc:
        return {"_id": f"{self._crawl} {name}"}
