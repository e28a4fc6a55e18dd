"""A run's share of the machine: its open files, and the further processes of `workers=N`."""

from __future__ import annotations

import asyncio
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress

from scrapy import signals
from scrapy.crawler import Crawler

from crawlproject import signals as run_signals
from crawlproject.config.environment import CHILD_VARIABLE, is_child_worker
from crawlproject.fetch.context import RunContext
from crawlproject.terminal import say

_GRACE_SECONDS = 30.0

_LEAST_FILES = 10_240


class WorkerProcesses:
    """A child worker stops when its stdin closes, so it never outlives its parent, however that ends."""

    def __init__(self, crawler: Crawler, context: RunContext) -> None:
        self._context = context
        self._crawler = crawler
        self._children: list[subprocess.Popen[bytes]] = []
        crawler.signals.connect(self._follow_parent if is_child_worker() else self._start, signals.engine_started)
        crawler.signals.connect(self._closing, run_signals.closing)
        crawler.signals.connect(self._await_children, run_signals.stored)

    def _start(self) -> None:
        context = self._context
        count = context.options.workers - 1
        # They inherit this, so that a Ctrl-C while they start up reaches them only through us.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN) if count else None
        for _ in range(count):
            command, environment = (
                [sys.executable, *sys.orig_argv[1:]],
                {**os.environ, CHILD_VARIABLE: context.crawl.name},
            )
            self._children.append(subprocess.Popen(command, stdin=subprocess.PIPE, env=environment))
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
        for child in self._children:
            assert child.stdin is not None
            child.stdin.close()

    async def _await_children(self) -> None:
        deadline = time.monotonic() + self._context.options.timeout + _GRACE_SECONDS
        while any(child.poll() is None for child in self._children) and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        for child in self._children:
            if code := child.returncode:
                how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
                say(f"The worker process {child.pid} {how}. What it left unfinished went to the others, or stays due.")

    def kill(self) -> None:
        for child in self._children:
            child.kill()
            child.wait()


def allow_open_files(concurrency: int) -> int:
    """Each connection, busy or idle, is an open file, and the usual soft limit is 256 or 1,024. Gives the limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = max(_LEAST_FILES, 4 * concurrency + 256)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return soft if 0 <= soft < wanted else sys.maxsize
