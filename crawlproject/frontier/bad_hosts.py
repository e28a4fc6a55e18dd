"""Keeps slow and failing hosts to a share of the connections, so that they hold up neither others nor a run's end."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from scrapy.http import Response

from crawlproject.fetch.budgets import ConnectionBudget
from crawlproject.fetch.errors import TransientError
from crawlproject.fetch.state import RequestState
from crawlproject.frontier.host import Host
from crawlproject.frontier.hosts import HostPool
from crawlproject.policy.politeness import HANGS_BEFORE_PASSING_OVER


class _Waiter(NamedTuple):
    host: Host
    on_room: Callable[[], None]


class BadHostShare:
    def __init__(self, hosts: HostPool, connections: ConnectionBudget, in_flight: Callable[[], int]) -> None:
        self._hosts = hosts
        self._connections = connections
        self._in_flight = in_flight
        self._requests: set[RequestState] = set()  # in flight to bad hosts
        self._waiting: dict[object, _Waiter] = {}
        self._is_all_bad = False
        self._hangs = 0  # of those requests, in a row

    def has_room_for(self, host: Host, on_room: Callable[[], None], asker: object = None) -> bool:
        """If not, `on_room` is called when there may be, or when the host has been given up."""
        if not host.health.is_bad or self._has_room():
            return True
        self._waiting[asker or host] = _Waiter(host, on_room)
        return False

    def note_admitted(self, state: RequestState, host: Host) -> None:
        if host.health.is_bad:
            self._requests.add(state)

    def note_left(self, state: RequestState, host: Host, answer: Response | BaseException | None) -> None:
        if state not in self._requests:
            return
        self._requests.remove(state)
        if isinstance(answer, TransientError) and host.health.is_silent:
            self._hangs += 1
        elif isinstance(answer, Response) and not host.health.has_only_failed:  # a 503 says nothing of silent hosts
            self._hangs = 0
        self._offer_room()

    def note_hosts_changed(self) -> None:
        """When only bad ones are left, they may have every connection."""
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
