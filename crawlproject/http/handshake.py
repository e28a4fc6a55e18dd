"""TLS with a site. Where a handshake fails that a browser's would not, it is tried again as a browser makes it."""

from __future__ import annotations

import asyncio
import logging
import ssl
from asyncio.sslproto import SSLProtocol
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from cachetools import LRUCache

from crawlproject.http import tls
from crawlproject.http.connection import Connection
from crawlproject.http.proxies import Route

if TYPE_CHECKING:
    from crawlproject.http.certificates import IssuerFinder

logger = logging.getLogger(__name__)

_WEAK_DHE = ("DH_KEY_TOO_SMALL", "BAD_DH_VALUE")
_SERVERS_KEPT = 10_000
_CONTEXTS_KEPT = 256

# asyncio gives each TLS connection a buffer of 256 KiB, and has no setting for it. A broad crawl holds hundreds.
SSLProtocol.max_size = 32 * 1024
_READ_AHEAD_BYTES = 32 * 1024  # while a download waits for memory. asyncio would read 256 KiB, and keep their room

Connect = Callable[[], Awaitable[Connection]]


@dataclass(frozen=True, slots=True)
class Workarounds:
    """What one server needs. None of them lets through a certificate that a browser would refuse."""

    without_dhe: bool = False  # it prefers a DHE key that is too small, and browsers offer no DHE at all
    own_name_check: bool = False  # OpenSSL matches no underscore to a wildcard
    issuer: bytes | None = None  # the intermediate certificate that it fails to send, already verified


_NONE = Workarounds()


class Handshakes:
    def __init__(self, ca_file: str | None, settings: tls.TlsSettings) -> None:
        self._ca_file = ca_file
        self._settings = settings
        self._needs: LRUCache[str, Workarounds] = LRUCache(_SERVERS_KEPT)
        self._contexts: LRUCache[Workarounds, ssl.SSLContext] = LRUCache(_CONTEXTS_KEPT)

    async def with_proxy(self, connection: Connection, name: str) -> None:
        await self._shake(connection, name, self._context(_NONE))

    async def with_site(self, route: Route, connect: Connect, fetch: Callable[[str], Awaitable[bytes]]) -> Connection:
        """`connect` gives a new plain connection to the site, and `fetch` the body of an issuer's URL."""
        needs, tried = self._needs.get(route.authority, _NONE), set()
        while True:
            tried.add(needs)
            connection = await connect()
            try:
                certificate = await self._shake(connection, route.host, self._context(needs))
                break
            except ssl.SSLError as error:
                needs = await self._cure(error, needs, route, connect, fetch)
                if needs in tried or len(tried) > 4:
                    self._needs.pop(route.authority, None)
                    raise
        if needs.own_name_check:
            from crawlproject.http.certificates import is_for_host

            if not is_for_host(certificate, route.host):
                connection.close()
                raise tls.wrong_host()
        if needs != _NONE:
            self._needs[route.authority] = needs
        connection.certificate_der = certificate
        if self._settings.verbose:
            _log_details(connection, route)
        return connection

    async def _cure(
        self,
        error: ssl.SSLError,
        needs: Workarounds,
        route: Route,
        connect: Connect,
        fetch: Callable[[str], Awaitable[bytes]],
    ) -> Workarounds:
        code = getattr(error, "verify_code", None)
        if getattr(error, "reason", None) in _WEAK_DHE:
            return replace(needs, without_dhe=True)
        if code == tls.WRONG_NAME and "_" in route.host:
            return replace(needs, own_name_check=True)
        if code in tls.NO_ISSUER:
            # With no issuer found, a server that needed one may have changed to a whole chain.
            return replace(needs, issuer=await self._finder.find(await self._peek(route, connect), fetch))
        return needs

    async def _peek(self, route: Route, connect: Connect) -> bytes:
        """The server's certificate, which Python shows only after a handshake that passed. Nothing is sent."""
        context = tls.bare_context(self._settings)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.set_ciphers(f"{self._settings.ciphers}:@SECLEVEL=0")
        connection = await connect()
        try:
            return await self._shake(connection, route.host, context)
        finally:
            connection.close()

    async def _shake(self, connection: Connection, name: str, context: ssl.SSLContext) -> bytes:
        """Gives the server's certificate. The connection is closed if this fails."""
        try:
            transport = await asyncio.get_running_loop().start_tls(
                connection.transport, connection, context, server_hostname=name.removesuffix(".")
            )
            if transport is None or (session := transport.get_extra_info("ssl_object")) is None:
                raise ConnectionResetError
        except BaseException:
            connection.close()
            raise
        transport.set_read_buffer_limits(_READ_AHEAD_BYTES)  # type: ignore[attr-defined]
        connection.transport = transport
        return session.getpeercert(binary_form=True) or b""

    def _context(self, needs: Workarounds) -> ssl.SSLContext:
        if (context := self._contexts.get(needs)) is None:
            if needs.issuer is None:
                context = tls.client_context(self._ca_file, self._settings)
            else:
                context = tls.bare_context(self._settings)
                context.load_verify_locations(cadata=needs.issuer)
            if needs.without_dhe:
                context.set_ciphers(f"{self._settings.ciphers}:!kDHE")
            context.check_hostname = not needs.own_name_check
            self._contexts[needs] = context
        return context

    @cached_property
    def _finder(self) -> IssuerFinder:
        from crawlproject.http.certificates import IssuerFinder

        return IssuerFinder(self._context(_NONE))


def _log_details(connection: Connection, route: Route) -> None:
    from cryptography.x509 import load_der_x509_certificate

    session = connection.transport.get_extra_info("ssl_object")
    certificate = load_der_x509_certificate(connection.certificate_der or b"")
    logger.debug(
        "SSL connection to %s using protocol %s, cipher %s", route.host, session.version(), session.cipher()[0]
    )
    issuer, subject = certificate.issuer.rfc4514_string(), certificate.subject.rfc4514_string()
    logger.debug('SSL connection certificate: issuer "%s", subject "%s"', issuer, subject)
