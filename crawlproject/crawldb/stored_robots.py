"""The robots.txt files that a crawl has stored, read with no request."""

from __future__ import annotations

from functools import lru_cache

from crawlproject.policy.robots import Robots
from crawlproject.policy.urls import host_of, normalize, origin_of, target_of
from crawlproject.store.crawls import Crawl


class StoredRobots:
    def __init__(self, crawl: Crawl, agent: str) -> None:
        self._crawl = crawl
        self._agent = agent
        self._of_host = lru_cache(maxsize=4)(self._read)

    def has(self, url: str) -> bool:
        return origin_of(url) in self._of_host(host_of(url))

    def rule_against(self, url: str) -> str | None:
        robots = self._of_host(host_of(url)).get(origin_of(url))
        return robots.rule_against(url) if robots else None

    def is_robots_or_sitemap(self, url: str) -> bool:
        """Is it one of the files that the crawler looks for by itself?"""
        files = self._of_host(host_of(url))
        own = origin_of(url) in files and target_of(url) in ("/robots.txt", "/sitemap.xml")
        return own or any(normalize(named, url) == url for robots in files.values() for named in robots.sitemaps)

    def _read(self, name: str) -> dict[str, Robots]:
        host = self._crawl.hosts.get(name)
        return {file.origin: Robots(file.body, self._agent) for file in host.robots} if host else {}
