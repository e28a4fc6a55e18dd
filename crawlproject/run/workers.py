"""`workers=N`: more processes on this machine, which run the same command and say nothing unless they fail."""

from __future__ import annotations

import asyncio
import os
import signal
import subprocess
import sys
import time

from scrapy import signals
from scrapy.crawler import Crawler

from crawlproject.frontier import scheduler
from crawlproject.frontier.frontier import frontier_of

_VARIABLE = "CRAWLPROJECT_HELPER"
_GRACE_SECONDS = 30.0


def is_helper() -> bool:
    return _VARIABLE in os.environ


def parents_crawl() -> str | None:
    """In a helper: the name of the crawl, so that it need not read the seeds."""
    return os.environ.get(_VARIABLE)


class Crew:
    """A helper stops when its stdin closes, so it never outlives its parent, however that ends."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._helpers: list[subprocess.Popen[bytes]] = []
        crawler.signals.connect(self._follow_parent if is_helper() else self._hire, signals.engine_started)
        crawler.signals.connect(self._closing, scheduler.closing)
        crawler.signals.connect(self._await_helpers, scheduler.stored)

    def _hire(self) -> None:
        job = frontier_of(self._crawler).job
        count = job.options.workers - 1
        # They inherit this, so that a Ctrl-C while they start up reaches them only through us.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN) if count else None
        for _ in range(count):
            command, environment = [sys.executable, *sys.orig_argv[1:]], {**os.environ, _VARIABLE: job.crawl.name}
            self._helpers.append(subprocess.Popen(command, stdin=subprocess.PIPE, env=environment))
        if count:
            signal.signal(signal.SIGINT, handler)

    def _follow_parent(self) -> None:
        loop = asyncio.get_running_loop()

        def stop() -> None:
            if self._crawler.engine.running:
                loop.remove_reader(0)
                self._stopping = loop.create_task(self._crawler.stop_async())

        loop.add_reader(0, stop)

    def _closing(self, finished: bool) -> None:
        if not finished:
            self._tell_to_stop()

    def _tell_to_stop(self) -> None:
        for helper in self._helpers:
            assert helper.stdin is not None
            helper.stdin.close()

    async def _await_helpers(self) -> None:
        deadline = time.monotonic() + frontier_of(self._crawler).job.options.timeout + _GRACE_SECONDS
        while any(helper.poll() is None for helper in self._helpers) and time.monotonic() < deadline:
            await asyncio.sleep(0.02)

    def dismiss(self) -> None:
        for helper in self._helpers:
            helper.kill()
            helper.wait()
