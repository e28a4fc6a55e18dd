"""What the requests of one process may use between them: memory, connections and `max_pages`."""

from __future__ import annotations

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Sequence
from operator import attrgetter, length_hint
from sys import getsizeof

from crawlproject import limits
from crawlproject.extract.pool.pool import shared_pool
from crawlproject.fetch.state import Purpose, RequestState
from crawlproject.limits import BYTES_PER_HEADER, KIB, MIB
from crawlproject.model import Capture, Link, Page
from crawlproject.terminal import say

HOSTS_PER_CONNECTION = 4  # held by a process, since most are waiting out their delay at any moment
_FILES_PER_REQUEST = 3  # its connection, an idle one, and a name look-up or a spooled body
_OTHER_FILES = 64

BYTES_PER_LINK = 350  # besides its URL, and with its share of the rows that a commit builds
_URL_COPIES = 3  # the link's, the stored page's and its row's
_BYTES_PER_HEADING = 300
_STRUCTURED_GROWTH = 16  # from its text, if that is all empty objects
_HOST_BYTES, _TOTAL_BYTES = 16 * MIB, 48 * MIB
_ORDINARY_BYTES = 128 * KIB  # a result may pass its input by this much, and is still covered by the budget for bodies

_url_of = attrgetter("url")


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
        """Do small bodies take so much that no request may start?"""
        return self._small_total >= self._most // 2

    def reserve(self, state: RequestState, size: int) -> asyncio.Future[None] | None:
        """Reserve memory for a body. Gives None if it is free now, or else a future to wait for."""
        if size <= max(self._held.get(state, 0), limits.SMALL_BODY_BYTES) or state.purpose is Purpose.LOAD:
            return None
        # One that has begun goes first, so that the memory is not all tied up in parts of bodies.
        join = self._waiting.appendleft if state in self._held else self._waiting.append
        join((state, size, turn := asyncio.get_running_loop().create_future()))
        self.grant()
        return None if turn.done() else turn

    def hold(self, state: RequestState, size: int) -> None:
        """Replace a reservation by the size of the finished download."""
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
        """Give waiting downloads their memory, in order. If nobody else could free any, the first gets it anyway."""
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
        """May a slow or failing host have a connection? They get an eighth, and more while half is spare."""
        eighth = max(self.most // 8, 1)
        return bad < eighth or (in_flight < self.most // 2 and waiting < eighth)

    def note_out_of_files(self) -> None:
        self._ceiling = max(self.most * 9 // 10, 1)
        self.note_reached()

    def note_reached(self) -> None:
        if self._ceiling < self._concurrency() and not self._has_told:
            self._has_told = True
            say(f"The limit on open files lowers the concurrency to {self._ceiling}. `ulimit -n` raises it.")


def size_of_links(links: Sequence[Link]) -> int:
    return BYTES_PER_LINK * len(links) + _URL_COPIES * sum(map(len, map(_url_of, links)))


def size_of_capture(capture: Capture) -> int:
    return len(capture.body) + sum(BYTES_PER_HEADER + len(name) + len(value) for name, value in capture.headers)


def size_of_content(page: Page) -> int:
    """Roughly, and without its links and scripts."""
    texts = sum(map(getsizeof, (page.title, page.description, page.text, page.main_text, page.markdown, page.dom)))
    headings = _BYTES_PER_HEADING * length_hint(page.headings)  # a pipeline may have put anything there
    return texts + headings + _STRUCTURED_GROWTH * len(repr([page.structured, page.rows]))


def size_of_page(page: Page) -> int:
    return size_of_content(page) + size_of_links(page.links) + sum(getsizeof(script.source) for script in page.scripts)


class ResultBudget:
    """Bounds the memory of parsed pages. One of little but links takes forty times the room of its body.

    A result's size is not known in advance, so this only says whether another parse may start. No host counts for more
    than a third, so one page stalls no other host. Only the event loop changes it.
    """

    def __init__(self, is_store_behind: Callable[[], bool]) -> None:
        self._is_store_behind = is_store_behind
        self._held: dict[object, tuple[str, int]] = {}  # by owner: its host, and the bytes
        self._by_host: Counter[str] = Counter()
        self._total = 0
        self._oldest: object = None

    def may_start(self, owner: object, host: str) -> bool:
        """May this owner's parse start? The oldest always may, or pages could wait for each other's scripts."""
        _, own = self._held.get(owner, (host, 0))
        has_room = self._by_host[host] - own < _HOST_BYTES and self._total < _TOTAL_BYTES
        return (has_room or (own > 0 and owner is self._oldest)) and not self._is_store_behind()

    def add(self, owner: object, host: str, size: int) -> None:
        if size > 0:
            host, own = self._held.get(owner, (host, 0))
            self._held[owner] = host, own + size
            self._count(host, size)

    def release(self, owner: object) -> bool:
        """Free what the owner holds. False if that is nothing."""
        host, own = self._held.pop(owner, ("", 0))
        if own:
            self._count(host, -own)
        return own > 0

    def _count(self, host: str, change: int) -> None:
        self._by_host[host] += change
        if not self._by_host[host]:
            del self._by_host[host]
        self._total = sum(min(size, _HOST_BYTES) for size in self._by_host.values())
        self._oldest = next(iter(self._held), None)


class ResultBudgets:
    """Small pages have a budget of their own, so that they never wait behind large ones."""

    def __init__(self, is_store_behind: Callable[[], bool]) -> None:
        self._large, self._small = ResultBudget(is_store_behind), ResultBudget(is_store_behind)

    def may_start(self, owner: object, host: str) -> bool:
        return self._large.may_start(owner, host)

    def may_start_small(self) -> bool:
        return self._small.may_start(None, "")

    def add(self, owner: object, host: str, growth: int) -> None:
        """`growth` is by how much the result passes its input. It counts until `release`."""
        self._large.add(owner, host, growth - _ORDINARY_BYTES)

    def add_small(self, owner: object, growth: int) -> None:
        self._small.add(owner, "", growth - _ORDINARY_BYTES)

    def release(self, owner: object) -> None:
        if self._large.release(owner) | self._small.release(owner):
            self.wake()

    def wake(self) -> None:
        """Call it when the store may have caught up."""
        shared_pool().wake()


class PageBudget:
    """This process's share of `max_pages`, which all workers draw from the store."""

    def __init__(self, max_pages: int | None) -> None:
        self._limited = max_pages is not None
        self._in_hand = 0
        self.is_drained = False  # the store has no more to give

    @property
    def allows_page(self) -> bool:
        return not self._limited or self._in_hand > 0

    @property
    def is_exhausted(self) -> bool:
        return self.is_drained and not self._in_hand

    def spend(self) -> None:
        self._in_hand -= self._limited

    def refund(self) -> None:
        """Take back the share of a page that was never requested."""
        self._in_hand += self._limited

    def order(self, wanted: int) -> int:
        """How many to draw so as to hold `wanted`. A negative number is given back, and leaves the budget now."""
        if not self._limited:
            return 0
        change = wanted - self._in_hand
        self._in_hand += min(change, 0)
        return change

    def receive(self, ordered: int, granted: int) -> None:
        if ordered:
            self._in_hand += max(granted, 0)
            self.is_drained = granted < ordered
