"""Takes each request through its host's gate. It alone knows which request is inside which gate."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from time import monotonic

from scrapy.http import Response

from crawlproject.fetch.budgets import ConnectionBudget
from crawlproject.fetch.errors import Postponed
from crawlproject.fetch.state import Purpose, RequestState
from crawlproject.fetch.status import RunStatus
from crawlproject.frontier.host import Host
from crawlproject.frontier.hosts import HostPool
from crawlproject.policy.politeness import SLOW_RESPONSE_SECONDS
from crawlproject.policy.urls import host_of


class Politeness:
    def __init__(self, hosts: HostPool, status: RunStatus, connections: ConnectionBudget) -> None:
        self._connections = connections
        self._bad: set[RequestState] = set()  # those in flight to bad hosts
        self._waiting_for_bad: dict[object, Callable[[], None]] = {}
        self._is_all_bad = False
        self._hosts = hosts
        self._status = status
        self._inside: dict[RequestState, Host] = {}
        self._reserved: set[RequestState] = set()  # admitted by the scheduler, and still in the middlewares

    @property
    def in_flight(self) -> int:
        return len(self._inside)

    def has_room(self) -> bool:
        if len(self._inside) < self._connections.most:
            return True
        self._connections.note_reached()
        return False

    def has_room_for(self, host: Host, on_room: Callable[[], None], asker: object = None) -> bool:
        """Bad hosts have a share of the connections. If that is taken, `on_room` is called when it may be free."""
        if not host.health.is_bad or self._has_room_for_bad():
            return True
        self._waiting_for_bad[asker or host] = on_room
        return False

    def _has_room_for_bad(self) -> bool:
        if self._connections.has_room_for_bad(len(self._bad), len(self._inside), self._hosts.ready_count):
            return True
        return self._is_all_bad and len(self._inside) < self._connections.most

    def offer_room(self) -> None:
        """After hosts have been claimed or released. When only bad ones are left, they may have every connection."""
        self._is_all_bad = all(host.health.is_bad for host in self._hosts)
        self._wake_bad()

    def _wake_bad(self) -> None:
        if self._waiting_for_bad and self._has_room_for_bad():
            waiting, self._waiting_for_bad = self._waiting_for_bad, {}
            for on_room in waiting.values():
                on_room()

    def first_contact_seconds(self, state: RequestState, host: Host) -> float | None:
        """In a run of many hosts, an unknown host has little time to answer. Its next try has the full time."""
        is_first = state.purpose is Purpose.ROBOTS and state.tries == 1 and not host.health.is_known
        return SLOW_RESPONSE_SECONDS if is_first and self._hosts.is_broad() else None

    def reserve(self, state: RequestState, host: Host) -> None:
        """Hold a place, behind a gate that is open, for a request that is about to start."""
        self._admit(state, host)
        self._reserved.add(state)

    def _admit(self, state: RequestState, host: Host) -> None:
        host.gate.admit()
        self._inside[state] = host
        if host.health.is_bad:
            self._bad.add(state)

    async def host_for(self, state: RequestState, url: str) -> Host:
        """The URL's host, once this process owns it."""
        name, host = host_of(url), self._inside.get(state)
        if host is not None and host.name == name and self._hosts.owns(host):
            return host
        self.leave(state)
        return await self._hosts.borrow(name)

    async def enter(self, state: RequestState, url: str) -> Host:
        """Returns at the moment when the request may be sent. Raises Postponed if that will not come."""
        while True:
            host = await self.host_for(state, url)
            if not self._status.is_working:
                raise Postponed("the run is ending, or has lost touch with the store")
            if state in self._inside and host.gate.opens_at <= monotonic():
                break
            self.leave(state)  # a response has come, or a pause, since it was admitted
            if host.health.has_given_up:
                raise Postponed(f"{host.name} gets no more requests in this run")
            if state.purpose is not Purpose.LOAD and not self.has_room_for(host, (room := asyncio.Event()).set, state):
                await room.wait()
                continue
            turn = host.gate.wait(partial(self._admit, state, host))
            if state.purpose is Purpose.LOAD:
                self._cancel_reservations(host)
            await turn
        self._reserved.discard(state)
        state.note_sent()
        host.gate.send()
        return host

    def _cancel_reservations(self, host: Host) -> None:
        """A user's middleware may be holding a page back until this request, which it made, is answered."""
        for state in [state for state in self._reserved if self._inside[state] is host]:
            self.leave(state)

    def leave(self, state: RequestState, answer: Response | BaseException | None = None) -> None:
        """Safe to repeat."""
        if (host := self._inside.pop(state, None)) is None:
            return
        self._reserved.discard(state)
        sent = state.sent_at is not None
        state.note_answer(answer)
        if sent and answer is not None:
            host.health.observe(state, answer)
        host.gate.leave(sent)
        if state in self._bad:
            self._bad.remove(state)
            self._wake_bad()
