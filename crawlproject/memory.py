"""Frees memory that Python and the C library would keep, and keeps the cycle collector from wasting time.

The collector goes by the number of objects, not their size, so it would let gigabytes of bodies pile up.
"""

from __future__ import annotations

import ctypes
import gc
from functools import cache
from time import monotonic
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from crawlproject.limits import MIB

if TYPE_CHECKING:
    from scrapy.http import Response

_GARBAGE_BYTES = 8 * MIB  # of bodies. Their selectors' trees take ten times as much
_TIME_SHARE = 0.1  # since a user's spider may hold millions of objects
_TRIM_BYTES, _TRIM_SECONDS = 16 * MIB, 0.5  # whichever comes first, since a small body may have had a large result
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def collect_rarely() -> None:
    """Importing Scrapy and parsing a page each make thousands of objects, and nearly no cycles."""
    gc.set_threshold(150_000, 10, 10)


def freeze() -> None:
    """For modules once they are loaded, and for everything just before the process ends."""
    gc.freeze()


def drop_tracebacks(error: BaseException | None) -> None:
    """Its own, and those of the errors that led to it. They keep the variables of every call that they passed."""
    while error is not None:
        error = error.with_traceback(None).__context__


class FinishedResponses:
    """Most are freed at once. One is not if its selector, or the traceback of an error, refers back to it."""

    def __init__(self) -> None:
        self._alive: WeakKeyDictionary[Response, int] = WeakKeyDictionary()
        self._most_alive = 0  # bytes
        self._not_before = 0.0
        self._untrimmed, self._trimmed_at = 0, monotonic()

    def add(self, response: Response) -> None:
        if self._most_alive > _GARBAGE_BYTES and monotonic() >= self._not_before:
            self._most_alive = sum(self._alive.values())
            if self._most_alive > _GARBAGE_BYTES // 2:
                self._collect()
        self._alive[response] = size = len(response.body)
        self._most_alive += size
        self._untrimmed += size
        if self._untrimmed > _TRIM_BYTES or monotonic() - self._trimmed_at > _TRIM_SECONDS:
            self._untrimmed, self._trimmed_at = 0, monotonic()
            _trim_heap()

    def _collect(self) -> None:
        began = monotonic()
        gc.collect()
        self._not_before = began + (monotonic() - began) / _TIME_SHARE
        self._alive.clear()  # any that are left are still in use
        self._most_alive = 0


def keep_large_blocks_off_the_heap() -> None:
    """Once a large block is freed, glibc puts blocks of that size on its heaps, which then seldom shrink."""
    if set_option := getattr(_libc(), "mallopt", None):
        set_option(_M_MMAP_THRESHOLD, MIB)
        set_option(_M_TRIM_THRESHOLD, 4 * MIB)  # or the heap would grow and shrink with each read of a socket


def _trim_heap() -> None:
    """glibc keeps the gaps that bodies leave in its heap. On real pages they come to 100 MB."""
    if trim := getattr(_libc(), "malloc_trim", None):
        trim(0)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
