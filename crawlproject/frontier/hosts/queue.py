"""One host's rows, from the store to their outcomes, and what makes the next row wait for a commit."""

from __future__ import annotations

from collections import deque
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from cachetools import LRUCache
from scrapy import Request

from crawlproject.fetch.state import RequestState
from crawlproject.model import LinkMark, Outcome, Rejection, Status, UrlRow, Via
from crawlproject.policy.scope import Rules
from crawlproject.policy.text import words_of
from crawlproject.policy.url_patterns import Kind, Pattern, has_hash, is_from_data, view_patterns

_TURNS_BEFORE_RETRY = 3
_USUAL_ROW_CHARACTERS = 1000

_STREAK = 10
_STOPS_BEFORE_EASING = 3

_ROUNDS = (1, 2, 3, 5, 7, 10, 15, 22)  # the numbers of samples after which a pattern waits for their commit
_PATTERNS_KEPT = 200


class Retry(NamedTuple):
    turn: int  # it goes ahead of new rows from this turn on
    state: RequestState
    request: Request


class HostQueue:
    """A host's rows and retries. Its length is the number of rows that wait for their first try."""

    def __init__(self) -> None:
        self.turns = 0  # requests handed out
        self.active = 0  # requests in the downloader or the spider
        self.is_drained = False  # the store has no more rows for it
        self.row_weight = 1  # how many usual rows one of its last took the room of
        self._rows: deque[UrlRow] = deque()
        self._last_rows: deque[UrlRow] = deque()  # handed out when no other row is queued
        self._retries: deque[Retry] = deque()
        self._taken: set[str] = set()  # the keys of rows that have left the queue, until their outcomes are stored
        self._taken_last: set[str] = set()  # those among them that went last

    def __len__(self) -> int:
        return len(self._rows) + len(self._last_rows)

    def refill(self, rows: Sequence[UrlRow], drained: bool) -> None:
        if rows:
            characters = sum(len(row.url) + len(row.referrer or "") + len(row.request or "") for row in rows)
            self.row_weight = characters // len(rows) // _USUAL_ROW_CHARACTERS + 1
        urls = {row.url for row in rows}
        for row in rows:
            (self._last_rows if _goes_last(row, urls) else self._rows).append(row)
        self.is_drained = drained

    def note_new_rows(self) -> None:
        self.is_drained = False

    def reload(self) -> None:
        """Drop the queued rows, since the store has put others ahead of them."""
        self._rows.clear()
        self._last_rows.clear()
        self.is_drained = False

    def peek(self) -> UrlRow:
        return (self._rows or self._last_rows)[0]

    def take(self) -> UrlRow:
        key = self.peek().key
        self._taken.add(key)
        if not self._rows:
            self._taken_last.add(key)
        return (self._rows or self._last_rows).popleft()

    def put_back(self, row: UrlRow) -> None:
        self.note_stored(row.key)
        self._rows.appendleft(row)

    def note_started(self) -> None:
        self.turns += 1
        self.active += 1

    def note_ended(self) -> None:
        self.active -= 1

    def note_stored(self, key: str) -> None:
        self._taken.discard(key)
        self._taken_last.discard(key)

    def is_in_hand(self, key: str) -> bool:
        """Has the row left the queue, with no outcome stored yet?"""
        return key in self._taken

    def add_retry(self, state: RequestState, request: Request) -> None:
        self._retries.append(Retry(self.turns + _TURNS_BEFORE_RETRY, state, request))

    def take_retry(self, early: bool) -> Retry | None:
        is_due = self._retries and (early or self._retries[0].turn <= self.turns)
        return self._retries.popleft() if is_due else None

    @property
    def awaits_plain_rows(self) -> bool:
        """Is the next row one that goes last, while others that are in hand may yet bring more?"""
        return not self._rows and len(self._taken) > len(self._taken_last)

    @property
    def has_retries(self) -> bool:
        return bool(self._retries)

    @property
    def has_unstored_outcomes(self) -> bool:
        return len(self._taken) > self.active

    @property
    def is_dry(self) -> bool:
        """No row is left to hand out, here or in the store."""
        return self.is_drained and not (self._rows or self._last_rows or self._retries)

    @property
    def is_done(self) -> bool:
        return self.is_dry and not self._taken

    def may_gain_from(self, written: set[str]) -> bool:
        return not self.is_drained or not written.isdisjoint(self._taken)

    def keys_in_hand(self, written: set[str]) -> list[str]:
        """Those that a refill must pass over, once the outcomes for `written` are stored."""
        return [*(self._taken - written), *(row.key for row in (*self._rows, *self._last_rows))]


class StreakBrake:
    """Stops a host's pages while a streak of like responses waits for the commit, which may find the host suspect."""

    def __init__(self) -> None:
        self._likeness: object = None
        self._length = 0
        self._unstored: set[str] = set()

    @property
    def is_on(self) -> bool:
        """Must the host wait? A long streak has been found harmless, and is stopped ever less often."""
        return len(self._unstored) >= max(_STREAK, self._length // _STOPS_BEFORE_EASING)

    def observe(self, outcome: Outcome) -> None:
        likeness = _likeness(outcome)
        if likeness != self._likeness:
            self._likeness, self._length = likeness, 0
            self._unstored.clear()
        if likeness is not None:
            self._length += 1
            self._unstored.add(outcome.row.key)

    def note_stored(self, key: str) -> None:
        self._unstored.discard(key)


def _likeness(outcome: Outcome) -> object:
    """A quick stand-in for the commit's own comparison."""
    if outcome.status is Status.FETCHED:
        page = outcome.page
        return (page.title[:200], words_of(page.content[:30])) if page and page.readable else None
    if outcome.status is Status.REDIRECTED:
        return (outcome.redirect_to or "").partition("?")[0]
    is_refusal = outcome.status is Status.GONE and (outcome.row.digest or outcome.http_status not in (200, 404, 410))
    return outcome.http_status if is_refusal or outcome.reason == "challenge" else None


class SampleGate:
    """Holds back a pattern's URLs while its first samples are under way. Otherwise a fast site would give them all."""

    def __init__(self) -> None:
        self._samples: LRUCache[str, list[str]] = LRUCache(_PATTERNS_KEPT)  # by pattern: keys

    def is_closed(self, queue: HostQueue, rules: Rules, lessons: Mapping[str, Rejection]) -> bool:
        """Must the next row wait for earlier ones to be stored? If not, it counts as a sample of its patterns."""
        row = queue.peek()
        if row.fetched_at is not None:
            return False
        patterns = [pattern for pattern in rules.view_patterns(row) if _is_worth_waiting_for(pattern, row)]
        if not patterns or rules.left_patterns(row, lessons):
            return False
        samples = [self._samples.setdefault(pattern.name, []) for pattern in patterns]
        samples = [keys for keys in samples if row.key not in keys and len(keys) <= _ROUNDS[-1]]
        if samples and queue.awaits_plain_rows:
            return True
        if any(len(keys) in _ROUNDS and any(map(queue.is_in_hand, keys)) for keys in samples):
            return True
        for keys in samples:
            keys.append(row.key)
        return False


def _is_worth_waiting_for(pattern: Pattern, row: UrlRow) -> bool:
    """Numbered pages and files are not, and they may be slow to parse."""
    return pattern.kind is not Kind.SHAPE or "*" in pattern.name or is_from_data(row) or row.mark == LinkMark.NOFOLLOW


def _goes_last(row: UrlRow, queued: Container[str]) -> bool:
    """A filter or a revision is judged by what it adds to the plain pages, so those come first."""
    if row.request is not None or row.via in (Via.SEED, Via.SITEMAP):
        return False
    if row.fetched_at is not None:
        return row.view is not None
    path, _, query = row.url.partition("?")
    if query and any(each.kind is Kind.PARAMETER or path in queued for each in view_patterns(row)):
        return True
    return has_hash(path)
