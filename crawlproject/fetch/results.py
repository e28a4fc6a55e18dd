"""Bounds the memory of what has been parsed. A page of little but links takes forty times the room of its body."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from operator import attrgetter, length_hint
from sys import getsizeof

from crawlproject.extract.worker import shared_pool
from crawlproject.limits import BYTES_PER_HEADER, KIB, MIB
from crawlproject.model import Capture, Link, Page

BYTES_PER_LINK = 350  # besides its URL, and with its share of the rows that a commit builds
_URL_COPIES = 3  # the link's, the stored page's and its row's
_BYTES_PER_HEADING = 300
_STRUCTURED_GROWTH = 16  # from its text, if that is all empty objects
_HOST_BYTES, _TOTAL_BYTES = 16 * MIB, 48 * MIB
_ORDINARY_BYTES = 128 * KIB  # a result may pass its input by this much, and is still covered by the budget for bodies

_url_of = attrgetter("url")


def size_of_links(links: Sequence[Link]) -> int:
    return BYTES_PER_LINK * len(links) + _URL_COPIES * sum(map(len, map(_url_of, links)))


def size_of_capture(capture: Capture) -> int:
    return len(capture.body) + sum(BYTES_PER_HEADER + len(name) + len(value) for name, value in capture.headers)


def size_of_content(page: Page) -> int:
    """Roughly, and without its links and scripts."""
    texts = sum(map(getsizeof, (page.title, page.description, page.text, page.main_text, page.markdown, page.dom)))
    headings = _BYTES_PER_HEADING * length_hint(page.headings)  # a pipeline may have put anything there
    return texts + headings + _STRUCTURED_GROWTH * len(repr(page.structured))


def size_of_page(page: Page) -> int:
    return size_of_content(page) + size_of_links(page.links) + sum(getsizeof(script.source) for script in page.scripts)


class ResultBudget:
    """A result's size is not known until it is there. So this only says whether another parse may start.

    No host counts for more than a third, so one page stalls no other host. Only the event loop changes it.
    """

    def __init__(self, is_store_behind: Callable[[], bool]) -> None:
        self._is_store_behind = is_store_behind
        self._held: dict[object, tuple[str, int]] = {}  # by owner: its host, and the bytes
        self._by_host: Counter[str] = Counter()
        self._total = 0
        self._oldest: object = None

    def may_start(self, owner: object, host: str) -> bool:
        """Any thread may ask. The oldest owner may always go on, or pages could wait for each other's scripts."""
        _, own = self._held.get(owner, (host, 0))
        has_room = self._by_host[host] - own < _HOST_BYTES and self._total < _TOTAL_BYTES
        return (has_room or (own > 0 and owner is self._oldest)) and not self._is_store_behind()

    def add(self, owner: object, host: str, size: int) -> None:
        if size > 0:
            host, own = self._held.get(owner, (host, 0))
            self._held[owner] = host, own + size
            self._count(host, size)

    def release(self, owner: object) -> bool:
        """False if it held nothing."""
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
