"""Keeps cookies for the length of a run. Scrapy's own middleware would download the public suffix list."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawlproject.config.cookie_file import read_cookie_file
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.fetch.component import Component
from crawlproject.fetch.responses import redirect_target
from crawlproject.fetch.state import Purpose, RequestState, state_of
from crawlproject.frontier.serialize import pack, unpack
from crawlproject.model import Via
from crawlproject.policy.addresses import registered_domain
from crawlproject.policy.cookies import SavedCookie, is_session, merge_cookies, name_of
from crawlproject.policy.urls import host_of, hostname_of, normalize, resolve
from crawlproject.render.loads import PAGE_COOKIES
from crawlproject.sessions.jars import CookieJars
from crawlproject.sessions.walls import OfferedCookies, RedirectChains, SetCookie
from crawlproject.terminal import say

WALL_HOP = "crawlproject_wall_hop"
_TRIAL = "crawlproject_cookie_trial"


class CookiesMiddleware(Component):
    """Requests that a user's code or a sign-in makes keep every cookie. The site spider's keep those that it needs."""

    def __init__(self, crawler: Crawler, config: CrawlConfig, jars: CookieJars) -> None:
        if not crawler.settings.getbool("COOKIES_ENABLED"):
            raise NotConfigured
        self._config = config
        self._jars = jars
        self._is_site_spider = not config.plugins.in_passes
        self._chains = RedirectChains()
        self._offered = OfferedCookies()
        self._from_file: dict[str, list[SavedCookie]] = {}  # by registered domain, until that is first requested
        self.clear()

    def clear(self) -> None:
        """Go back to the cookies that the user gave."""
        self._jars.clear()
        self._from_file, path = {}, self._config.options.cookies
        for cookie in read_cookie_file(path) if path else ():
            self._from_file.setdefault(registered_domain(cookie.domain.removeprefix(".")), []).append(cookie)

    @property
    def changes(self) -> int:
        return self._jars.changes

    def export(self) -> list[Any]:
        """The jars as JSON, without the sessions that a sign-in or the `cookies` file gave."""
        rules = self._config.rules
        logins = [name for name, host in self._config.options.hosts.items() if host.login]
        secret = {registered_domain(name.removeprefix(".")) for name in (*logins, *rules.cookie_domains)}
        kept = []
        for name, domain, cookies in self._jars.saved():
            if domain not in secret and cookies:
                try:
                    kept.append([pack(name), list(map(list, cookies))])
                except ValueError:  # no stored request can name this jar either
                    continue
        return kept

    def restore(self, exported: list[Any]) -> None:
        for name, cookies in exported:
            self._jars.put((SavedCookie(*cookie) for cookie in cookies), unpack(name))

    def process_request(self, request: Request) -> None:
        if request.meta.get("dont_merge_cookies"):
            return
        state, name = state_of(request), request.meta.get("cookiejar")
        is_hop = _is_hop(state)
        if not (self._jars or self._from_file or request.cookies or is_hop or _TRIAL in request.meta):
            return
        if (url := resolve(request.url)) is None:
            return
        if self._from_file:
            self._open_file_for(url)
        if request.cookies:
            self._jars.take((SetCookie(each.encode().decode("latin-1"), url) for each in _given(request)), name)
        header = self._jars.header(url, name)
        if extra := request.meta.get(_TRIAL) or (is_hop and self._chains.carried_to(_page(url))):
            header = merge_cookies(_header_of(extra, url), header)
        if header is None and _TRIAL not in request.meta:
            return
        given = request.headers.pop(b"Cookie", None)
        if given and state.purpose is Purpose.LOAD:
            header = merge_cookies(header or b"", b"; ".join(given))  # the browser also has those that scripts have set
        if header:
            request.headers[b"Cookie"] = header

    def _open_file_for(self, url: str) -> None:
        """A browser's export holds sessions with many sites, and a link to one of them must not spend it."""
        domain = registered_domain(hostname_of(url))
        if domain in self._from_file and self._config.rules.gets_saved_cookies(url):
            self._jars.put(cookies := self._from_file.pop(domain))
            if all(cookie.expires and cookie.expires < time.time() for cookie in cookies):
                say(f"The cookies for {domain} in {self._config.options.cookies} have expired. Save them again.")

    def process_response(self, request: Request, response: Response) -> Request | Response:
        has_cookies = b"Set-Cookie" in response.headers
        if (response.status < 300 and not has_cookies and not request.meta.get(_TRIAL)) or (
            request.meta.get("dont_merge_cookies") or (url := resolve(request.url)) is None
        ):
            return response
        cookies = [SetCookie(header.decode("latin-1"), url) for header in response.headers.getlist(b"Set-Cookie")]
        state = state_of(request)
        if not self._is_site_spider or _keeps_every_cookie(state, request):
            self._jars.take(cookies, request.meta.get("cookiejar"))
            return response
        return self._keep_needed(state, request, response, url, cookies)

    def _keep_needed(
        self, state: RequestState, request: Request, response: Response, url: str, cookies: list[SetCookie]
    ) -> Request | Response:
        name, row, target = request.meta.get("cookiejar"), state.row, redirect_target(response)
        held = self._names_held(url, name)
        self._jars.take((each for each in cookies if name_of(each.header) in held and is_session(each.header)), name)
        cookies = [each for each in cookies if name_of(each.header) not in held]
        is_entrance = row.via is Via.SEED if row else state.purpose is not Purpose.LOAD
        if target is not None:
            renewed = [SetCookie(header.decode("latin-1"), url) for header in response.headers.getlist(b"Set-Cookie")]
            hop = _is_hop(state)
            self._jars.take(self._chains.follow(_page(url), _page(target), renewed, hop, is_entrance), name)
        elif cookies:
            self._offered.note(_page(url), cookies, is_entrance or (row is not None and row.depth == 0))
        if row is None or (target is not None and b"Set-Cookie" in response.headers):
            return response
        if _TRIAL in request.meta:
            self._end_trial(request, response, url, target)
        elif offered := self._offered.worth_trying(row.url, row.referrer, response.status, target):
            offered = [each for each in offered if name_of(each.header) not in held]
            if _header_of(offered, url):
                state.note_own_redirect()
                return request.replace(meta={**request.meta, _TRIAL: offered})
        return response

    def _end_trial(self, request: Request, response: Response, url: str, target: str | None) -> None:
        tried, request.meta[_TRIAL] = request.meta[_TRIAL], []
        if response.status < 300 or response.status == 304:
            self._jars.take(tried, request.meta.get("cookiejar"))
        elif tried:
            self._offered.note_futile(url, response.status, target)

    def _names_held(self, url: str, jar: Any) -> set[str]:
        """In the jar, or in the Cookie header that a profile gives."""
        headers = self._config.options.for_host(host_of(url)).headers
        own = [value for name, value in headers.items() if name.lower() == "cookie"]
        pairs = ";".join([(self._jars.header(url, jar) or b"").decode("latin-1"), *own])
        return set(map(name_of, pairs.split(";")))


def _keeps_every_cookie(state: RequestState, request: Request) -> bool:
    if state.row is not None:
        return state.row.request is not None
    return state.purpose is Purpose.LOAD and PAGE_COOKIES not in request.meta and WALL_HOP not in request.meta


def _is_hop(state: RequestState) -> bool:
    """May a redirect have led here? Requests without a row follow their redirects at once."""
    return state.row is None or state.row.via is Via.REDIRECT


def _page(url: str) -> str:
    return normalize(url) or url


def _header_of(cookies: Sequence[SetCookie], url: str) -> bytes:
    jars = CookieJars()
    jars.take(cookies)
    return jars.header(url) or b""


def _given(request: Request) -> list[str]:
    """A request's own `cookies`, as the headers that would set them."""
    cookies = request.cookies
    listed = (
        [{"name": name, "value": value} for name, value in cookies.items()] if isinstance(cookies, dict) else cookies
    )
    headers = []
    for cookie in listed:
        parts = {
            key: value.decode(errors="replace") if isinstance(value, bytes) else value for key, value in cookie.items()
        }
        scope = "".join(f"; {key}={parts[key]}" for key in ("domain", "path") if parts.get(key))
        headers.append(f"{parts['name']}={parts['value']}{scope}{'; Secure' if parts.get('secure') else ''}")
    return headers
