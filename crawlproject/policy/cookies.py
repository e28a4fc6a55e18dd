"""The cookies of one registered domain, by RFC 6265 and within the limits of browsers.

The standard library's jar has no limits, so a site that sets a new cookie on each page would end up refusing us.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from math import inf
from typing import Any, NamedTuple

from crawlproject import limits
from crawlproject.policy.urls import hostname_of, path_of

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]").search
_MAX_AGE = re.compile(r"-?[0-9]+").fullmatch
_SESSION_NAME = re.compile(r"sess|sid|token|auth|csrf|xsrf|jwt|ticket|log(?:ged_?)?in", re.I).search
_SESSION_LENGTH = 16
_HEADER_BYTES = 8000  # what common servers accept in one header
_OVERHEAD = 400  # bytes, for a jar or a cookie


class SavedCookie(NamedTuple):
    """A cookie as files and browsers list it."""

    name: str
    value: str
    domain: str  # with a leading dot if subdomains get it too
    path: str = "/"
    expires: float | None = None
    secure: bool = False

    @classmethod
    def from_browser(cls, cookie: Mapping[str, Any]) -> SavedCookie:
        """In Playwright's form, where a session cookie expires at -1."""
        name, value = (str(cookie[key]).encode().decode("latin-1") for key in ("name", "value"))
        expires = float(cookie.get("expires") or cookie.get("expirationDate") or 0)
        domain, path = cookie["domain"].lower(), cookie.get("path") or "/"
        return cls(name, value, domain, path, expires if expires > 0 else None, bool(cookie.get("secure")))


class _Key(NamedTuple):
    name: str
    domain: str  # with a leading dot if subdomains get it too
    path: str


class _Cookie(NamedTuple):
    pair: str
    expires: float
    secure: bool


class Jar:
    """Headers are given and returned as Latin-1, which keeps their bytes."""

    def __init__(self, domain: str) -> None:
        self._domain = domain
        self._cookies: dict[_Key, _Cookie] = {}  # the one that was set last comes last

    @property
    def size(self) -> int:
        """Roughly, in memory."""
        return _OVERHEAD + sum(
            _OVERHEAD + len(cookie.pair) + len(key.name + key.path) for key, cookie in self._cookies.items()
        )

    def take(self, header: str, url: str, now: float) -> None:
        """§5.2 and §5.3, for one Set-Cookie header."""
        pair, *rest = header.split(";")
        name, equals, value = (part.strip(" \t") for part in pair.partition("="))
        if not (name or value) or len(name) + len(value) > limits.COOKIE_BYTES or _CONTROL(pair):
            return
        attributes = {key.strip().lower(): text.strip() for key, _, text in (part.partition("=") for part in rest)}
        host, domain = hostname_of(url), attributes.get("domain", "").lower().removeprefix(".")
        if domain and not (f".{host}".endswith(f".{domain}") and f".{domain}".endswith(f".{self._domain}")):
            return
        path = attributes.get("path", "")
        if not path.startswith("/") or len(path) > 1024:
            path = path_of(url).rpartition("/")[0] or "/"
        key = _Key(name if equals else "", f".{domain}" if domain else host, path)
        self._cookies.pop(key, None)
        expires = _expiry(attributes, now)
        if expires > now:
            self._cookies[key] = _Cookie(name + equals + value, expires, "secure" in attributes)
        if len(self._cookies) > limits.COOKIES_PER_DOMAIN:
            del self._cookies[next(iter(self._cookies))]

    def put(self, cookie: SavedCookie) -> None:
        self._cookies[_Key(cookie.name, cookie.domain, cookie.path)] = _Cookie(
            f"{cookie.name}={cookie.value}" if cookie.name else cookie.value, cookie.expires or inf, cookie.secure
        )

    def saved(self) -> list[SavedCookie]:
        return [
            SavedCookie(
                key.name, cookie.pair.partition("=")[2] if key.name else cookie.pair, key.domain, key.path,
                None if cookie.expires == inf else cookie.expires, cookie.secure,
            )
            for key, cookie in self._cookies.items()
        ]  # fmt: skip

    def header(self, url: str, now: float) -> str:
        """§5.4. If they do not all fit, the newest are sent."""
        host, path, secure = hostname_of(url), path_of(url), url.startswith("https")
        chosen, room = [], _HEADER_BYTES
        for key, cookie in reversed(self._cookies.items()):
            in_domain = key.domain == host or (key.domain[0] == "." and f".{host}".endswith(key.domain))
            in_path = path == key.path or path.startswith(key.path.removesuffix("/") + "/")
            if in_domain and in_path and cookie.expires > now and secure >= cookie.secure and len(cookie.pair) < room:
                chosen.append((len(key.path), cookie.pair))
                room -= len(cookie.pair) + 2
        chosen.sort(key=lambda entry: entry[0])
        return "; ".join(pair for _, pair in reversed(chosen))  # longer paths first, then older cookies


def merge_cookies(preferred: bytes, others: bytes | None) -> bytes:
    """Two Cookie headers as one. A name that both have keeps its `preferred` value."""
    first, second = (
        [pair for part in header.split(b";") if (pair := part.strip())] for header in (preferred, others or b"")
    )
    names = {pair.partition(b"=")[0] for pair in first}
    return b"; ".join(first + [pair for pair in second if pair.partition(b"=")[0] not in names])


def name_of(pair: str) -> str:
    """Of a Set-Cookie header, or of one pair in a Cookie header."""
    return pair.partition("=")[0].strip()


def is_session_name(name: str) -> bool:
    return _SESSION_NAME(name) is not None


def is_session(header: str) -> bool:
    """Does this Set-Cookie header look like a session's, as opposed to a preference such as a language?"""
    name, _, value = header.partition(";")[0].partition("=")
    return bool(_SESSION_NAME(name)) or len(value.strip()) >= _SESSION_LENGTH


def _expiry(attributes: dict[str, str], now: float) -> float:
    age = attributes.get("max-age", "")
    if _MAX_AGE(age):
        return now + float(age)
    try:
        date = parsedate_tz(attributes.get("expires", ""))
        return mktime_tz((*date[:9], date[9] or 0)) if date else inf
    except (ValueError, OverflowError, IndexError):
        return inf
