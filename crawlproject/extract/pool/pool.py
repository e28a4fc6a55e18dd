"""The pool of parsing processes. It shares cores and memory out, so that no page or host takes them from the others.

A job starts in the cheapest tier that may do. If it passes that tier's limit on time or memory, it starts again in
a higher one. The higher tiers share a part of the budget, which always leaves room for a quick job.
"""

from __future__ import annotations

import atexit
import os
import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

from crawlproject.extract.errors import ParseInterruptedError, UnreadableError
from crawlproject.extract.pool.worker import IDLE_BYTES, ParsingProcess
from crawlproject.limits import MIB
from crawlproject.memory import drop_tracebacks

T = TypeVar("T")


class Tier(IntEnum):
    """Its value is the memory that the job's process may take."""

    QUICK = 104 * MIB
    SLOW = 176 * MIB
    LARGE = 352 * MIB


MEMORY_BYTES = Tier.LARGE + Tier.QUICK  # of all the processes together
QUICK_SECONDS = 1.0
MARKUP_BYTES = (2 * MIB, 6 * MIB)  # for `tier_for`
_TRIES = 3  # for a job whose process is killed from outside


@dataclass(slots=True, eq=False)
class _Job:
    function: Callable[[], Any]
    seconds: float
    tier: Tier
    host: str
    may_start: Callable[[], bool] | None
    may_move_up: bool
    future: Future[Any] = field(default_factory=Future)
    interruptions: int = 0
    is_long: bool = False  # it has been running for much longer than a page takes


class _Queue:
    """Hosts take turns."""

    def __init__(self) -> None:
        self._jobs: dict[str, deque[_Job]] = {}

    def add(self, job: _Job, first: bool) -> None:
        jobs = self._jobs.setdefault(job.host, deque())
        (jobs.appendleft if first else jobs.append)(job)

    def peek(self, may_run: Callable[[str], bool] = lambda _: True) -> _Job | None:
        waiting = (job for host, jobs in self._jobs.items() if may_run(host) for job in jobs)
        return next((job for job in waiting if job.may_start is None or job.may_start()), None)

    def remove(self, job: _Job) -> None:
        jobs = self._jobs.pop(job.host)
        jobs.remove(job)
        if jobs:
            self._jobs[job.host] = jobs


class _Runner:
    """A process, and the thread that waits for it. The thread is a daemon, so that an exit waits for no job."""

    def __init__(
        self, report: Callable[[_Runner, _Job, Any, Exception | None], None], on_long: Callable[[_Job], None]
    ) -> None:
        self._on_long = on_long
        self.process: ParsingProcess | None = None
        self.jobs: SimpleQueue[_Job | None] = SimpleQueue()  # None ends it
        self._report = report
        threading.Thread(target=self._work, name="parse", daemon=True).start()

    def _work(self) -> None:
        while self._work_once():  # in a call of its own, so that no body is held while the thread waits
            pass
        if self.process:
            self.process.end()

    def _work_once(self) -> bool:
        if (job := self.jobs.get()) is None:
            return False
        try:
            result = self._run(job)
        except Exception as error:
            drop_tracebacks(error)  # they refer to the job, and would keep its input in a cycle
            self._report(self, job, None, error)
        else:
            self._report(self, job, result, None)
        return True

    def _run(self, job: _Job) -> Any:
        if self.process and not self.process.is_alive:
            self.process.end()
            self.process = None
        try:
            self.process = self.process or ParsingProcess()
        except OSError as error:
            raise ParseInterruptedError(f"no parsing process could be started: {error.strerror}") from None
        seconds = min(job.seconds, QUICK_SECONDS) if job.tier is Tier.QUICK else job.seconds
        return self.process.run(job.function, seconds, job.tier.value, partial(self._on_long, job))


class ParsingPool:
    """Any thread may use it. Processes start when there is work for them."""

    def __init__(self, cores: int) -> None:
        self._cores = cores
        self._lock = threading.Lock()
        self._quick, self._heavy = _Queue(), _Queue()
        self._running: dict[_Runner, _Job] = {}
        self._idle: list[_Runner] = []
        self._is_closed = False

    def submit(
        self,
        function: Callable[[], T],
        seconds: float,
        tier: Tier,
        host: str = "",
        first: bool = False,
        may_start: Callable[[], bool] | None = None,
        may_move_up: bool = True,
    ) -> Future[T]:
        """`function` must be picklable, and `seconds` is its allowance of CPU time. `first`: before the host's others.

        `may_start` is asked on any thread. Call `wake` when its answer may have changed. Without `may_move_up` a job
        that passes its tier's limits fails. The future raises UnreadableError or ParseInterruptedError.
        """
        job = _Job(function, seconds, tier, host, may_start, may_move_up)
        job.future.set_running_or_notify_cancel()  # from here on it cannot be cancelled
        with self._lock:
            self._enqueue(job, first)
            self._dispatch()
        return job.future

    def wake(self) -> None:
        with self._lock:
            self._dispatch()

    def close(self) -> None:
        """Jobs that are not done never will be."""
        with self._lock:
            self._is_closed = True
            runners = [*self._running, *self._idle]
        for runner in runners:
            runner.jobs.put(None)
            if process := runner.process:
                process.kill()

    def _enqueue(self, job: _Job, first: bool) -> None:
        (self._quick if job.tier is Tier.QUICK else self._heavy).add(job, first)

    def _dispatch(self) -> None:
        while not self._is_closed and (job := self._next_job()):
            runner = self._idle.pop() if self._idle else _Runner(self._report, self._note_long)
            self._running[runner] = job
            runner.jobs.put(job)
        while self._idle and len(self._idle) * IDLE_BYTES > self._room():
            self._idle.pop(0).jobs.put(None)

    def _room(self) -> int:
        return MEMORY_BYTES - sum(job.tier for job in self._running.values())

    def _next_job(self) -> _Job | None:
        room, running = self._room(), self._running.values()
        heavy = sum(job.tier for job in running if job.tier is not Tier.QUICK)
        if (job := self._heavy.peek()) and heavy + job.tier <= Tier.LARGE:
            if job.tier <= room:
                self._heavy.remove(job)
                return job
            room -= job.tier  # or quick jobs would keep it waiting for ever
        # One host may use every core. While a long job holds one, a process beyond those serves the other hosts.
        quick = Counter(job.host for job in running if job.tier is Tier.QUICK)
        most = min(self._cores, MEMORY_BYTES // Tier.QUICK - 1)
        is_free = quick.total() < most + any(job.is_long and job.tier is Tier.QUICK for job in running)
        if room >= Tier.QUICK and is_free and (job := self._quick.peek(lambda host: quick[host] < most)):
            self._quick.remove(job)
            return job
        return None

    def _note_long(self, job: _Job) -> None:
        with self._lock:
            job.is_long = True
            self._dispatch()

    def _report(self, runner: _Runner, job: _Job, result: Any, error: Exception | None) -> None:
        with self._lock:
            del self._running[runner]
            self._idle.append(runner)
            if again := error is not None and _prepare_retry(job, error):
                self._enqueue(job, first=True)
            self._dispatch()
        if error is None:
            job.future.set_result(result)
        elif not again:
            job.future.set_exception(error)


def _prepare_retry(job: _Job, error: Exception) -> bool:
    """False if another try would do no better."""
    if isinstance(error, ParseInterruptedError):
        job.interruptions += 1
        return job.interruptions < _TRIES
    reason = error.reason if isinstance(error, UnreadableError) and job.may_move_up else None
    if reason == "too_slow" and job.tier is Tier.QUICK and job.seconds > QUICK_SECONDS:
        job.tier = Tier.SLOW
    elif reason == "unreadable" and job.tier is not Tier.LARGE:  # C libraries report a lack of memory in many ways
        job.tier = Tier.LARGE
    else:
        return False
    return True


@cache
def shared_pool() -> ParsingPool:
    """There is one in a process, since the limit on memory is for all that the process starts."""
    pool = ParsingPool(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    atexit.register(pool.close)
    return pool


os.register_at_fork(after_in_child=shared_pool.cache_clear)


def tier_for(size: int, most: tuple[int, int]) -> Tier:
    """`most` is the input that usually fits the memory of each of the two lower tiers."""
    quick, slow = most
    return Tier.QUICK if size <= quick else Tier.SLOW if size <= slow else Tier.LARGE


def allowance(seconds: float, size: int) -> float:
    """The CPU time that a job gets: a tenth more for each MiB of its input."""
    return seconds * (1 + size / MIB / 10)


def run_in_pool(function: Callable[[], T], seconds: float, tier: Tier = Tier.QUICK) -> T:
    """Blocks until a parsing process has run it."""
    return shared_pool().submit(function, seconds, tier).result()
