"""The cookies that a process sends. They are held in memory only."""

from __future__ import annotations

import time
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter

from cachetools import LRUCache

from crawlproject.limits import MIB
from crawlproject.policy.addresses import registered_domain
from crawlproject.policy.cookies import Jar, SavedCookie
from crawlproject.policy.urls import hostname_of
from crawlproject.sessions.walls import SetCookie

_KEPT_BYTES = 48 * MIB  # 20,000 domains with five cookies each


class CookieJars:
    """Each registered domain has a jar of its own, so no cookie can be set for a public suffix.

    `name` is a request's `cookiejar`.
    """

    def __init__(self) -> None:
        self.changes = 0
        self._jars: LRUCache[tuple[Hashable, str], Jar] = LRUCache(_KEPT_BYTES, lambda jar: min(jar.size, _KEPT_BYTES))

    def __bool__(self) -> bool:
        return bool(self._jars)

    def clear(self) -> None:
        self._jars.clear()

    def take(self, cookies: Iterable[SetCookie], name: Hashable = None) -> None:
        for url, alike in groupby(cookies, attrgetter("url")):
            with self._changing(name, hostname_of(url)) as jar:
                for header, _ in alike:
                    jar.take(header, url, time.time())
                    self.changes += 1

    def put(self, cookies: Iterable[SavedCookie], name: Hashable = None) -> None:
        for domain, alike in groupby(cookies, attrgetter("domain")):
            with self._changing(name, domain.removeprefix(".")) as jar:
                for cookie in alike:
                    jar.put(cookie)

    def header(self, url: str, name: Hashable = None) -> bytes | None:
        """None if the URL's domain has never had a cookie."""
        jar = self._jars.get((name, registered_domain(hostname_of(url)))) if self._jars else None
        return None if jar is None else jar.header(url, time.time()).encode("latin-1")

    def saved(self) -> Iterator[tuple[Hashable, str, list[SavedCookie]]]:
        """Each jar's name, domain and cookies."""
        return ((name, domain, jar.saved()) for (name, domain), jar in list(self._jars.items()))

    @contextmanager
    def _changing(self, name: Hashable, host: str) -> Iterator[Jar]:
        """The cache weighs a jar only when it is put in."""
        key = name, registered_domain(host)
        yield (jar := self._jars.get(key) or Jar(key[1]))
        self._jars[key] = jar
