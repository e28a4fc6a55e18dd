"""Requests that have no row: robots.txt and sitemaps."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from scrapy.exceptions import IgnoreRequest

from crawlproject import limits
from crawlproject.crawldb.updatedb import Listing
from crawlproject.extract.sitemap import read_sitemap
from crawlproject.frontier.faults import FetchError, PassingError, Postponed, Refused, Unreachable
from crawlproject.frontier.outcomes import redirect_target
from crawlproject.frontier.ticket import Purpose, Ticket
from crawlproject.model import Link, RobotsFile, Via
from crawlproject.policy.politeness import PASSING_STATUSES
from crawlproject.policy.score import SITEMAP_SCORE
from crawlproject.policy.urls import host_of, normalize, origin_of, target_of

if TYPE_CHECKING:
    from crawlproject.frontier.frontier import Frontier
    from crawlproject.frontier.host import Host

_ERRAND_HOPS = 10  # RFC 9309 §2.3.1.2 asks for at least five


async def read_robots(frontier: Frontier, host: Host, origin: str, ticket: Ticket) -> None:
    """Afterwards the host has the rules, or knows the origin to be down, or is paused."""
    try:
        url, status, body = await _fetch_robots(frontier, f"{origin}/robots.txt", ticket)
    except Postponed as why:
        if frontier.is_working and host.conduct.pause_reason() is None:  # it led to a host that is paused
            _fail(host, origin, PassingError("robots", str(why)))
    except Refused as refusal:
        host.down[origin] = refusal.with_traceback(None)
    except FetchError as fault:
        _fail(host, origin, fault)
    except Exception as error:  # from a middleware or handler of the user's
        _fail(host, origin, PassingError("robots", repr(error)))
    else:
        origins = [origin]
        if host_of(url) == host.name and target_of(url) == "/robots.txt":
            origins.append(origin_of(url))  # it moved to https or www, where the pages will follow
        for each in dict.fromkeys(origins):
            host.learn_robots(RobotsFile(each, frontier.job.now(), status, body))


async def _fetch_robots(frontier: Frontier, url: str, ticket: Ticket) -> tuple[str, int, bytes]:
    """RFC 9309 §2.3.1. Redirects are followed even to other hosts, and a 4xx means that there are no rules."""
    for hop in range(_ERRAND_HOPS):
        try:
            response = await frontier.fetch(ticket.request(url))
        except Refused as refusal:
            if hop:
                raise PassingError("robots", f"it redirects to {url}, but {refusal}") from None
            raise
        if response.status in PASSING_STATUSES or response.status == 407:
            raise PassingError("robots", f"HTTP {response.status}")
        if (target := redirect_target(response)) is None:
            break
        url, ticket = target, Ticket(Purpose.ROBOTS)
    return url, response.status, response.body if 200 <= response.status < 300 else b""


def _fail(host: Host, origin: str, fault: FetchError) -> None:
    host.conduct.health.robots_error = str(fault)[:200]
    host.conduct.news = True
    if isinstance(fault, Unreachable) or not isinstance(fault, PassingError) or host.has_other_origin(origin):
        host.down[origin] = fault.with_traceback(None)
    else:  # §2.3.1.4: fetch nothing until the rules can be read
        host.conduct.back_off(f"robots.txt cannot be read: {fault}")


async def read_next_sitemap(frontier: Frontier, host: Host, ticket: Ticket) -> None:
    entry = url, depth = host.maps.waiting.popleft()
    try:
        for _ in range(_ERRAND_HOPS):
            if _is_left_out(frontier, url, f"{origin_of(entry[0])}/robots.txt"):
                return
            response = await frontier.fetch(ticket.request(url))
            if (target := redirect_target(response)) is None:
                break
            if not host.maps.is_new(target):
                return
            url, ticket = target, Ticket(Purpose.SITEMAP)
    except Postponed:
        if not frontier.is_working or host.conduct.pause_reason():
            host.maps.waiting.appendleft(entry)
        return
    except (IgnoreRequest, FetchError):
        return
    if response.status != 200:
        return
    sitemap = await asyncio.to_thread(read_sitemap, response.body, url, limits.SITEMAP_BYTES)
    host.maps.add((child for child in sitemap.sitemaps if not _is_left_out(frontier, child, url)), url, depth + 1)
    if sitemap.links:
        frontier.buffer.add_listing(Listing(url, sitemap.links))


def _is_left_out(frontier: Frontier, sitemap: str, source: str) -> bool:
    """A sitemap that the rules reject becomes a `skipped` row, so that the user can see why it was not read."""
    url = normalize(sitemap)
    if url is None or frontier.job.policies.rules.judge_load(url) is None:
        return False
    frontier.buffer.add_listing(Listing(source, [Link(url, via=Via.SITEMAP, score=SITEMAP_SCORE)]))
    return True
