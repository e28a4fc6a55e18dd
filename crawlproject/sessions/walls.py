"""Cookie walls: redirects and scripts that set a cookie which is needed to get in. Their cookies last for the run.

No other cookie is kept, since it would let one link change other pages.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cachetools import LRUCache
from scrapy.http import Response

from crawlproject import limits
from crawlproject.policy.addresses import registered_domain
from crawlproject.policy.cookies import Jar, merge_cookies
from crawlproject.policy.urls import host_of, hostname_of, path_of

_URLS_KEPT = 2000
_COOKIES_KEPT = 20  # for each URL
_TRIALS_OF_A_KIND = 2
_TRIALS_PER_HOST = 10
_DENIALS = frozenset({302, 303, 307, 400, 401, 403, 412})

BrowserCookie = Mapping[str, Any]  # as Playwright gives it

_DOMAINS_KEPT = 5000


class SetCookie(NamedTuple):
    header: str
    url: str  # of the response


@dataclass(frozen=True, slots=True)
class _Chain:
    urls: tuple[str, ...] = ()  # those that have redirected so far
    cookies: tuple[SetCookie, ...] = ()
    is_wall: bool = False


class RedirectChains:
    """A wall sends a visitor round and back, or stands before a seed. A language link only sets a cookie and leaves."""

    def __init__(self) -> None:
        self._chains: LRUCache[str, _Chain] = LRUCache(_URLS_KEPT)  # by the URL that each has come to

    def carried_to(self, url: str) -> Sequence[SetCookie]:
        """The cookies that were set on the way here, which the next hop may check."""
        return chain.cookies if (chain := self._chains.get(url)) else ()

    def follow(
        self, url: str, target: str, cookies: Sequence[SetCookie], is_hop: bool, is_entrance: bool
    ) -> Sequence[SetCookie]:
        """Take in a redirect. Gives the cookies that have proved to be a wall's.

        `is_hop`: `url` was requested because of a redirect. `is_entrance`: the crawl cannot start without it.
        """
        before = self._chains.get(url, _Chain())
        comes_back = target == url or target in before.urls
        if not (is_hop or comes_back):
            before = _Chain()
        chain = _Chain(
            (*before.urls, url)[-limits.REDIRECT_HOPS :],
            (*before.cookies, *cookies)[-_COOKIES_KEPT:],
            before.is_wall or is_entrance,
        )
        if comes_back:
            self._chains.pop(target, None)
            return chain.cookies
        if chain.is_wall:
            self._chains[target] = _Chain(chain.urls, is_wall=True)
            return chain.cookies
        earlier = self._chains.get(target, _Chain())  # many pages may wait for one wall, which returns to any of them
        self._chains[target] = _Chain((*earlier.urls, *chain.urls)[-limits.REDIRECT_HOPS :], chain.cookies)
        return ()


class OfferedCookies:
    """What pages have set, held back until a request is denied without it."""

    def __init__(self) -> None:
        self._offered: LRUCache[str, Sequence[SetCookie]] = LRUCache(_URLS_KEPT)  # by URL, or by host for a seed's
        self._failed: LRUCache[str, Counter[tuple[int, str]]] = LRUCache(_URLS_KEPT)  # trials, by host

    def note(self, url: str, cookies: Sequence[SetCookie], is_entrance: bool) -> None:
        key = host_of(url) if is_entrance else url
        self._offered[key] = [*self._offered.get(key, ()), *cookies][-_COOKIES_KEPT:]

    def worth_trying(self, url: str, referrer: str | None, status: int, target: str | None) -> list[SetCookie]:
        """After this answer: those of the seeds, of the page that links here, and of the answer itself."""
        if status not in _DENIALS:
            return []
        failed = self._failed.get(host_of(url), Counter())
        if failed[_kind(status, target)] >= _TRIALS_OF_A_KIND or failed.total() >= _TRIALS_PER_HOST:
            return []
        return [cookie for key in (host_of(url), referrer or "", url) for cookie in self._offered.get(key, ())]

    def note_futile(self, url: str, status: int, target: str | None) -> None:
        self._failed.setdefault(host_of(url), Counter())[_kind(status, target)] += 1


def _kind(status: int, target: str | None) -> tuple[int, str]:
    return status, path_of(target) if target else ""


@dataclass(slots=True)
class _DomainCookies:
    from_scripts: Jar  # no response has these, so they beat the crawl's own cookies
    from_server: Jar  # the server may have renewed these since, so they do not
    for_browser: LRUCache[tuple[str, str, str], BrowserCookie] = field(
        default_factory=lambda: LRUCache(limits.COOKIES_PER_DOMAIN)
    )


class WallCookies:
    def __init__(self) -> None:
        self._domains: LRUCache[str, _DomainCookies] = LRUCache(_DOMAINS_KEPT)

    def __bool__(self) -> bool:
        return bool(self._domains)

    def keep(self, url: str, cookies: Iterable[BrowserCookie], written: Collection[str]) -> None:
        """A page sets cookies only for its own host and domain. `written` are the names that its scripts set."""
        domain, host = _domain_of(url), hostname_of(url)
        kept = self._domains.setdefault(domain, _DomainCookies(Jar(domain), Jar(domain)))
        for cookie in cookies:
            if cookie["domain"].strip("[]") == host.strip("[]") or _is_shared_with(cookie, host):
                jar = kept.from_scripts if cookie["name"] in written else kept.from_server
                jar.take(_as_header(cookie), url, time.time())
                kept.for_browser[cookie["name"], cookie["domain"], cookie["path"]] = cookie

    def for_browser(self, url: str) -> list[BrowserCookie]:
        return list(kept.for_browser.values()) if (kept := self._domains.get(_domain_of(url))) else []

    def add_to(self, header: bytes, url: str) -> bytes:
        """A request's Cookie header, with the walls' cookies in it."""
        if (kept := self._domains.get(_domain_of(url))) is None:
            return header
        first, last = (jar.header(url, time.time()).encode("latin-1") for jar in (kept.from_scripts, kept.from_server))
        return merge_cookies(merge_cookies(first, header), last)


def as_redirect(url: str, target: str, sets_cookie: bool = True) -> Response:
    """A loop of redirects that sets a cookie is gone round again, and a wall often leads back to where it came from."""
    return Response(url, status=302, headers={"Location": target, **({"Set-Cookie": ""} if sets_cookie else {})})


def _domain_of(url: str) -> str:
    return registered_domain(hostname_of(url))


def _is_shared_with(cookie: BrowserCookie, host: str) -> bool:
    return bool(cookie["domain"].startswith(".")) and f".{host}".endswith(cookie["domain"])


def _as_header(cookie: BrowserCookie) -> str:
    parts = [f"{cookie['name']}={cookie['value']}".removeprefix("="), f"Path={cookie['path']}"]
    if cookie["domain"].startswith("."):
        parts.append(f"Domain={cookie['domain']}")
    if cookie["expires"] > 0:
        parts.append(f"Max-Age={round(cookie['expires'] - time.time())}")
    if cookie["secure"]:
        parts.append("Secure")
    return "; ".join(parts).encode(errors="replace").decode("latin-1")
