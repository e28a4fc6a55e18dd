"""Brings a target up to date with a crawl's documents, so that either side may die at any point."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol, runtime_checkable

from xxhash import xxh3_64_hexdigest

from crawlproject.batching import batches, sized_batches
from crawlproject.errors import CrawlError
from crawlproject.limits import MIB
from crawlproject.model import Status, UrlRow
from crawlproject.outputs.documents import documents_of
from crawlproject.outputs.index.nutch_urls import nutch_spellings
from crawlproject.outputs.index.target import Parcel, Rejections, Target, anchors_of
from crawlproject.policy.urls import key_of
from crawlproject.progress import ProgressMeter
from crawlproject.store.crawls import Crawl
from crawlproject.store.deliveries import Deliveries, Delivery, Fate, Position
from crawlproject.terminal import counted, say

BATCH_BYTES = 4 * MIB
_BATCH_ROWS = 500
# A row is stamped `revised` before its commit lands, so a pass beside a writer leaves this much to be looked at again.
COMMIT_SECONDS = 120.0
_CLOCK_SECONDS = 2.0


class Reach(Enum):
    RECENT = auto()  # look at the documents revised since the last pass
    COMPARE = auto()  # compare every row with what was sent, and try rejected ones again
    RESEND = auto()  # trust nothing that was sent


class Stopped(CrawlError):
    """The pass was told to stop. The next one carries on from there."""


def check_stop(stop: threading.Event, seconds: float = 0.0) -> None:
    """Waits so long, and raises Stopped as soon as it is told to stop."""
    if stop.wait(seconds):
        raise Stopped("Stopped.")


@dataclass(slots=True)
class Tally:
    sent: int = 0
    deleted: int = 0
    rejected: int = 0
    accepts_nothing: bool = False

    def __bool__(self) -> bool:
        return bool(self.sent or self.deleted or self.rejected)

    def __str__(self) -> str:
        if not self:
            return "up to date, nothing sent"
        done = f"{counted(self.sent, 'document')} sent, {self.deleted:,} deleted"
        return f"{done}, {self.rejected:,} rejected (to be tried again)" if self.rejected else done


@runtime_checkable
class Subscriber(Protocol):
    """Is sent the changes themselves, where a `Target` is sent the documents."""

    name: str

    def deliver(self, stop: threading.Event) -> Tally: ...


def follow(
    crawl: Crawl, target: Target | Subscriber, reach: Reach, meter: ProgressMeter, stop: threading.Event | None = None
) -> Tally:
    if isinstance(target, Subscriber):
        return target.deliver(stop or threading.Event())
    return _Pass(crawl, target, meter, stop or threading.Event()).run(reach)


def withdraw(crawl: Crawl, target: Target) -> None:
    """Deletes from a target all that it was sent, so that it starts afresh."""
    deliveries = Deliveries(crawl, target.name)
    with deliveries.locked(lambda: time.sleep(0.2)):
        position = deliveries.position()
        if position.inherited is None:
            return
        target.open()
        for keys in batches(deliveries.keys_sent(), _BATCH_ROWS):
            reasons = target.delete(list(crawl.urls.get_many(keys)))
            if reasons:
                raise CrawlError(f"{target.name} refuses to delete what it has: {next(iter(reasons.values()))}")
        target.flush()
        deliveries.save(Position())
        deliveries.forget_all()


class _Pass:
    def __init__(self, crawl: Crawl, target: Target, meter: ProgressMeter, stop: threading.Event) -> None:
        self._crawl, self._target, self._meter, self._stop = crawl, target, meter, stop
        self._deliveries = Deliveries(crawl, target.name)
        self._position = Position()
        self._tally = Tally()
        self._waits = 0
        # What alters all the documents of a search server at once. Only those have `boost` and extra fields.
        shared = [crawl.entry().ranked_at, *(target.extra or ())] if hasattr(target, "extra") else []
        self._shared = shared if any(shared) else []
        self._shared += filter(None, [getattr(target, "version", "")])

    def run(self, reach: Reach) -> Tally:
        with self._deliveries.locked(self._wait):
            position = self._position = self._deliveries.position()
            self._target.open()
            self._flush()
            self._take_stock(reach)
            began, beside_writer = self._crawl.store.now(), self._deliveries.crawl_has_writer()
            # Once the writers have left, one comparison finds even a commit that was frozen on its way.
            settling = position.beside_writer and not beside_writer
            if position.since is None or settling or reach is not Reach.RECENT:
                self._deliver(self._deliveries.candidates(bool(position.inherited)), again=True)
            else:
                self._deliver(self._crawl.urls.revised_since(position.since), again=False)
            self._flush()
            if position.since is None and (count := self._count()):
                position.shortfall = max(self._deliveries.count_held() - count, 0)
            position.since = began - (COMMIT_SECONDS if beside_writer else _CLOCK_SECONDS)
            position.beside_writer = beside_writer
            self._deliveries.save(position)
            self._tally.accepts_nothing = self._tally.rejected > 0 and not self._deliveries.count_held()
        return self._tally

    def _wait(self) -> None:
        self._waits += 1
        if self._waits == 10:
            say(f"{self._target.name}: waiting for another process, which is bringing it up to date.")
        check_stop(self._stop, 0.2)

    def _flush(self) -> None:
        if self._position.unflushed:
            self._position.unflushed = self._target.flush() is False

    def _count(self) -> int | None:
        """None if it may not include all that was written."""
        return None if self._position.unflushed else self._target.count()

    def _take_stock(self, reach: Reach) -> None:
        """Notice a target that was emptied or made anew."""
        position, count = self._position, self._count()
        missing = 0 if count is None else self._deliveries.count_held() - count
        if position.inherited is None:
            position.inherited = bool(count)
        elif reach is Reach.RESEND or missing > position.shortfall:
            if reach is not Reach.RESEND:
                say(f"{self._target.name} has lost documents that it was sent, so all are sent again.")
            if hasattr(self._target, "doubt"):
                self._target.doubt()
            position.since, position.shortfall = None, 0
            self._deliveries.save(position)
            if count == 0:
                position.inherited = False
                self._deliveries.forget_all()
            else:
                self._deliveries.doubt_all()

    def _deliver(self, rows: Iterable[UrlRow], again: bool) -> None:
        for batch in batches(self._outdated(rows, again), _BATCH_ROWS):
            if withdrawn := [row for row in batch if not row.document]:
                self._announce(withdrawn)
                self._tally.deleted += self._settle(withdrawn, self._target.delete(withdrawn), Fate.DELETED)
            documents = documents_of(self._crawl, batch, markdown=getattr(self._target, "takes_markdown", False))
            for parcels in sized_batches((Parcel(*pair) for pair in documents), _size_of, BATCH_BYTES):
                self._announce(sent := [parcel.row for parcel in parcels])
                self._tally.sent += self._settle(sent, self._target.write(parcels), Fate.HELD)

    def _outdated(self, rows: Iterable[UrlRow], again: bool) -> Iterator[UrlRow]:
        for batch in batches(rows):
            check_stop(self._stop)
            known = self._deliveries.get_many(row.key for row in batch)
            for row in batch:
                if (last := known.get(row.key)) is None:
                    if row.document or self._position.inherited:
                        yield row
                elif (
                    last.stamp != self._stamp(row) or last.fate is Fate.UNSURE or (again and last.fate is Fate.REJECTED)
                ):
                    yield row

    def _stamp(self, row: UrlRow) -> str:
        mark = "+" if self._position.inherited and nutch_spellings(row) else ""  # other spellings were deleted too
        if not row.document:
            return f"withdrawn{mark}"
        version = [row.revised, row.metadata, anchors_of(row) if self._target.takes_anchors else None]
        return xxh3_64_hexdigest(json.dumps([*version, *self._shared]).encode()) + mark

    def _announce(self, rows: Sequence[UrlRow]) -> None:
        """Noted before they leave, or a document that arrived just before a crash would never be deleted."""
        check_stop(self._stop)
        if not self._position.unflushed:
            self._position.unflushed = True
            self._deliveries.save(self._position)
        self._deliveries.record({row.key: Delivery(Fate.UNSURE) for row in rows})

    def _settle(self, rows: Sequence[UrlRow], rejections: Rejections, fate: Fate) -> int:
        """Gives how many were accepted."""
        rejected = [row for row in rows if row.key in rejections]
        if self._position.inherited:
            self._delete_other_spellings([row for row in rows if row.key not in rejections])
        for row in rejected:
            say(f"{self._target.name} rejected {row.url}: {' '.join(rejections[row.key].split())[:500]}")
        self._deliveries.record(
            {row.key: Delivery(Fate.REJECTED if row.key in rejections else fate, self._stamp(row)) for row in rows}
        )
        self._tally.rejected += len(rejected)
        self._meter.add(len(rows))
        return len(rows) - len(rejected)

    def _delete_other_spellings(self, rows: Sequence[UrlRow]) -> None:
        """Nutch may have put the same pages there under other ids. An id that is a URL of ours too has its own turn."""
        if others := {key_of(url): url for row in rows for url in nutch_spellings(row)}:
            ours = {
                row.key for row in self._crawl.urls.get_many(others) if row.document or row.status is Status.UNFETCHED
            }
            if stale := [UrlRow(key, url) for key, url in others.items() if key not in ours]:
                self._target.delete(stale)


def _size_of(parcel: Parcel) -> int:
    document = parcel.document
    parts = (document.url, document.title, document.text, document.description, document.fields, document.metadata)
    return sum(len(str(part).encode(errors="replace")) for part in (*parts, document.structured))
