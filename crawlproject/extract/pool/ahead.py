"""Keeps the pool busy for a reader that takes its results one at a time, in order."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from crawlproject.limits import MIB

T = TypeVar("T")
R = TypeVar("R")

MOST_AHEAD = 12  # items
_AHEAD_BYTES = 16 * MIB


def started_ahead(items: Iterable[T], start: Callable[[T], R], size_of: Callable[[T], int]) -> Iterator[tuple[T, R]]:
    """Each item with what `start` gave for it, such as a future. The next few have been started too."""
    waiting: deque[tuple[T, R]] = deque()
    size = 0
    for item in items:
        waiting.append((item, start(item)))
        size += size_of(item)
        while len(waiting) >= MOST_AHEAD or size > _AHEAD_BYTES:
            size -= size_of(waiting[0][0])
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()
