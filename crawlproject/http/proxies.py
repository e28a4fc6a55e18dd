"""Which proxy, if any, a request goes through."""

from __future__ import annotations

from base64 import b64encode
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from crawlproject.frontier.faults import FetchError


@dataclass(frozen=True, slots=True)
class Proxy:
    host: str
    port: int
    tls: bool
    authorization: bytes = field(repr=False)  # a whole header line, or nothing


class Proxies:
    def __init__(self, option: str | None) -> None:
        self._option = option
        self._environment = getproxies_environment()

    def choose(self, scheme: str, authority: str, asked: str | None) -> Proxy | None:
        """`asked` is the request's own `meta["proxy"]`."""
        url = asked or self._option
        if not url and self._environment and not proxy_bypass_environment(authority, self._environment):
            url = self._environment.get(scheme) or self._environment.get("all")
        return _parse(url) if url else None


@lru_cache(maxsize=256)
def _parse(url: str) -> Proxy:
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
        if not parts.hostname or parts.scheme not in ("http", "https"):
            raise ValueError
    except (ValueError, KeyError):
        raise FetchError("proxy", "the proxy must be an http or https URL") from None
    secret = b64encode(f"{unquote(parts.username or '')}:{unquote(parts.password or '')}".encode())
    authorization = b"Proxy-Authorization: Basic " + secret + b"\r\n" if parts.username else b""
    return Proxy(parts.hostname, port, parts.scheme == "https", authorization)
