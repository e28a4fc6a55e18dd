"""Ways to sum up any number of URLs in a fixed amount of memory."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from itertools import count
from typing import Generic, TypeVar

T = TypeVar("T")

# Each width is a multiple of the one before, so buckets merge without being split.
_SECONDS = (0.25, 0.5, 1, 2, 10, 30, 60, 120, 600, 1800, 3600, 7200, 21600, *(86400 * 2**n for n in range(32)))
_LONGEST_LULL = 3  # empty buckets that are drawn; a longer pause is cut out


class Best(Generic[T]):
    """The items of highest rank, and a count of all. Of equals, the first come stay."""

    def __init__(self, size: int) -> None:
        self.total = 0
        self._size = size
        self._heap: list[tuple[tuple[float, ...], int, T]] = []
        self._order = count(0, -1)

    def add(self, rank: tuple[float, ...], item: T) -> None:
        self.total += 1
        if len(self._heap) < self._size:
            heapq.heappush(self._heap, (rank, next(self._order), item))
        elif rank > self._heap[0][0]:
            heapq.heapreplace(self._heap, (rank, next(self._order), item))

    def items(self) -> list[T]:
        return [item for *_, item in sorted(self._heap, reverse=True)]


class Groups:
    """Counts by name and kind. Past its size it forgets the smaller half, so a count may then be too low."""

    def __init__(self, size: int = 5000) -> None:
        self._size = size
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, name: str, kind: str) -> None:
        self._counts[name][kind] += 1
        if len(self._counts) > self._size:
            self._counts = defaultdict(Counter, self.largest(self._size // 2))

    def largest(self, size: int) -> list[tuple[str, Counter[str]]]:
        return heapq.nlargest(size, self._counts.items(), key=lambda group: group[1].total())


class Timeline:
    """Counts by time, in buckets that widen as needed. Runs may be days apart, so idle time takes no room."""

    def __init__(self, size: int = 100) -> None:
        self.width: float = _SECONDS[0]
        self._size = size
        self._buckets: defaultdict[int, Counter[str]] = defaultdict(Counter)

    def add(self, moment: float, kind: str) -> None:
        self._buckets[int(moment // self.width)][kind] += 1
        if len(self._buckets) > self._size:
            self._widen()

    def columns(self) -> list[tuple[float, Counter[str]] | None]:
        """Each bucket's start and counts, in order. None stands for a pause that was cut out."""
        while len(columns := self._laid_out()) > self._size:
            self._widen()
        return columns

    def _laid_out(self) -> list[tuple[float, Counter[str]] | None]:
        columns: list[tuple[float, Counter[str]] | None] = []
        last = None
        for index in sorted(self._buckets):
            lull = range(index if last is None else last + 1, index)
            columns += [None] if len(lull) > _LONGEST_LULL else [(idle * self.width, Counter()) for idle in lull]
            columns.append((index * self.width, self._buckets[index]))
            last = index
        return columns

    def _widen(self) -> None:
        wider = _SECONDS[_SECONDS.index(self.width) + 1]
        merged: defaultdict[int, Counter[str]] = defaultdict(Counter)
        for index, counts in self._buckets.items():
            merged[index // round(wider / self.width)].update(counts)
        self.width, self._buckets = wider, merged
