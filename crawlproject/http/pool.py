"""Keeps idle connections for a while."""

from __future__ import annotations

from collections import OrderedDict
from time import monotonic

from crawlproject.http.connection import Connection
from crawlproject.http.proxies import Route
from crawlproject.policy.urls import host_of

_IDLE_SECONDS = 30.0


class Pool:
    """When it is full, the connections of released hosts give way first.

    Hosts take turns, so the oldest connection is the next to be needed. A pool that gave up that one, and was a little
    too small, would reuse none.
    """

    def __init__(self, most_idle: int) -> None:
        self._most_idle = most_idle
        self._by_host: dict[str, list[Connection]] = {}
        self._by_age: OrderedDict[Connection, Route] = OrderedDict()
        self._spare: OrderedDict[Connection, None] = OrderedDict()

    def take(self, route: Route) -> Connection | None:
        for connection in reversed(self._by_host.get(_host_of(route), [])):
            if self._by_age[connection] == route:
                self._forget(connection)
                if connection.is_open and monotonic() - connection.idle_since < _IDLE_SECONDS:
                    return connection
                connection.close()
        return None

    def put(self, route: Route, connection: Connection) -> None:
        connection.idle_since = monotonic()
        self._by_host.setdefault(_host_of(route), []).append(connection)
        self._by_age[connection] = route
        oldest = next(iter(self._by_age))
        if connection.idle_since - oldest.idle_since > _IDLE_SECONDS:
            self._evict(oldest)
        elif len(self._by_age) > self._most_idle:
            self._evict(next(iter(self._spare), oldest))

    def note_released(self, host: str) -> None:
        self._spare.update(dict.fromkeys(self._by_host.get(host, ())))

    def _evict(self, connection: Connection) -> None:
        self._forget(connection)
        connection.close()

    def _forget(self, connection: Connection) -> None:
        host = _host_of(self._by_age.pop(connection))
        self._spare.pop(connection, None)
        self._by_host[host].remove(connection)
        if not self._by_host[host]:
            del self._by_host[host]

    def close(self) -> None:
        for connection in self._by_age:
            connection.close()


def _host_of(route: Route) -> str:
    return host_of(f"//{route.authority}/")
