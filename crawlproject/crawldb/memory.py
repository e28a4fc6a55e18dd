"""Spares the store most of the work of links to URLs that it already has."""

from __future__ import annotations

import heapq
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from crawlproject import limits
from crawlproject.model import Role, Status, UrlRow
from crawlproject.policy.urls import key_of
from crawlproject.store.urls import Urls

_SEEN_URLS = 125_000  # in each of two generations
_MOST_CREDITS = 20_000
_WRITES_A_SECOND = 100
_WRITES_AT_ONCE = 500
_INLINKS_PROMISED = 3


class Seen(NamedTuple):
    depth: int
    role: Role
    inlinks: int
    waiting: bool


_seen = lru_cache(4096)(Seen)  # URLs share these, so each costs only its hash


@dataclass(slots=True)
class Credit:
    """What links have brought a URL, and its row has not been told."""

    depth: float  # a plain link at this depth or more changes nothing else
    room: int  # for further inlinks
    inlinks: list[list[str]]
    score: float = 0.0


class LinkMemory:
    def __init__(self, complete: bool = False) -> None:
        self.complete = complete  # a URL that it does not recall is taken to be new, until an insert proves otherwise
        self.credits: dict[str, Credit] = {}  # by URL
        self._recent: dict[int, Seen] = {}  # by the URL's hash
        self._older: dict[int, Seen] = {}
        self._allowance = float(_WRITES_AT_ONCE)
        self._counted = time.monotonic()

    def recall(self, url: str) -> Seen | None:
        seen = self._recent.get(mark := hash(url))
        if seen is None and (seen := self._older.get(mark)) is not None:
            self._recent[mark] = seen
        return seen

    def learn(self, rows: Iterable[UrlRow]) -> None:
        for row in rows:
            if row.request is None:
                self._recent[hash(row.url)] = seen_of(row)
        if len(self._recent) > _SEEN_URLS:
            self.complete = self.complete and not self._older
            self._older, self._recent = self._recent, {}

    def credit(self, url: str, seen: Seen, score: float, inlink: list[str], lasting: bool = True) -> None:
        """`lasting`: `seen` is in the store, and not only in a commit that may yet fail."""
        if (credit := self.credits.get(url)) is None:
            credit = self.credits[url] = Credit(float("inf"), max(limits.INLINKS_PER_URL - seen.inlinks, 0), [])
        if lasting and seen.role >= Role.PAGE:
            credit.depth = seen.depth
        credit.score += score
        if credit.room:
            credit.room -= 1
            credit.inlinks.append(inlink)

    def write_credits(self, urls: Urls, now: bool = False) -> None:
        """A write for each link would cost more than all the rest of a commit, so a fast crawl lets credits add up.

        It writes those that matter most to the queue, and a URL's own commit takes the others along. When memory is
        full, small gains of score and all but a row's first few inlinks are dropped. A crash costs no more than that.
        """
        began = time.monotonic()
        self._allowance = min(self._allowance + (began - self._counted) * _WRITES_A_SECOND, _WRITES_AT_ONCE)
        self._counted, full = began, len(self.credits) > _MOST_CREDITS
        if now or len(self.credits) <= self._allowance:
            chosen = set(self.credits)
        elif full or self._allowance == _WRITES_AT_ONCE:
            chosen = set(heapq.nlargest(_WRITES_AT_ONCE, self.credits, key=self._urgency))
        else:
            return
        if full:
            chosen |= {url for url, credit in self.credits.items() if _is_promised(credit)}
        if chosen:
            urls.credit({key_of(url): (self.credits[url].score, self.credits[url].inlinks) for url in chosen})
        self._allowance = max(self._allowance - len(chosen), 0.0)
        for url in chosen:
            room = self.credits.pop(url).room
            if seen := self.recall(url):
                self._recent[hash(url)] = _seen(seen.depth, seen.role, limits.INLINKS_PER_URL - room, seen.waiting)
        if full:
            self.credits.clear()

    def _urgency(self, url: str) -> tuple[bool, float]:
        seen = self.recall(url)
        return seen is not None and seen.waiting, self.credits[url].score


def seen_of(row: UrlRow) -> Seen:
    return _seen(row.depth, row.role, len(row.inlinks or ()), row.status is Status.UNFETCHED)


def _is_promised(credit: Credit) -> bool:
    return limits.INLINKS_PER_URL - credit.room - len(credit.inlinks) < _INLINKS_PROMISED
