"""What the requests of one process may hold between them: memory and connections."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable

from crawlproject import limits
from crawlproject.fetch.state import Purpose, RequestState
from crawlproject.terminal import say

HOSTS_PER_CONNECTION = 4  # held by a process, since most are waiting out their delay at any moment
_FILES_PER_REQUEST = 3  # its connection, an idle one, and a name look-up or a spooled body
_OTHER_FILES = 64


class ByteBudget:
    """Bodies that are downloading, waiting or being parsed, together with what waits to be written.

    Small bodies have a budget of their own, so that neither kind stalls the other. One never waits: when there are too
    many, no request starts. Nor does what a page loads wait, since the page is waiting for it.
    """

    def __init__(self, unwritten: Callable[[], int], most: int = limits.BODY_BYTES) -> None:
        self._unwritten = unwritten
        self._most = most
        self._held: dict[RequestState, int] = {}
        self._small_total = self._large_total = 0
        self._waiting: deque[tuple[RequestState, int, asyncio.Future[None]]] = deque()

    @property
    def is_full(self) -> bool:
        """No request may start."""
        return self._small_total >= self._most // 2

    def reserve(self, state: RequestState, size: int) -> asyncio.Future[None] | None:
        """None if the request may hold so much now. Otherwise it may once the future is done."""
        if size <= max(self._held.get(state, 0), limits.SMALL_BODY_BYTES) or state.purpose is Purpose.LOAD:
            return None
        # One that has begun goes first, so that the memory is not all tied up in parts of bodies.
        join = self._waiting.appendleft if state in self._held else self._waiting.append
        join((state, size, turn := asyncio.get_running_loop().create_future()))
        self.grant()
        return None if turn.done() else turn

    def hold(self, state: RequestState, size: int) -> None:
        """The size of a finished download. It replaces the reservation."""
        if state.purpose is not Purpose.LOAD:
            self._set(state, size)
            self.grant()

    def release(self, state: RequestState) -> None:
        self._count(self._held.pop(state, 0), -1)
        self.grant()

    def _set(self, state: RequestState, size: int) -> None:
        self._count(self._held.get(state, 0), -1)
        self._count(size, 1)
        self._held[state] = size

    def _count(self, size: int, sign: int) -> None:
        if size > limits.SMALL_BODY_BYTES:
            self._large_total += sign * size
        else:
            self._small_total += sign * size

    def grant(self) -> None:
        """If nobody else could free any memory, the first gets what it needs."""
        while self._waiting:
            state, size, turn = self._waiting[0]
            if not turn.done():
                fits = self._large_total - self._held.get(state, 0) + size + self._unwritten() <= self._most
                if not fits and not self._is_stuck():
                    return
                self._set(state, size)
                turn.set_result(None)
            self._waiting.popleft()

    def _is_stuck(self) -> bool:
        waiting = {state for state, _, turn in self._waiting if not turn.done()}
        large = (state for state, size in self._held.items() if size > limits.SMALL_BODY_BYTES)
        return self._unwritten() < self._most // 4 and waiting.issuperset(large)


class ConnectionBudget:
    """`concurrency`, lowered to what the limit on open files allows."""

    def __init__(self, concurrency: Callable[[], int], open_files: int) -> None:
        self._concurrency = concurrency
        self._ceiling = max((open_files - _OTHER_FILES) // _FILES_PER_REQUEST, 1)
        self._has_told = False

    @property
    def most(self) -> int:
        return min(self._concurrency(), self._ceiling)

    @property
    def most_idle(self) -> int:
        return self._ceiling

    def has_room_for_bad(self, bad: int, in_flight: int, waiting: int) -> bool:
        """Bad hosts are sure of an eighth. They get more while half is free and few hosts are `waiting` for a turn."""
        eighth = max(self.most // 8, 1)
        return bad < eighth or (in_flight < self.most // 2 and waiting < eighth)

    def note_out_of_files(self) -> None:
        self._ceiling = max(self.most * 9 // 10, 1)
        self.note_reached()

    def note_reached(self) -> None:
        if self._ceiling < self._concurrency() and not self._has_told:
            self._has_told = True
            say(f"The limit on open files lowers the concurrency to {self._ceiling}. `ulimit -n` raises it.")
