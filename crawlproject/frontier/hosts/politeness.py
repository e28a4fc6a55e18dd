"""Takes each request through its host's gate, and keeps slow and failing hosts to a share of the connections."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import NamedTuple

from scrapy.http import Response

from crawlproject.fetch.budgets import ConnectionBudget
from crawlproject.fetch.context import RunStatus
from crawlproject.fetch.errors import Postponed, TransientError
from crawlproject.fetch.state import Purpose, RequestState
from crawlproject.frontier.hosts.host import Host
from crawlproject.frontier.hosts.pool import HostPool
from crawlproject.policy.politeness import HANGS_BEFORE_PASSING_OVER, SLOW_RESPONSE_SECONDS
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
        """Free the places of pages that a user's middleware may be holding back for this request."""
        for state in [state for state in self._reserved if self._inside[state] is host]:
            self.leave(state)

    def leave(self, state: RequestState, result: Response | BaseException | None = None) -> None:
        """Take a request out of its gate, and count its result. Safe to repeat."""
        host = self._inside.pop(state, None)
        if host is None:
            return
        self._reserved.discard(state)
        sent = state.sent_at is not None
        state.note_result(result)
        if sent and result is not None:
            host.health.observe(state, result)
        host.gate.leave(sent)
        self.bad_hosts.note_left(state, host, result if sent else None)
        if state in self._sent:
            self._sent.remove(state)
            self._connection_freed.set()
            self._connection_freed.clear()


class _Waiter(NamedTuple):
    host: Host
    on_room: Callable[[], None]


class BadHostShare:
    """The connections of slow and failing hosts, so that they hold up neither others nor a run's end."""

    def __init__(self, hosts: HostPool, connections: ConnectionBudget, in_flight: Callable[[], int]) -> None:
        self._hosts = hosts
        self._connections = connections
        self._in_flight = in_flight
        self._requests: set[RequestState] = set()  # in flight to bad hosts
        self._waiting: dict[object, _Waiter] = {}
        self._is_all_bad = False
        self._hangs = 0  # of those requests, in a row

    def has_room_for(self, host: Host, on_room: Callable[[], None], asker: object = None) -> bool:
        """May the host have a connection? If not, `on_room` is called when it may, or has been given up."""
        if not host.health.is_bad or self._has_room():
            return True
        self._waiting[asker or host] = _Waiter(host, on_room)
        return False

    def note_admitted(self, state: RequestState, host: Host) -> None:
        if host.health.is_bad:
            self._requests.add(state)

    def note_left(self, state: RequestState, host: Host, result: Response | BaseException | None) -> None:
        if state not in self._requests:
            return
        self._requests.remove(state)
        if isinstance(result, TransientError) and host.health.is_silent:
            self._hangs += 1
        elif isinstance(result, Response) and not host.health.has_only_failed:  # a 503 says nothing of silent hosts
            self._hangs = 0
        self._offer_room()

    def note_hosts_changed(self) -> None:
        """Share the connections out again. When only bad hosts are left, they may have every one."""
        self._is_all_bad = all(host.health.is_bad for host in self._hosts)
        if self._hangs >= HANGS_BEFORE_PASSING_OVER and self._hosts.is_broad():
            self._pass_over_silent_hosts()
        self._offer_room()

    def _has_room(self) -> bool:
        if self._connections.has_room_for_bad(len(self._requests), self._in_flight(), self._hosts.ready_count):
            return True
        return self._is_all_bad and self._in_flight() < self._connections.most

    def _offer_room(self) -> None:
        if self._waiting and self._has_room():
            waiting, self._waiting = self._waiting, {}
            for waiter in waiting.values():
                waiter.on_room()

    def _pass_over_silent_hosts(self) -> None:
        """Only as many wait as can be tried side by side, so the run's end is one `timeout` away."""
        places = self._connections.most - (self._in_flight() if self._is_all_bad else 0)
        silent = [asker for asker, waiter in self._waiting.items() if waiter.host.health.is_silent]
        for asker in silent[max(places, 0) :]:
            host, on_room = self._waiting.pop(asker)
            if not host.health.has_given_up:
                host.health.give_up("it does not answer, and too many such hosts were waiting for another try")
            on_room()
