"""Obeys `pause`, `resume`, `stop` and `set` in one process."""

from __future__ import annotations

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from time import monotonic

from crawlproject.config.environment import is_child_worker
from crawlproject.config.table import Options
from crawlproject.crawldb.steering import steered
from crawlproject.errors import CrawlError
from crawlproject.fetch.context import RunContext, RunStatus
from crawlproject.frontier.hosts.politeness import Politeness
from crawlproject.frontier.hosts.pool import HostPool
from crawlproject.store.connection import StoreError
from crawlproject.store.steering import RunState, Steering, read_steering
from crawlproject.terminal import inform

_POLL_SECONDS = 0.2
_IN_FLIGHT_SECONDS = 0.5  # for a request that was let through before a command to reach its server


@dataclass
class SteeringFollower:
    _context: RunContext
    _status: RunStatus
    _hosts: HostPool
    _politeness: Politeness

    def __post_init__(self) -> None:
        self._steering = Steering(version=-1)
        self._followed_at = 0.0

    @property
    def steering(self) -> Steering:
        """The commands that are in force. The store's thread gets them from here."""
        return self._steering

    async def begin(self) -> None:
        """Read the commands once, before the first request."""
        with suppress(StoreError, CrawlError):
            self._follow(await asyncio.to_thread(read_steering, self._context.crawl))

    async def run(self) -> None:
        """Until it is cancelled. It has a thread of its own, since a commit may take longer than a command should."""
        crawl, thread, reported = self._context.crawl, ThreadPoolExecutor(1, "steering"), None
        in_thread = partial(asyncio.get_running_loop().run_in_executor, thread)
        try:
            while True:
                with suppress(StoreError, CrawlError):  # the store's thread meets the same fault, and reports it
                    self._follow(await in_thread(read_steering, crawl))
                    report = (self._context.writer.id, self._steering.version)
                    if report != reported and self._has_taken_effect():
                        await in_thread(crawl.workers.note_obeyed, *report)
                        reported = report
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            thread.shutdown(wait=False)

    def _has_taken_effect(self) -> bool:
        return not self._politeness.in_flight or monotonic() - self._followed_at >= _IN_FLIGHT_SECONDS

    def _follow(self, steering: Steering) -> None:
        if steering.version > self._steering.version:
            before, self._steering, self._followed_at = self._steering, steering, monotonic()
            self._status.is_paused = steering.state is not RunState.RUNNING
            options = steered(self._context.options, steering)
            if options != self._context.options:
                self._set_options(options)
            if before.version >= 0:
                self._announce(before.state, steering.state)
        if self._steering.state is RunState.STOPPING:
            self._status.stop()

    def _set_options(self, options: Options) -> None:
        has_new_rule = options.exclude != self._context.options.exclude
        self._context.config.set_options(options)
        for host in self._hosts:
            if has_new_rule:  # those that wait there were judged by the old one
                host.gate.turn_away("the rules have changed")
            host.set_options(options.on(host.name))

    def _announce(self, before: RunState, after: RunState) -> None:
        if after is not before and after is not RunState.STOPPING and not is_child_worker():
            inform("Paused. `crawlproject resume` carries on." if after is RunState.PAUSED else "Resumed.")
