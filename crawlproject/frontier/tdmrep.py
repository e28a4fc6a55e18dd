"""Fetches tdmrep.json, in which a site reserves its pages from text and data mining."""

from __future__ import annotations

from crawlproject import limits
from crawlproject.fetch.errors import Refused, TransientError
from crawlproject.fetch.responses import follow_redirects, is_transient
from crawlproject.frontier.fetcher import Fetch
from crawlproject.frontier.hosts.host import Host
from crawlproject.policy.robots import Robots
from crawlproject.policy.urls import origin_of
from crawlproject.policy.usage import TDMREP_PATH


async def download_tdmrep(host: Host, origin: str, robots: Robots, fetch: Fetch) -> bytes:
    """Its body, or nothing if the site has none. `robots` has just been read, and the host does not have it yet.

    Raises TransientError if it may exist but cannot be read, so that the host waits as it does for robots.txt.
    """

    def allows(url: str) -> bool:
        return origin_of(url) != origin or robots.allows(url)

    first = origin + TDMREP_PATH
    if not allows(first):
        return b""
    host.gate.set_crawl_delay(max(robots.crawl_delay, host.robots.crawl_delay))
    try:
        response = await follow_redirects(first, fetch, lambda _, target: allows(target), limits.ROBOTS_HOPS)
    except Refused as refusal:
        raise TransientError("robots", f"{TDMREP_PATH} redirects, but {refusal}") from None
    if is_transient(response):
        raise TransientError("robots", f"HTTP {response.status} for {TDMREP_PATH}")
    return response.body if 200 <= response.status < 300 and b"location" in response.body.replace(b"\0", b"") else b""
