"""Requests that have no row: robots.txt and sitemaps."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawlproject import limits
from crawlproject.crawldb.updatedb import Listing
from crawlproject.extract.sitemap import read_sitemap
from crawlproject.frontier.faults import FetchError, PassingError, Postponed, Refused, Unreachable
from crawlproject.frontier.outcomes import is_passing, redirect_target
from crawlproject.frontier.ticket import Purpose, Ticket
from crawlproject.model import Link, RobotsFile, Via
from crawlproject.policy.score import SITEMAP_SCORE
from crawlproject.policy.urls import host_of, normalize, origin_of, target_of
from crawlproject.terminal import say

if TYPE_CHECKING:
    from crawlproject.frontier.frontier import Frontier
    from crawlproject.frontier.host import Host

_FEW_HOSTS = 5


async def read_robots(frontier: Frontier, host: Host, origin: str, ticket: Ticket) -> None:
    """Afterwards the host has the rules, or knows the origin to be down, or is paused."""
    try:
        url, status, body = await _fetch_robots(frontier, f"{origin}/robots.txt", ticket)
    except Postponed as why:
        if frontier.is_working and host.conduct.pause_reason() is None:  # it led to a host that is paused
            _fail(frontier, host, origin, PassingError("robots", str(why)))
    except Refused as refusal:
        host.down[origin] = refusal.with_traceback(None)
    except FetchError as fault:
        _fail(frontier, host, origin, fault)
    except Exception as error:  # from a middleware or handler of the user's
        _fail(frontier, host, origin, PassingError("robots", repr(error)))
    else:
        origins = [origin]
        if host_of(url) == host.name and target_of(url) == "/robots.txt":
            origins.append(origin_of(url))  # it moved to https or www, where the pages will follow
        for each in dict.fromkeys(origins):
            host.learn_robots(RobotsFile(each, frontier.job.now(), status, body))


async def _fetch_robots(frontier: Frontier, url: str, ticket: Ticket) -> tuple[str, int, bytes]:
    """RFC 9309 §2.3.1. Redirects are followed even to other hosts, and a 4xx means that there are no rules."""
    for hop in range(limits.ROBOTS_HOPS + 1):
        try:
            response = await frontier.fetch(ticket.request(url))
        except Refused as refusal:
            if hop:
                raise PassingError("robots", f"it redirects to {url}, but {refusal}") from None
            raise
        if is_passing(response) or response.status == 407:
            raise PassingError("robots", f"HTTP {response.status}")
        if (target := redirect_target(response)) is None:
            break
        url, ticket = target, Ticket(Purpose.ROBOTS)
    return response.url, response.status, response.body if 200 <= response.status < 300 else b""


def _fail(frontier: Frontier, host: Host, origin: str, fault: FetchError) -> None:
    host.conduct.health.robots_error = str(fault)[:200]
    host.conduct.news = True
    if isinstance(fault, Unreachable) or not isinstance(fault, PassingError) or host.has_other_origin(origin):
        host.down[origin] = fault.with_traceback(None)
    else:  # §2.3.1.4: fetch nothing until the rules can be read
        if not host.conduct.health.pauses and len(frontier.hosts) <= _FEW_HOSTS:  # or the run would seem to hang
            say(f"{origin}/robots.txt cannot be read ({fault}). Nothing is fetched from there until it can.")
        host.conduct.back_off(f"robots.txt cannot be read: {fault}")


async def read_next_sitemap(frontier: Frontier, host: Host, ticket: Ticket) -> None:
    entry = url, depth = host.maps.waiting.popleft()
    try:
        response = await _fetch_sitemap(frontier, host, url, ticket)
    except Postponed:
        if not frontier.is_working or host.conduct.pause_reason():
            host.maps.waiting.appendleft(entry)
        return
    except IgnoreRequest:
        return
    except FetchError as fault:
        host.maps.tell(f"The sitemap {url[:300]} was not read: {fault}.")
        return
    if response is None:
        return
    if response.status != 200:
        if is_passing(response) or target_of(url) != "/sitemap.xml":  # which most sites lack
            host.maps.tell(f"The sitemap {url[:300]} was not read: HTTP {response.status}.")
        return
    url = response.url
    sitemap = await asyncio.to_thread(read_sitemap, response.body, url, limits.SITEMAP_BYTES)
    if sitemap.excess:
        host.maps.tell(f"The sitemap {url[:300]} was read only in part: {sitemap.excess}.")
    host.maps.add((child for child in sitemap.sitemaps if not _is_left_out(frontier, child, url)), url, depth + 1)
    if sitemap.links:
        frontier.buffer.add_listing(Listing(url, sitemap.links))


async def _fetch_sitemap(frontier: Frontier, host: Host, url: str, ticket: Ticket) -> Response | None:
    """None if it leads out of scope, or to a sitemap that is known already."""
    source, has_cookie = f"{origin_of(url)}/robots.txt", False
    chain: set[str] = set()  # a cookie gate leads back into it
    for _ in range(limits.REDIRECT_HOPS + 1):
        if _is_left_out(frontier, url, source):
            return None
        response = await frontier.fetch(ticket.request(url))
        if (target := redirect_target(response)) is None:
            return response
        if has_cookie and url in chain:
            return None
        chain.add(url)
        has_cookie = has_cookie or b"Set-Cookie" in response.headers
        if not host.maps.is_new(target) and not (has_cookie and target in chain):
            return None
        url, ticket = target, Ticket(Purpose.SITEMAP)
    raise FetchError("redirects", f"more than {limits.REDIRECT_HOPS} redirects")


def _is_left_out(frontier: Frontier, sitemap: str, source: str) -> bool:
    """A sitemap that the rules reject becomes a `skipped` row, so that the user can see why it was not read."""
    url = normalize(sitemap)
    if url is None or frontier.job.policies.rules.judge_load(url) is None:
        return False
    frontier.buffer.add_listing(Listing(source, [Link(url, via=Via.SITEMAP, score=SITEMAP_SCORE)]))
    return True
