"""The host database: each host's counts, robots.txt, pauses and owner."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace

from pymongo import IndexModel, UpdateOne
from pymongo.collection import Collection
from pymongo.errors import BulkWriteError

from crawlproject.model import (
    Failure,
    HostHealth,
    HostRecord,
    Rejection,
    RobotsFile,
    SkipReason,
    Suspicion,
    WaitingSitemap,
)
from crawlproject.policy.learning.lessons import trap_lesson
from crawlproject.store.connection import Doc

_NEVER = math.inf
_WANTED_SECONDS = 3.0
_MANY_HOSTS, _MOST_NAMES = 10, 20_000
_FRESH = {"owner": None, "ready": 0.0, "paused": None}


@dataclass(slots=True)
class HostChange:
    """What one commit did to a host's rows."""

    counts: Counter[str] = field(default_factory=Counter)
    spent: int = 0
    due: float = _NEVER
    visited_at: float = 0.0  # its latest page request
    rates: Counter[int] = field(default_factory=Counter)  # the sum of its pages' beliefs, by the rate's index


@dataclass(frozen=True, slots=True)
class HostTrust:
    """How far a host's answers are accepted."""

    suspect: Suspicion | None = None
    accepted_at: float = 0.0  # when the user said to accept it
    evidence: bytes | None = None  # a packed `suspicion.HostEvidence`
    evidence_run: str | None = None
    owner: str | None = None


@dataclass(frozen=True, slots=True)
class Selection:
    """What a run is to fetch: a segment, or all that is due by the cutoff."""

    cutoff: float
    maps_cutoff: float | None = None  # sitemaps last read before this are read again
    segment: str | None = None
    started: float | None = None  # a host that was given up since then has no work

    def queries(self) -> list[Doc]:
        """The hosts that have such work, most pressing first."""
        pages: Doc = {"segments": self.segment} if self.segment else {"due": {"$lte": self.cutoff}}
        kinds = [pages] if self.maps_cutoff is None else [pages, {"maps_read": {"$lt": self.maps_cutoff}}]
        wanted = {} if self.started is None else {"health.gave_up_at": {"$not": {"$gt": self.started}}}
        return [kind | wanted for kind in kinds]


def _free_by(horizon: float) -> Doc:
    return {"$or": [{"paused": None}, {"ready": {"$lte": horizon}}]}


def _waiting_sitemaps(doc: Doc) -> list[WaitingSitemap | bytes]:
    parts = [stored] if isinstance(stored := doc.get("maps_waiting", []), bytes) else stored
    return [part if isinstance(part, bytes) else (part[0], part[1]) for part in parts]


def _suspicion(doc: Doc) -> Suspicion | None:
    found = doc.get("suspect")
    return Suspicion(**{**found, "failure": Failure(found["failure"])}) if found else None


def _lessons(doc: Doc) -> dict[str, Rejection]:
    """All traps have the same evidence, so only their names are stored."""
    lessons = {name: trap_lesson(name) for name in doc.get("traps", ())}
    for view in doc.get("views", ()):
        lessons[view["shape"]] = Rejection(SkipReason(view.get("reason", SkipReason.VIEW)), view["evidence"])
    return lessons


def _record(doc: Doc) -> HostRecord:
    return HostRecord(
        name=doc["_id"],
        counts={state: count for state, count in doc.get("counts", {}).items() if count > 0},
        spent=doc.get("spent", 0),
        health=HostHealth(**doc.get("health", {})),
        robots=[RobotsFile(**file) for file in doc.get("robots", ())],
        lessons=_lessons(doc),
        suspect=_suspicion(doc),
        visited_at=doc.get("visited_at"),
        maps_read=doc.get("maps_read"),
        maps_waiting=_waiting_sitemaps(doc),
        ready=doc["ready"],
        paused=doc["paused"],
    )


class Hosts:
    def __init__(self, collection: Collection[Doc]) -> None:
        self.collection = collection

    def create_indexes(self) -> None:
        self.collection.create_indexes([
            IndexModel([("owner", 1), ("due", 1), ("ready", 1)], name="due"),
            IndexModel([("owner", 1), ("maps_read", 1), ("ready", 1)], name="maps_read"),
            IndexModel([("segments", 1), ("owner", 1)], name="segments", sparse=True),
            IndexModel("provisional", name="provisional", sparse=True),
        ])  # fmt: skip

    def get(self, name: str) -> HostRecord | None:
        doc = self.collection.find_one({"_id": name})
        return _record(doc) if doc else None

    def robots_of(self, names: Iterable[str]) -> list[tuple[str, list[RobotsFile]]]:
        """The stored files of those of these hosts that have any."""
        wanted = list(names)
        query = {"_id": {"$in": wanted}, "robots": {"$exists": True}}
        docs = self.collection.find(query, {"robots": True}) if wanted else ()
        return [(doc["_id"], [RobotsFile(**file) for file in doc["robots"]]) for doc in docs]

    def scan(self, *, with_traps: bool = False) -> Iterator[HostRecord]:
        query: Doc = {"traps.0": {"$exists": True}} if with_traps else {}
        while docs := list(self.collection.find(query, sort=[("_id", 1)], limit=500)):
            query = {**query, "_id": {"$gt": docs[-1]["_id"]}}
            yield from map(_record, docs)

    def names_having(self, states: Iterable[str]) -> list[str]:
        query = {"$or": [{f"counts.{state}": {"$gt": 0}} for state in states]}
        return [doc["_id"] for doc in self.collection.find(query, {"_id": True}, sort=[("_id", 1)])]

    def names_fetched_from(self, cutoff: float) -> list[str]:
        """Those that may have known pages due."""
        query = {"spent": {"$gt": 0}, "due": {"$lte": cutoff}}
        return [doc["_id"] for doc in self.collection.find(query, {"_id": True})]

    def names_due(self, cutoff: float, horizon: float) -> list[str]:
        query = {"due": {"$lte": cutoff}, **_free_by(horizon)}
        return [doc["_id"] for doc in self.collection.find(query, {"_id": True})]

    def _insert_new(self, changes: Mapping[str, HostChange]) -> set[str]:
        """Real pages name many hosts that only get counts, and an insert costs a tenth of an upsert. Gives those."""
        if len(changes) < _MANY_HOSTS:
            return set()
        idle = HostChange()
        names = [name for name, change in changes.items() if replace(change, counts=idle.counts) == idle]
        known = set(self.collection.distinct("_id", {"_id": {"$in": names[:_MOST_NAMES]}}))
        new = [name for name in names[:_MOST_NAMES] if name not in known]
        docs = [{"_id": name, **_FRESH, "due": _NEVER, "counts": changes[name].counts, "spent": 0} for name in new]
        try:
            if docs:
                self.collection.insert_many(docs, ordered=False)
        except BulkWriteError as failure:  # another writer came first; any other cause will recur
            if failure.details.get("writeConcernErrors"):
                raise
            return set(new) - {new[error["index"]] for error in failure.details["writeErrors"]}
        return set(new)

    def apply(self, changes: Mapping[str, HostChange]) -> None:
        writes, inserted = [], self._insert_new(changes)
        for name, change in changes.items():
            if name in inserted:
                continue
            counts = {f"counts.{state}": count for state, count in change.counts.items()}
            update: Doc = {"$setOnInsert": _FRESH, "$min": {"due": change.due}}
            update["$inc"] = {**counts, "spent": change.spent, **{f"rates.{n}": by for n, by in change.rates.items()}}
            if change.visited_at:
                update["$max"] = {"visited_at": change.visited_at}
            writes.append(UpdateOne({"_id": name}, update, upsert=True))
        self._write(writes)

    def change_rates(self, names: set[str]) -> dict[str, list[int]]:
        found = self.collection.find({"_id": {"$in": list(names)}, "rates": {"$exists": True}}, {"rates": True})
        return {doc["_id"]: [doc["rates"][n] for n in sorted(doc["rates"], key=int)] for doc in found} if names else {}

    def add_lesson(self, name: str, pattern: str, lesson: Rejection) -> None:
        if lesson.reason is SkipReason.TRAP:
            self.collection.update_one({"_id": name}, {"$addToSet": {"traps": pattern}})
        else:
            view = {"shape": pattern, "evidence": lesson.rule, "reason": lesson.reason.value}
            self.collection.update_one({"_id": name, "views.shape": {"$ne": pattern}}, {"$push": {"views": view}})

    def drop_lessons(self, name: str, patterns: Iterable[str]) -> None:
        among = {"$in": list(patterns)}
        self.collection.update_one({"_id": name}, {"$pull": {"traps": among, "views": {"shape": among}}})

    def correct(self, name: str, counts: Mapping[str, int], spent: int) -> None:
        """Bring its counts to these. If they were wrong it is looked at again, since uncounted rows may be due."""
        doc = self.collection.find_one({"_id": name}, {"counts": True, "spent": True}) or {}
        change = HostChange(Counter(counts), spent - doc.get("spent", 0))
        change.counts.subtract(doc.get("counts", {}))
        change.due = 0.0 if any(change.counts.values()) else _NEVER
        self.apply({name: change})

    def mark_provisional(self, names: list[str], provisional: bool = True) -> None:
        """Marking also has the hosts looked at, since a commit that was cut short may have made rows due."""
        mark = {"$set": {"provisional": True, "due": 0.0}} if provisional else {"$unset": {"provisional": True}}
        self._write([UpdateOne({"_id": name}, {"$setOnInsert": _FRESH, **mark}, upsert=True) for name in names])

    def provisional(self) -> list[str]:
        return [doc["_id"] for doc in self.collection.find({"provisional": True}, {"_id": True})]

    def total_counts(self) -> dict[str, int]:
        steps: list[Doc] = [
            {"$project": {"count": {"$objectToArray": "$counts"}}},
            {"$unwind": "$count"},
            {"$group": {"_id": "$count.k", "rows": {"$sum": "$count.v"}}},
        ]
        return {doc["_id"]: doc["rows"] for doc in self.collection.aggregate(steps)}

    def wake_all(self) -> None:
        self.collection.update_many({"due": {"$gt": 0.0, "$lt": _NEVER}}, {"$set": {"due": 0.0}})

    def end_back_offs(self, name: str | None = None) -> None:
        """End the pauses that were our idea. Those that a host asked for stand."""
        reset = {
            "health.paused_until": 0.0,
            "health.pauses": 0,
            "health.pause_reason": None,
            "health.backing_off": False,
        }
        query = {"health.backing_off": True, **({"_id": name} if name else {})}
        self.collection.update_many(query, {"$set": {**reset, "ready": 0.0, "paused": None}})

    def forget_own_delays(self) -> None:
        """Let a run with a shorter `delay` at the hosts that the last run's delay kept waiting."""
        self.collection.update_many({"owner": None, "paused": None, "ready": {"$gt": 0.0}}, {"$set": {"ready": 0.0}})

    def add_to_segment(self, names: Iterable[str], segment: str) -> None:
        self.collection.update_many({"_id": {"$in": list(names)}}, {"$addToSet": {"segments": segment}})

    def end_segment(self, segment: str) -> None:
        self.collection.update_many({"segments": segment}, {"$pull": {"segments": segment}})

    # Suspect hosts.

    def trust_of(self, names: Iterable[str]) -> dict[str, HostTrust]:
        plain = ("accepted_at", "evidence", "evidence_run", "owner")
        return {
            doc["_id"]: HostTrust(_suspicion(doc), **{name: doc[name] for name in plain if name in doc})
            for doc in self.collection.find({"_id": {"$in": list(names)}}, ["suspect", *plain])
        }

    def save_evidence(self, run: str, evidence: Mapping[str, bytes | None]) -> None:
        none = {"$unset": {"evidence": True, "evidence_run": True}}
        self._write([
            UpdateOne({"_id": name}, {"$set": {"evidence": packed, "evidence_run": run}} if packed else none)
            for name, packed in evidence.items()
        ])  # fmt: skip

    def mark_suspect(self, name: str, suspicion: Suspicion, rest: float | None) -> None:
        """Nobody claims it again in this run, or else for `rest` seconds."""
        update: Doc = {"$set": {"suspect": asdict(suspicion), "health.gave_up_at": suspicion.at}}
        update["$min"] = {"due": suspicion.at}
        if rest is not None:
            update["$max"] = {"ready": suspicion.at + rest}
        self.collection.update_one({"_id": name}, update)

    def clear_suspicion(self, name: str) -> None:
        self.collection.update_one({"_id": name}, {"$unset": {"suspect": True, "accepted_at": True}})

    def accept(self, name: str, now: float) -> None:
        self.end_back_offs(name)
        reopened = {"accepted_at": now, "due": 0.0, "health.gave_up_at": 0.0}
        self.collection.update_one({"_id": name}, {"$set": reopened, "$unset": {"evidence": True, "suspect": True}})

    def suspects(self, since: float = 0.0) -> Iterator[HostRecord]:
        """Those that are suspect, and were last found so after `since`."""
        return map(_record, self.collection.find({"suspect.at": {"$gte": since}}, sort=[("_id", 1)]))

    def any_sound_since(self, moment: float) -> bool:
        """Has a host had a page request since then, without being found suspect?"""
        query = {"visited_at": {"$gte": moment}, "suspect.at": {"$not": {"$gte": moment}}}
        return self.collection.find_one(query, {"_id": True}) is not None

    # Ownership. A host belongs to the worker named in `owner`, for as long as that worker's lease lasts.

    def claim(self, worker: str, selection: Selection, now: float, limit: int) -> list[HostRecord]:
        free = {"owner": None, "ready": {"$lte": now}, "wanted": {"$not": {"$gt": now}}}
        names: set[str] = set()
        for query in selection.queries():
            if len(names) < limit:
                index = next(iter(query))  # in its order, hosts that have waited longest come first
                found = self.collection.find({**free, **query}, {"_id": True}, limit=limit - len(names), hint=index)
                names.update(doc["_id"] for doc in found)
        return self._take(worker, names) if names else []

    def borrow(self, worker: str, names: set[str], now: float) -> list[HostRecord]:
        """Claim hosts by name, whether or not they have work. Ask the owners of the others to let go."""
        wanted = {"$setOnInsert": {**_FRESH, "due": _NEVER}, "$set": {"wanted": now + _WANTED_SECONDS}}
        self._write([UpdateOne({"_id": name}, wanted, upsert=True) for name in names])
        return self._take(worker, names)

    def _take(self, worker: str, names: set[str]) -> list[HostRecord]:
        chosen = {"_id": {"$in": list(names)}}
        self.collection.update_many({**chosen, "owner": None}, {"$set": {"owner": worker}, "$unset": {"wanted": True}})
        return list(map(_record, self.collection.find({**chosen, "owner": worker})))

    def wanted_from(self, worker: str, now: float) -> list[str]:
        return [doc["_id"] for doc in self.collection.find({"owner": worker, "wanted": {"$gt": now}}, {"_id": True})]

    def owned_by(self, worker: str) -> list[str]:
        return [doc["_id"] for doc in self.collection.find({"owner": worker}, {"_id": True})]

    def save(self, worker: str, records: Iterable[HostRecord]) -> None:
        """Store what an owner has learned. A record with no robots.txt files leaves the stored ones as they are."""
        writes = []
        for record in records:
            known: Doc = {"health": asdict(record.health), "ready": record.ready, "paused": record.paused}
            if record.maps_read is not None:
                known |= {"maps_read": record.maps_read, "maps_waiting": record.maps_waiting}
            if record.robots:
                known["robots"] = list(map(asdict, record.robots))
            writes.append(UpdateOne({"_id": record.name, "owner": worker}, {"$set": known}))
        self._write(writes)

    def clear_due(self, worker: str, names: list[str]) -> None:
        """The step before looking for a host's next due URL, so that one added meanwhile is not overwritten."""
        self.collection.update_many({"_id": {"$in": names}, "owner": worker}, {"$set": {"due": _NEVER}})

    def release(self, worker: str, dues: Mapping[str, float | None], done: Mapping[str, str]) -> None:
        """`done` names, for the hosts that have finished their part of a segment, that segment."""
        writes = []
        for name, due in dues.items():
            update: Doc = {"$set": {"owner": None}, "$min": {"due": _NEVER if due is None else due}}
            if name in done:
                update["$pull"] = {"segments": done[name]}
            writes.append(UpdateOne({"_id": name, "owner": worker}, update))
        self._write(writes)

    def seize(self, worker: str, now: float) -> None:
        """Free a dead worker's hosts. For all we know, it was answered a moment ago."""
        self.collection.update_many({"owner": worker}, {"$set": {"owner": None, "due": 0.0, "health.last_at": now}})

    def count_busy(self, selection: Selection, now: float, limit: int) -> int:
        """Hosts that are being crawled or could be, up to `limit`."""
        queries = [{"owner": None, "ready": {"$lte": now}, **query} for query in selection.queries()]
        return self.collection.count_documents({"$or": [{"owner": {"$type": "string"}}, *queries]}, limit=limit)

    def has_work(self, selection: Selection, horizon: float) -> bool:
        """Is any host being crawled, or waiting to be? One that is paused beyond the horizon does not count."""
        soon = {"owner": None, **_free_by(horizon)}
        owned: Doc = {"owner": {"$type": "string"}}
        # Owned hosts are looked for before and after, since a host may change hands between two queries.
        queries = [owned, *({**soon, **query} for query in selection.queries()), owned]
        return any(self.collection.find_one(query, {"_id": True}) for query in queries)

    def paused(self, selection: Selection, now: float, limit: int) -> tuple[int, list[HostRecord]]:
        """How many hosts have pages waiting behind a pause, and the first to come back."""
        given_up = {"health.gave_up_at": {"$gt": selection.started or now}}
        waiting = {"$or": [{"paused": {"$ne": None}, "ready": {"$gt": now}}, given_up]}
        sound = {"suspect.at": {"$not": {"$gte": selection.started or 0.0}}}
        query = {"owner": None, **waiting, **sound, **replace(selection, started=None).queries()[0]}
        first = list(map(_record, self.collection.find(query, sort=[("ready", 1)], limit=limit)))
        return len(first) if len(first) < limit else self.collection.count_documents(query), first

    def earliest_due(self) -> float | None:
        doc = self.collection.find_one({"owner": None, "due": {"$lt": _NEVER}}, {"due": True}, sort=[("due", 1)])
        return doc["due"] if doc else None

    def _write(self, writes: list[UpdateOne]) -> None:
        if writes:
            self.collection.bulk_write(writes, ordered=False)
