"""Fetches robots.txt, by RFC 9309 §2.3.1."""

from __future__ import annotations

from collections.abc import Awaitable
from dataclasses import replace
from functools import partial

from scrapy.http import Response

from crawlproject import limits
from crawlproject.fetch.context import RunContext, RunStatus
from crawlproject.fetch.errors import FetchError, Postponed, Refused, TransientError, Unreachable
from crawlproject.fetch.responses import follow_redirects, is_transient
from crawlproject.fetch.state import Purpose, RequestState
from crawlproject.frontier.fetcher import Fetch, Fetcher
from crawlproject.frontier.hosts.host import Host
from crawlproject.frontier.hosts.pool import HostPool
from crawlproject.frontier.tdmrep import download_tdmrep
from crawlproject.model import RobotsFile
from crawlproject.policy.media import HTML, sniff
from crawlproject.policy.robots import Robots
from crawlproject.policy.schedule import DAY
from crawlproject.policy.suspects.symptoms import MISSING_STATUSES
from crawlproject.policy.urls import host_of, origin_of, target_of
from crawlproject.terminal import say

_FEW_HOSTS = 5
_LONGEST_KEPT = 30 * DAY  # RFC 9309 §2.3.1.4


class RobotsReader:
    def __init__(self, context: RunContext, status: RunStatus, hosts: HostPool, fetcher: Fetcher) -> None:
        self._context = context
        self._status = status
        self._hosts = hosts
        self._fetcher = fetcher

    def read(self, host: Host, origin: str, from_private: bool, reserve: bool = False) -> Awaitable[None]:
        """Afterwards the host has the rules, or knows why they are out of reach, or is paused."""
        task = host.robots.reading(origin)
        if task is None:
            task = self._fetcher.start(
                partial(self._read, host, origin),
                host,
                RequestState(Purpose.ROBOTS, from_private=from_private),
                reserve,
            )
            host.robots.note_reading(origin, task)
        return task

    async def _read(self, host: Host, origin: str, fetch: Fetch) -> None:
        try:
            response = await _download(f"{origin}/robots.txt", fetch)
            body = response.body if 200 <= response.status < 300 else b""
            file = await self._rules_to_keep(host, origin, response, fetch)
            file = file or RobotsFile(origin, 0.0, response.status, body)
            if self._context.config.reads_tdmrep and file.tdmrep is None:
                rules = Robots(file.body, self._context.options.agent)
                file = replace(file, tdmrep=await download_tdmrep(host, origin, rules, fetch))
        except Postponed as why:
            if self._status.is_working and not (
                host.gate.why_closed() or host.health.has_given_up
            ):  # it led to a host that is paused
                self._fail(host, origin, TransientError("robots", str(why)))
        except Refused as refusal:
            host.robots.note_error(origin, refusal)
        except FetchError as error:
            self._fail(host, origin, error)
        except Exception as error:  # from a middleware or handler of the user's
            self._fail(host, origin, TransientError("robots", repr(error)))
        else:
            origins = [origin]
            if host_of(response.url) == host.name and target_of(response.url) == "/robots.txt":
                origins.append(origin_of(response.url))  # it moved to https or www, where the pages will follow
            for each in dict.fromkeys(origins):
                host.learn_robots(replace(file, origin=each, fetched_at=self._context.now()))
        finally:
            host.robots.note_read(origin)

    async def _rules_to_keep(self, host: Host, origin: str, response: Response, fetch: Fetch) -> RobotsFile | None:
        """The old file, if it has gone in what may be an outage. RFC 9309 §2.4 allows keeping it meanwhile."""
        last = host.robots.last_rules(origin)
        is_page = sniff("", response.body) == HTML and b"user-agent" not in response.body.lower()
        if last is None or (200 <= response.status < 300 and not is_page):
            return None
        (file, rules), now = last, self._context.now()
        kept = replace(file, refused_at=file.refused_at or now)
        if response.status in MISSING_STATUSES:  # it has most likely been removed, which the home page can confirm
            home = f"{origin}/"
            return kept if rules.allows(home) and (await fetch(home)).status >= 400 else None
        if file.refused_at is None:
            return kept
        has_lasted = now - file.refused_at > _LONGEST_KEPT  # its rules may allow no page that could answer well
        return None if has_lasted or host.health.well_at > file.fetched_at else kept

    def _fail(self, host: Host, origin: str, error: FetchError) -> None:
        host.health.note_robots(str(error))
        is_lasting = isinstance(error, Unreachable) or not isinstance(error, TransientError)
        if is_lasting or host.robots.has_other_origin(origin):
            host.robots.note_error(origin, error)
        elif not host.health.has_given_up:  # §2.3.1.4: fetch nothing until the rules can be read
            if not host.health.has_backed_off and len(self._hosts) <= _FEW_HOSTS:  # or the run would seem to hang
                say(f"{origin}/robots.txt cannot be read ({error}). Nothing is fetched from there until it can.")
            host.health.back_off(f"robots.txt cannot be read: {error}")


async def _download(first: str, fetch: Fetch) -> Response:
    """Redirects are followed even to other hosts, and a 4xx means that there are no rules."""

    async def hop(url: str) -> Response:
        try:
            return await fetch(url)
        except Refused as refusal:
            if url != first:
                raise TransientError("robots", f"it redirects to {url}, but {refusal}") from None
            raise

    response = await follow_redirects(first, hop, lambda *_: True, limits.ROBOTS_HOPS)
    if is_transient(response) or response.status == 407:
        raise TransientError("robots", f"HTTP {response.status}")
    return response
