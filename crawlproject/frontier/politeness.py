"""Takes each request through its host's gate. It alone knows which request is inside which gate."""

from __future__ import annotations

import asyncio
from functools import partial
from time import monotonic

from scrapy.http import Response

from crawlproject.fetch.budgets import ConnectionBudget
from crawlproject.fetch.errors import Postponed
from crawlproject.fetch.state import Purpose, RequestState
from crawlproject.fetch.status import RunStatus
from crawlproject.frontier.bad_hosts import BadHostShare
from crawlproject.frontier.host import Host
from crawlproject.frontier.hosts import HostPool
from crawlproject.policy.politeness import SLOW_RESPONSE_SECONDS
from crawlproject.policy.urls import host_of


class Politeness:
    def __init__(self, hosts: HostPool, status: RunStatus, connections: ConnectionBudget) -> None:
        self._connections = connections
        self._hosts = hosts
        self._status = status
        self._inside: dict[RequestState, Host] = {}
        self._reserved: set[RequestState] = set()  # admitted by the scheduler, and still in the middlewares
        self._sent: set[RequestState] = set()
        self._connection_freed = asyncio.Event()
        self.bad_hosts = BadHostShare(hosts, connections, self._inside.__len__)

    @property
    def in_flight(self) -> int:
        return len(self._inside)

    def has_room(self) -> bool:
        if len(self._inside) < self._connections.most:
            return True
        self._connections.note_reached()
        return False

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
        self.bad_hosts.note_admitted(state, host)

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
                # A page may hold memory while it waits for what it loads, and downloads may be waiting for that memory.
                if len(self._sent) < self._connections.most or state.purpose is Purpose.LOAD:
                    break
                await self._connection_freed.wait()  # it counts as in flight, so the scheduler starts no other
                continue
            self.leave(state)  # a response has come, or a pause, since it was admitted
            if host.health.has_given_up:
                raise Postponed(f"{host.name} gets no more requests in this run")
            room = asyncio.Event()
            if state.purpose is not Purpose.LOAD and not self.bad_hosts.has_room_for(host, room.set, state):
                await room.wait()
                continue
            turn = host.gate.wait(partial(self._admit, state, host))
            if state.purpose is Purpose.LOAD:
                self._cancel_reservations(host)
            await turn
        self._reserved.discard(state)
        self._sent.add(state)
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
        self.bad_hosts.note_left(state, host, answer if sent else None)
        if state in self._sent:
            self._sent.remove(state)
            self._connection_freed.set()
            self._connection_freed.clear()
