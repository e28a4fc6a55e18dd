"""Progress: a live line on a terminal, and plain lines elsewhere. It reads the store, so it covers all workers."""

from __future__ import annotations

import math
import threading
import time
from collections import Counter, deque
from contextlib import suppress

from crawlproject.errors import CrawlError
from crawlproject.fetch.context import RunContext
from crawlproject.model import Status
from crawlproject.outputs.listings.records import count_errors
from crawlproject.progress import ProgressLine
from crawlproject.store.connection import StoreError
from crawlproject.terminal import counted
from crawlproject.times import spoken

_RATE_SECONDS = 10.0
_COUNTING_COST = 100  # count again only after this many times as long as it took


def run_tally(context: RunContext) -> Counter[str]:
    """The URLs that this run has requested, by the status that they ended in."""
    tally: Counter[str] = Counter()
    for segment in context.crawl.segments.scan(context.run.id):
        tally += Counter(segment.tally) - Counter(segment.earlier)
    return tally


class Progress:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="progress", daemon=True)
        self._due_again, self._recount_at = 0, -math.inf
        self._samples: deque[tuple[float, int]] = deque()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join(1)

    def _run(self) -> None:
        with ProgressLine() as display:
            self._report(display)

    def _report(self, display: ProgressLine) -> None:
        last = None
        while True:
            with suppress(StoreError, CrawlError, OSError):
                tally = run_tally(self._context)
                waiting = self._waiting()
                line = self._line(tally, waiting)
                if display.is_live or (last is not None and (last != tally or not self._context.options.watch)):
                    display.show(line, requested=tally, waiting=waiting)
                last = tally
            if self._stopped.wait(display.seconds):
                return

    def _waiting(self) -> int:
        """New URLs are counted as they come. Those that are due again must be looked for, which takes time."""
        crawl, began = self._context.crawl, time.monotonic()
        if began >= self._recount_at:
            cutoff = self._context.selection().cutoff
            self._due_again = crawl.urls.count_due(crawl.hosts.names_fetched_from(cutoff), cutoff)
            pause = _COUNTING_COST * (time.monotonic() - began)
            self._recount_at = began + pause if self._due_again or self._context.options.watch else math.inf
        return crawl.entry().counts.get(Status.UNFETCHED, 0) + self._due_again

    def _line(self, tally: Counter[str], waiting: int) -> str:
        now, samples = time.monotonic(), self._samples
        while len(samples) > 1 and now - samples[1][0] >= _RATE_SECONDS:
            samples.popleft()
        samples.append((now, tally.total()))
        rate = (tally.total() - samples[0][1]) / max(now - samples[0][0], 0.001)
        errors = count_errors(tally)
        return (
            f"{tally.total() - errors:,} fetched, {waiting:,} waiting, {rate:.1f}/s, "
            f"{counted(errors, 'error')}, {spoken(self._context.now() - self._context.run.started)}"
        )
