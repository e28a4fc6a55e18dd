"""Progress: a live line on a terminal, and plain lines elsewhere. It reads the store, so it covers all workers."""

from __future__ import annotations

import math
import sys
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from shutil import get_terminal_size

from crawlproject.errors import CrawlError
from crawlproject.frontier.job import Job
from crawlproject.model import Status
from crawlproject.store.connection import StoreFault
from crawlproject.terminal import counted, say, show
from crawlproject.times import spoken

_LIVE_SECONDS = 0.5
_PLAIN_SECONDS = 10.0
_RATE_SECONDS = 10.0
_COUNTING_COST = 100  # count again only after this many times as long as it took


def run_tally(job: Job) -> Counter[str]:
    """The URLs that this run has requested, by the status that they ended in."""
    tally: Counter[str] = Counter()
    for segment in job.crawl.segments.scan(job.run.id):
        tally += Counter(segment.tally) - Counter(segment.earlier)
    return tally


class Progress:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._live = sys.stderr.isatty()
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
        last = None
        while True:
            with suppress(StoreFault, CrawlError, OSError):
                tally = run_tally(self._job)
                line = self._line(tally, self._waiting())
                if self._live and not self._stopped.is_set():
                    show(line[: get_terminal_size().columns - 1])
                elif last is not None and (last != tally or not self._job.options.watch):
                    say(line)
                last = tally
            if self._stopped.wait(_LIVE_SECONDS if self._live else _PLAIN_SECONDS):
                return

    def _waiting(self) -> int:
        """New URLs are counted as they come. Those that are due again must be looked for, which takes time."""
        crawl, began = self._job.crawl, time.monotonic()
        if began >= self._recount_at:
            cutoff = self._job.selection().cutoff
            self._due_again = crawl.urls.count_due(crawl.hosts.names_fetched_from(cutoff), cutoff)
            pause = _COUNTING_COST * (time.monotonic() - began)
            self._recount_at = began + pause if self._due_again or self._job.options.watch else math.inf
        return crawl.entry().counts.get(Status.UNFETCHED, 0) + self._due_again

    def _line(self, tally: Counter[str], waiting: int) -> str:
        now, samples = time.monotonic(), self._samples
        while len(samples) > 1 and now - samples[1][0] >= _RATE_SECONDS:
            samples.popleft()
        samples.append((now, tally.total()))
        rate = (tally.total() - samples[0][1]) / max(now - samples[0][0], 0.001)
        errors = tally[Status.GONE] + tally[Status.RETRY] + tally[Status.FAILED]
        return (
            f"{tally.total() - errors:,} fetched, {waiting:,} waiting, {rate:.1f}/s, "
            f"{counted(errors, 'error')}, {spoken(self._job.now() - self._job.run.started)}"
        )
