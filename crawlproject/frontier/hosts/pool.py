"""The hosts that this process owns, and which of them may have a request to hand out."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from time import monotonic

from crawlproject.fetch.context import RunContext, RunStatus
from crawlproject.fetch.errors import Postponed
from crawlproject.frontier.hosts.host import Host
from crawlproject.model import HostRecord
from crawlproject.policy.politeness import FEW_HOSTS

_BORROW_SECONDS = 60.0
_QUEUED_ROWS = 16_000  # in all the queues together


class HostPool:
    def __init__(
        self,
        context: RunContext,
        status: RunStatus,
        wake_engine: Callable[[], None],
        request_sync: Callable[[], None],
        on_release: Callable[[str], object],
    ) -> None:
        self._on_release = on_release
        self._context = context
        self._status = status
        self._wake_engine = wake_engine
        self._request_sync = request_sync
        self._hosts: dict[str, Host] = {}
        self._first_names: set[str] = set()
        self._ready: deque[Host] = deque()
        self._listed: set[Host] = set()  # the same hosts, for look-ups
        self._wanted: dict[str, asyncio.Event] = {}  # hosts that a request from outside the queues waits for

    def __iter__(self) -> Iterator[Host]:
        return iter(list(self._hosts.values()))

    def __len__(self) -> int:
        return len(self._hosts)

    def get(self, name: str) -> Host | None:
        return self._hosts.get(name)

    def owns(self, host: Host) -> bool:
        return self._hosts.get(host.name) is host

    def adopt(self, record: HostRecord) -> Host:
        if record.name not in self._hosts:
            self._hosts[record.name] = Host(self._context, record, self.mark_ready, self.is_broad)
        if len(self._first_names) <= FEW_HOSTS:
            self._first_names.add(record.name)
        return self._hosts[record.name]

    def is_broad(self) -> bool:
        return len(self._first_names) > FEW_HOSTS

    def release(self, host: Host) -> None:
        del self._hosts[host.name]
        host.gate.turn_away(f"{host.name} has changed hands")
        self._on_release(host.name)

    def queue_target(self, host: Host) -> int:
        """How many rows to keep in the host's queue: enough to keep it busy, and few enough that scores count."""
        share = max(max(_QUEUED_ROWS // max(len(self._hosts), 1), 8) // host.queue.row_weight, 2)
        return min(share, 1000, int(20 / host.gate.delay) + 4 if host.gate.delay else share)

    # Hosts take turns.

    @property
    def ready_count(self) -> int:
        return len(self._ready)

    def mark_ready(self, host: Host, wake: bool = True) -> None:
        """Something has changed, so the host may have a request to hand out."""
        if host not in self._listed and self.owns(host):
            self._listed.add(host)
            self._ready.append(host)
        if wake:
            self._wake_engine()

    def next_ready(self) -> Host | None:
        while self._ready:
            host = self._ready.popleft()
            self._listed.remove(host)
            if self.owns(host):
                return host
        return None

    # Requests from outside the queues need their host too.

    @property
    def wanted(self) -> set[str]:
        return self._wanted.keys() - self._hosts.keys()

    async def borrow(self, name: str) -> Host:
        """The host, once this process owns it. Raises Postponed if its owner keeps it."""
        deadline = monotonic() + _BORROW_SECONDS
        while name not in self._hosts:
            if self._status.is_closing or monotonic() > deadline:
                raise Postponed(f"another worker has {name}")
            self._request_sync()
            await self._wanted.setdefault(name, asyncio.Event()).wait()
        self._hosts[name].note_borrowed()
        return self._hosts[name]

    def answer_borrowers(self, retry_seconds: float = 0.0) -> None:
        """Those whose host has not come will ask again after `retry_seconds`."""
        wanted, self._wanted = self._wanted, {}
        for name, waiting in wanted.items():
            if host := self._hosts.get(name):
                host.note_borrowed()
                waiting.set()
            else:
                asyncio.get_running_loop().call_later(retry_seconds, waiting.set)

    def turn_everyone_away(self) -> None:
        for host in self:
            host.gate.turn_away("the run is ending")
        self.answer_borrowers()
