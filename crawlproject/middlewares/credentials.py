"""Adds a profile's headers and basic authentication, for their own host alone."""

from __future__ import annotations

import asyncio
from base64 import b64encode
from collections.abc import Mapping
from typing import Self
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawlproject.frontier.frontier import frontier_of
from crawlproject.options.table import HostOptions
from crawlproject.policy.urls import host_of, resolve
from crawlproject.store.seeds import has_seed
from crawlproject.store.urls import Urls


class CredentialsMiddleware:
    """They are on a request only while it is sent, so that no copy, cache or callback can carry them elsewhere."""

    def __init__(self, hosts: Mapping[str, HostOptions], urls: Urls) -> None:
        self._headers = {name: _headers(host) for name, host in hosts.items() if host.signed_in}
        if not self._headers:
            raise NotConfigured
        self._urls = urls
        self._https_only: dict[str, bool] = {}
        self._replaced: WeakKeyDictionary[Request, dict[str, list[bytes]]] = WeakKeyDictionary()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        job = frontier_of(crawler).job
        return cls(job.options.hosts, job.crawl.urls)

    async def process_request(self, request: Request) -> None:
        url = resolve(request.url)
        if url is None or (host := host_of(url)) not in self._headers:
            return
        if url.startswith("http:") and await self._is_https_only(host):
            return
        self._take_back(request)
        self._replaced[request] = {name: request.headers.getlist(name) for name in self._headers[host]}
        for name, value in self._headers[host].items():
            jar = request.headers.get(name) if name.lower() == "cookie" else None
            request.headers[name] = _with_jar(value, jar) if jar else value

    def process_response(self, request: Request, response: Response) -> Response:
        self._take_back(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._take_back(request)

    def _take_back(self, request: Request) -> None:
        for name, values in self._replaced.pop(request, {}).items():
            if values:
                request.headers.setlist(name, values)
            else:
                request.headers.pop(name, None)

    async def _is_https_only(self, host: str) -> bool:
        """If the user named the host by https alone, a stray http link must not put the secret on the wire."""

        def look() -> bool:
            return not has_seed(self._urls, host, "http") and has_seed(self._urls, host, "https")

        if host not in self._https_only:
            self._https_only[host] = await asyncio.to_thread(look)
        return self._https_only[host]


def _headers(host: HostOptions) -> dict[str, bytes]:
    headers = {name: value.encode() for name, value in host.headers.items()}
    if host.basic_auth:
        headers["Authorization"] = b"Basic " + b64encode(host.basic_auth.encode())
    return headers


def _with_jar(given: bytes, jar: bytes) -> bytes:
    """A cookie that the site has set since, as when it renews a session, takes the place of the profile's."""
    pairs = (pair.strip() for pair in (given + b";" + jar).split(b";"))
    return b"; ".join({pair.partition(b"=")[0]: pair for pair in pairs if pair}.values())
