"""Keeps cookies for the length of a run. Scrapy's own middleware would download the public suffix list."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.http.cookies import CookieJar
from scrapy.utils.httpobj import urlparse_cached

from crawlproject.policy.addresses import registered_domain

_DOMAINS_KEPT = 20_000


class CookiesMiddleware:
    """Each registered domain has a jar of its own, so no cookie can be set for a public suffix."""

    def __init__(self) -> None:
        self._jars: OrderedDict[tuple[Hashable, str], CookieJar] = OrderedDict()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("COOKIES_ENABLED"):
            raise NotConfigured
        return cls()

    def process_request(self, request: Request) -> None:
        if not (self._jars or request.cookies) or request.meta.get("dont_merge_cookies"):
            return
        if request.cookies:
            self._jar(request).extract_cookies(Response(request.url, headers={"Set-Cookie": _given(request)}), request)
        if (jar := self._jars.get(self._key(request))) is not None:
            request.headers.pop(b"Cookie", None)
            jar.add_cookie_header(request)

    def process_response(self, request: Request, response: Response) -> Response:
        if b"Set-Cookie" in response.headers and not request.meta.get("dont_merge_cookies"):
            self._jar(request).extract_cookies(response, request)
        return response

    def _key(self, request: Request) -> tuple[Hashable, str]:
        return request.meta.get("cookiejar"), registered_domain(urlparse_cached(request).hostname or "")

    def _jar(self, request: Request) -> CookieJar:
        key = self._key(request)
        jar = self._jars.pop(key, None)
        self._jars[key] = jar = CookieJar() if jar is None else jar
        if len(self._jars) > _DOMAINS_KEPT:
            self._jars.popitem(last=False)
        return jar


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
