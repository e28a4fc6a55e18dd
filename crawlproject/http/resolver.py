"""Looks up names, off the event loop and with a bounded cache."""

from __future__ import annotations

import asyncio
import socket
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address
from time import monotonic

from crawlproject.frontier.faults import Unreachable

_LIFETIME_SECONDS = 300.0
_NAMES_KEPT = 10_000
_THREADS = 32


class Resolver:
    def __init__(self) -> None:
        self._known: OrderedDict[str, tuple[float, list[str]]] = OrderedDict()
        self._threads = ThreadPoolExecutor(_THREADS, "dns")

    async def addresses(self, name: str, timeout: float) -> list[str]:
        expires, found = self._known.get(name) or (0.0, [])
        if expires < monotonic():
            found = await self._look_up(name, timeout)
            self._known.pop(name, None)
            self._known[name] = (monotonic() + _LIFETIME_SECONDS, found)
            if len(self._known) > _NAMES_KEPT:
                self._known.popitem(last=False)
        return found

    async def _look_up(self, name: str, timeout: float) -> list[str]:
        try:
            return [str(ip_address(name))]
        except ValueError:
            pass
        lookup = self._threads.submit(socket.getaddrinfo, name, None, type=socket.SOCK_STREAM)
        try:
            answers = await asyncio.wait_for(asyncio.wrap_future(lookup), timeout)
        except (OSError, UnicodeError) as error:
            raise Unreachable("dns", f"the name {name} was not found ({error or 'timed out'})") from None
        return list(dict.fromkeys(str(answer[4][0]) for answer in answers))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
