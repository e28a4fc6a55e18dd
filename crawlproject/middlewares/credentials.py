"""Adds a profile's headers and basic authentication, for their own host alone."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlproject.frontier.frontier import frontier_of
from crawlproject.options.table import HostOptions
from crawlproject.policy.urls import host_of, resolve


class CredentialsMiddleware:
    def __init__(self, hosts: Mapping[str, HostOptions]) -> None:
        self._headers = {name: _headers(host) for name, host in hosts.items() if host.signed_in}
        if not self._headers:
            raise NotConfigured

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(frontier_of(crawler).job.options.hosts)

    def process_request(self, request: Request) -> None:
        url = resolve(request.url)
        for name, value in self._headers.get(host_of(url) if url else "", {}).items():
            kept = request.headers.get(name) if name.lower() == "cookie" else None
            request.headers[name] = value + b"; " + kept if kept and value not in kept else value


def _headers(host: HostOptions) -> dict[str, bytes]:
    headers = {name: value.encode() for name, value in host.headers.items()}
    if host.basic_auth:
        headers["Authorization"] = b"Basic " + b64encode(host.basic_auth.encode())
    return headers
