"""The route to a server, direct or through a proxy. Requests that have the same route can share connections."""

from __future__ import annotations

import re
from base64 import b64encode
from dataclasses import dataclass, field, replace
from functools import lru_cache
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.parse import unquote, unquote_to_bytes, urlsplit
from urllib.request import getproxies_environment

from crawlproject.fetch.errors import FetchError
from crawlproject.http.errors import ConnectFailed
from crawlproject.policy.urls import authority_of, without_port

_PARTS = re.compile(r"(?:(\w+)://)?(?:(.*)@)?(.*)", re.S)  # a password may hold any character, escaped or not
# Both spellings of SOCKS5 leave names to the proxy: it may be the only one that can resolve them.
_DEFAULT_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_EXEMPTION = re.compile(r"(?:\*?\.)?(?:\[(.*)\]|([^:]*))(?::(\d+))?")


@dataclass(frozen=True, slots=True)
class Proxy:
    host: str
    port: int
    tls: bool
    authorization: bytes = field(repr=False)  # a whole header line, or nothing
    socks: bool = False
    user: str | None = field(default=None, repr=False)  # this and the next are for SOCKS
    password: str | None = field(default=None, repr=False)

    def authorized_by(self, header: bytes | None) -> Proxy:
        """With a request's own Proxy-Authorization. As in Scrapy, a user name in the URL comes first."""
        if not header or self.authorization or self.socks:
            return self
        return replace(self, authorization=b"Proxy-Authorization: %b\r\n" % header)

    def refusal(self, status: int, target: str) -> ConnectFailed:
        if status != 407:
            return ConnectFailed("proxy", f"the proxy {self.host} answered HTTP {status} for {target}")
        if self.authorization:
            return ConnectFailed("proxy", f"the proxy {self.host} refused the user name or password (HTTP 407)")
        return ConnectFailed("proxy", f"the proxy {self.host} wants a user name and password in its URL (HTTP 407)")


class Proxies:
    def __init__(self, option: str | None) -> None:
        self._option = option
        self._environment = getproxies_environment()
        self._exempt = self._environment.pop("no", "").lower().replace(",", " ").split()

    def choose(self, scheme: str, host: str, port: int, asked: str | None, environment: bool = True) -> Proxy | None:
        """`asked` is the request's own `meta["proxy"]`."""
        if url := asked or self._option:
            return _parse(url, "the proxy")
        kind = scheme if scheme in self._environment else "all"
        if not environment or kind not in self._environment or any(_exempts(each, host, port) for each in self._exempt):
            return None
        return _parse(self._environment[kind], f"the environment's {kind}_proxy")


@lru_cache(maxsize=4096)
def _exempts(entry: str, host: str, port: int) -> bool:
    """An entry of `no_proxy` is `*`, a domain, an address or a network. No name is looked up."""
    parts = _EXEMPTION.fullmatch(entry)
    name = (parts[1] or parts[2] or "") if parts else entry
    if parts and parts[3] and int(parts[3]) != port:
        return False
    try:
        return ip_address(host) in ip_network(name, strict=False)
    except ValueError:
        return name == "*" or f".{host}".endswith(f".{name}")


@lru_cache(maxsize=256)
def _parse(url: str, source: str) -> Proxy:
    parts = _PARTS.fullmatch(url.strip())
    assert parts is not None
    scheme, user = (parts[1] or "http").lower(), parts[2]
    try:
        place = urlsplit(f"//{parts[3]}")
        default_port = _DEFAULT_PORTS[scheme]
        if not place.hostname:
            raise ValueError
        port = place.port or default_port
    except (ValueError, KeyError):
        raise FetchError("proxy", f"{source} must be an http, https or socks5 URL, with a host") from None
    if scheme.startswith("socks"):
        name, _, password = (user or "").partition(":")
        return Proxy(place.hostname, port, False, b"", True, unquote(name) or None, unquote(password) or None)
    secret = b64encode(unquote_to_bytes(user if ":" in user else f"{user}:")) if user else b""
    return Proxy(place.hostname, port, scheme == "https", secret and b"Proxy-Authorization: Basic %b\r\n" % secret)


class Route(NamedTuple):
    host: str  # without brackets
    port: int
    tls: bool
    proxy: Proxy | None = None
    bind_address: tuple[str, int] | None = None

    @classmethod
    def direct(cls, url: str, bind_address: tuple[str, int] | None = None) -> Route:
        authority, tls = authority_of(url), url.startswith("https")
        name = without_port(authority)
        return cls(name.strip("[]"), int(authority[len(name) + 1 :] or (443 if tls else 80)), tls, None, bind_address)

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def relay(self) -> Proxy | None:
        """The proxy, if it is sent the request itself instead of carrying a tunnel."""
        return self.proxy if self.proxy and not self.tls and not self.proxy.socks else None
