"""One host's rows, from the store to their outcomes."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from scrapy import Request

from crawlproject.fetch.state import RequestState
from crawlproject.model import UrlRow

_TURNS_BEFORE_RETRY = 3
_USUAL_ROW_CHARACTERS = 1000


class Retry(NamedTuple):
    turn: int  # it goes ahead of new rows from this turn on
    state: RequestState
    request: Request


class HostQueue:
    """Its length is the number of rows that wait for their first try."""

    def __init__(self) -> None:
        self.turns = 0  # requests handed out
        self.active = 0  # requests in the downloader or the spider
        self.is_drained = False  # the store has no more rows for it
        self.row_weight = 1  # how many usual rows one of its last took the room of
        self._rows: deque[UrlRow] = deque()
        self._retries: deque[Retry] = deque()
        self._taken: set[str] = set()  # the keys of rows that have left the queue, until their outcomes are stored

    def __len__(self) -> int:
        return len(self._rows)

    def refill(self, rows: Sequence[UrlRow], drained: bool) -> None:
        if rows:
            characters = sum(len(row.url) + len(row.referrer or "") + len(row.request or "") for row in rows)
            self.row_weight = characters // len(rows) // _USUAL_ROW_CHARACTERS + 1
        self._rows.extend(rows)
        self.is_drained = drained

    def note_new_rows(self) -> None:
        self.is_drained = False

    def reload(self) -> None:
        """The store has put other rows ahead of these."""
        self._rows.clear()
        self.is_drained = False

    def peek(self) -> UrlRow:
        return self._rows[0]

    def take(self) -> UrlRow:
        self._taken.add(self._rows[0].key)
        return self._rows.popleft()

    def put_back(self, row: UrlRow) -> None:
        self._taken.discard(row.key)
        self._rows.appendleft(row)

    def note_started(self) -> None:
        self.turns += 1
        self.active += 1

    def note_ended(self) -> None:
        self.active -= 1

    def note_stored(self, key: str) -> None:
        self._taken.discard(key)

    def is_in_hand(self, key: str) -> bool:
        """Has the row left the queue, with no outcome stored yet?"""
        return key in self._taken

    def add_retry(self, state: RequestState, request: Request) -> None:
        self._retries.append(Retry(self.turns + _TURNS_BEFORE_RETRY, state, request))

    def take_retry(self, early: bool) -> Retry | None:
        is_due = self._retries and (early or self._retries[0].turn <= self.turns)
        return self._retries.popleft() if is_due else None

    @property
    def has_retries(self) -> bool:
        return bool(self._retries)

    @property
    def has_unstored_outcomes(self) -> bool:
        return len(self._taken) > self.active

    @property
    def is_dry(self) -> bool:
        """No row is left to hand out, here or in the store."""
        return self.is_drained and not (self._rows or self._retries)

    @property
    def is_done(self) -> bool:
        return self.is_dry and not self._taken

    def may_gain_from(self, written: set[str]) -> bool:
        return not self.is_drained or not written.isdisjoint(self._taken)

    def keys_in_hand(self, written: set[str]) -> list[str]:
        """Those that a refill must pass over, once the outcomes for `written` are stored."""
        return [*(self._taken - written), *(row.key for row in self._rows)]
