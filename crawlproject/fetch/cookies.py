"""The cookies that a process sends. They are held in memory only."""

from __future__ import annotations

import time
from collections.abc import Hashable, Iterable, Iterator

from cachetools import LRUCache

from crawlproject.policy.addresses import registered_domain
from crawlproject.policy.cookie_gates import SetCookie
from crawlproject.policy.cookies import Jar, SavedCookie
from crawlproject.policy.urls import hostname_of

_DOMAINS_KEPT = 20_000


class CookieJars:
    """Each registered domain has a jar of its own, so no cookie can be set for a public suffix.

    `name` is a request's `cookiejar`.
    """

    def __init__(self) -> None:
        self.changes = 0
        self._jars: LRUCache[tuple[Hashable, str], Jar] = LRUCache(_DOMAINS_KEPT)

    def __bool__(self) -> bool:
        return bool(self._jars)

    def clear(self) -> None:
        self._jars.clear()

    def take(self, cookies: Iterable[SetCookie], name: Hashable = None) -> None:
        for header, url in cookies:
            self._jar(name, hostname_of(url)).take(header, url, time.time())
            self.changes += 1

    def put(self, cookies: Iterable[SavedCookie], name: Hashable = None) -> None:
        for cookie in cookies:
            self._jar(name, cookie.domain.removeprefix(".")).put(cookie)

    def header(self, url: str, name: Hashable = None) -> bytes | None:
        """None if the URL's domain has never had a cookie."""
        jar = self._jars.get((name, registered_domain(hostname_of(url)))) if self._jars else None
        return None if jar is None else jar.header(url, time.time()).encode("latin-1")

    def saved(self) -> Iterator[tuple[Hashable, str, list[SavedCookie]]]:
        """Each jar's name, domain and cookies."""
        return ((name, domain, jar.saved()) for (name, domain), jar in list(self._jars.items()))

    def _jar(self, name: Hashable, host: str) -> Jar:
        if (jar := self._jars.get(key := (name, registered_domain(host)))) is None:
            jar = self._jars[key] = Jar(key[1])
        return jar
