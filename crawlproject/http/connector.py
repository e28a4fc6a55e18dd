"""Opens connections, directly or through a proxy."""

from __future__ import annotations

import asyncio
import errno
import os
import socket
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from aiohappyeyeballs import AddrInfoType, addr_to_addr_infos, start_connection

from crawlproject.fetch.errors import OutOfFiles, Unreachable
from crawlproject.http import tls
from crawlproject.http.connection import Connection, Deadline
from crawlproject.http.errors import ConnectFailed, ConnectTimeout, ResponseTimeout
from crawlproject.http.handshake import Handshakes
from crawlproject.http.proxies import Proxy, Route
from crawlproject.http.reader import ResponseReader

_ATTEMPT_SECONDS = 0.25  # before the next address is tried as well (RFC 8305 §5)


class Connector:
    def __init__(self, handshakes: Handshakes, user_agent: str) -> None:
        self._handshakes = handshakes
        self._user_agent = user_agent

    async def connect(
        self, route: Route, addresses: Sequence[str], deadline: Deadline, fetch: Callable[[str], Awaitable[bytes]]
    ) -> Connection:
        """`addresses` are the proxy's, if there is one. `fetch` gets a certificate that the server fails to send."""
        plain = partial(self._plain, route, addresses, deadline)
        try:
            if not route.tls:
                return await plain()
            # A moment later than the steps within, which can say better what was slow.
            async with asyncio.timeout_at(deadline.first + 0.05):
                return await self._handshakes.with_site(route, plain, fetch)
        except (OSError, ValueError) as error:
            if isinstance(error, TimeoutError):
                origin = f"https://{route.authority}" if route.tls else "the proxy"
                raise ResponseTimeout("timeout", f"the TLS handshake with {origin} timed out") from None
            raise tls.handshake_error(error) from None

    async def _plain(self, route: Route, addresses: Sequence[str], deadline: Deadline) -> Connection:
        """A connection that is ready for a request, or for TLS with the site."""
        proxy = route.proxy
        connection = await self._reach(route, addresses, deadline)
        try:
            if proxy and proxy.tls:
                async with asyncio.timeout_at(deadline.first):
                    await self._handshakes.with_proxy(connection, proxy.host)
            if proxy and route.tls and not proxy.socks:
                await self._tunnel(connection, route, proxy, deadline)
        except BaseException:
            connection.close()
            raise
        return connection

    async def _reach(self, route: Route, addresses: Sequence[str], deadline: Deadline) -> Connection:
        peer = route.proxy or route
        try:
            async with asyncio.timeout_at(deadline.first):
                if route.proxy and route.proxy.socks:
                    sock = await _through_socks(route, route.proxy, addresses, deadline)
                else:
                    sock = await _direct(addresses, peer.port, route.bind_address)
            protocol = partial(Connection, sock.getpeername()[0])
            return (await asyncio.get_running_loop().create_connection(protocol, sock=sock))[1]
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE):
                raise OutOfFiles("connection", "too many open files") from None
            raise _cannot_connect(route, error) from None

    async def _tunnel(self, connection: Connection, route: Route, proxy: Proxy, deadline: Deadline) -> None:
        authority = route.authority
        head = f"CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\nUser-Agent: {self._user_agent}\r\n"
        reader = ResponseReader(has_body=False, allow=lambda *_: 0)
        try:
            await connection.exchange(head.encode() + proxy.authorization + b"\r\n", reader, deadline)
        except ResponseTimeout:
            raise ResponseTimeout("timeout", f"the proxy opened no tunnel to https://{authority} in time") from None
        assert reader.head is not None
        if not reader.head.is_success:
            raise proxy.refusal(reader.head.status, authority)


async def _direct(addresses: Sequence[str], port: int, bind_address: tuple[str, int] | None) -> socket.socket:
    infos: list[AddrInfoType] = [addr_to_addr_infos((address, port))[0] for address in addresses]  # type: ignore[index]
    local = addr_to_addr_infos(bind_address)
    return await start_connection(infos, local_addr_infos=local, happy_eyeballs_delay=_ATTEMPT_SECONDS, interleave=1)


async def _through_socks(route: Route, proxy: Proxy, addresses: Sequence[str], deadline: Deadline) -> socket.socket:
    from python_socks import ProxyConnectionError, ProxyError, ProxyType
    from python_socks.async_.asyncio import Proxy as SocksClient

    first, *others = addresses
    client = SocksClient(ProxyType.SOCKS5, first, proxy.port, proxy.user, proxy.password, rdns=True)
    try:
        return await client.connect(route.host, route.port, deadline.timeout, local_addr=route.bind_address)
    except ProxyConnectionError:
        if not others:
            raise
        return await _through_socks(route, proxy, others, deadline)
    except (ProxyError, ValueError) as error:  # the second is for a user name or password that SOCKS cannot carry
        cause = str(error) if isinstance(error, ProxyError) else "its user name and password must be short and in ASCII"
        raise ConnectFailed("proxy", f"the SOCKS proxy {proxy.host} did not reach {route.authority}: {cause}") from None


def _cannot_connect(route: Route, error: OSError) -> Unreachable:
    peer, timed_out = route.proxy or route, isinstance(error, TimeoutError)
    cause = "timed out" if timed_out else os.strerror(error.errno).lower() if error.errno else str(error)
    target = f"{'the proxy ' if route.proxy else ''}{peer.host}, port {peer.port}"
    source = f", from {route.bind_address[0]}" if route.bind_address else ""
    return (ConnectTimeout if timed_out else ConnectFailed)(
        "connection", f"cannot connect to {target}{source}: {cause}"
    )
