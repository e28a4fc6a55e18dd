"""Where a host's credentials may go, and how those that a site repeats are kept out of the store."""

from __future__ import annotations

import hashlib
import html
import json
import re
from collections.abc import Container, Iterable
from urllib.parse import quote, quote_plus, unquote

from cachetools import LRUCache

from crawlproject.policy.cookies import is_session_name
from crawlproject.policy.urls import MASK, host_of, normalize, site_of

_ESCAPE = re.compile("%..").sub  # .NET writes these in lower case
_SHORTEST = 8  # a shorter secret could be in any page by chance
_COOKIES_KEPT = 200
_SECRET_NAME = re.compile(r"key|token|auth|secret|pass|pwd|session|signature|credential|jwt", re.I).search
_USER_NAME = re.compile(r"user|name|mail|login|log$|account|remember|domain|realm|lang|^u$", re.I).search
_TOKEN = re.compile(r"(?=.*\d)(?=.*[a-z])(?!.*%2F)[\w.~+=%|-]{16,}", re.I).fullmatch


def credential_sites(host: str, named: Iterable[str]) -> frozenset[str]:
    """The origins of a host that may get its credentials, without `www.`

    `named` are the URLs of its seeds and its sign-in page. Without any, they are its default ports.
    """
    origins = {_origin(url) for url in named if host_of(url) == host} or {f"http://{host}"}
    return frozenset(origins | {origin.replace("http:", "https:", 1) for origin in origins})


def is_among(url: str, origins: Container[str]) -> bool:
    return _origin(url) in origins


def _origin(url: str) -> str:
    return f"{url.partition(':')[0]}://{site_of(url)}"


def secrets_in_header(name: str, value: str) -> list[str]:
    """A header such as Accept-Language holds none."""
    if name.lower() == "cookie":
        pairs = (pair.strip().partition("=") for pair in value.split(";"))
        return [text.strip('"') for key, _, text in pairs if is_session_name(key) or _TOKEN(text.strip('"'))]
    return [value.rpartition(" ")[2]] if _SECRET_NAME(name) or _TOKEN(value) else []


def is_secret_field(name: str) -> bool:
    """Of a sign-in form."""
    return bool(_SECRET_NAME(name)) or not _USER_NAME(name)


class SecretMask:
    """Replaces our passwords, tokens and session cookies, in any common spelling."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._lasting = {secret for secret in secrets if len(secret) >= _SHORTEST}
        self._cookies: LRUCache[str, bool] = LRUCache(_COOKIES_KEPT)
        self._spellings = self._spell()

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def add_cookies(self, header: str) -> None:
        secrets = [secret for secret in secrets_in_header("cookie", header) if len(secret) >= _SHORTEST]
        has_news = any(secret not in self._cookies for secret in secrets)
        self._cookies.update(dict.fromkeys(secrets, True))
        if has_news:
            self._spellings = self._spell()

    def _spell(self) -> list[str]:
        found = set()
        for secret in (*self._lasting, *self._cookies, *map(unquote, self._cookies)):
            in_json = json.dumps(secret)[1:-1]
            in_urls = {quote(secret), quote(secret, safe=""), quote_plus(secret)}
            found |= {secret, html.escape(secret), html.escape(secret, quote=False)}
            found |= {in_json, in_json.replace("/", "\\/")}
            found |= in_urls | {_ESCAPE(lambda escape: escape[0].lower(), spelling) for spelling in in_urls}
        return sorted((spelling for spelling in found if len(spelling) >= _SHORTEST), key=len, reverse=True)

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return text

    def body(self, body: bytes) -> bytes:
        for spelling in self._spellings:
            body = body.replace(spelling.encode(), MASK.encode())
        return body

    def url(self, url: str) -> str:
        """A parameter that is a secret is dropped, since the request carries that in its headers."""
        masked = self.text(url)
        return url if masked == url else normalize(masked) or url


def password_hash(secret: str, salt: str) -> str:
    """Tells that a password has changed. It is stored, so it is too slow and too short to tell what that is."""
    return hashlib.scrypt(secret.encode(), salt=salt.encode(), n=2**12, r=8, p=1, dklen=2).hex()
