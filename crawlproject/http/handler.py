"""The Scrapy download handler for http and https."""

from __future__ import annotations

import asyncio
import logging
from functools import partial
from weakref import WeakValueDictionary

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Response

from crawlproject import limits
from crawlproject.config.table import Options
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.fetch.budgets import HOSTS_PER_CONNECTION, ByteBudget, ConnectionBudget
from crawlproject.fetch.component import Component
from crawlproject.fetch.context import RunStatus
from crawlproject.fetch.errors import FetchError, OutOfFiles, Postponed, Refused
from crawlproject.fetch.state import Purpose, RequestState, state_of
from crawlproject.http.bodies import BodyLimit, OverMaxsize, spooled
from crawlproject.http.connection import Connection, Deadline
from crawlproject.http.connector import Connector
from crawlproject.http.download_settings import DownloadSettings
from crawlproject.http.errors import DataLoss, UnsupportedUrl
from crawlproject.http.handshake import Handshakes
from crawlproject.http.issuers import IssuerDownloader
from crawlproject.http.messages import build_response, request_bytes
from crawlproject.http.pool import Pool
from crawlproject.http.proxies import Proxies, Route
from crawlproject.http.reader import Head, ResponseReader
from crawlproject.http.resolver import Resolver
from crawlproject.http.signals import DownloadSignals
from crawlproject.http.tls import TlsSettings
from crawlproject.memory import drop_tracebacks
from crawlproject.model import Rejection, SkipReason
from crawlproject.policy.addresses import is_private, registered_domain
from crawlproject.signals import host_released

logger = logging.getLogger(__name__)


class HttpHandler(Component, BaseDownloadHandler):
    lazy = True

    def __init__(
        self,
        crawler: Crawler,
        config: CrawlConfig,
        status: RunStatus,
        memory: ByteBudget,
        connections: ConnectionBudget,
    ) -> None:
        super().__init__(crawler)
        self._memory = memory
        self._config = config
        self._status = status
        self._options = options = config.options
        self._settings = DownloadSettings.read(crawler.settings, options)
        self._connector = Connector(Handshakes(options.ca_file, TlsSettings.read(crawler.settings)), options.user_agent)
        self._pool = Pool(min(HOSTS_PER_CONNECTION * options.concurrency, connections.most_idle))  # one for each host
        crawler.signals.connect(self._pool.note_released, host_released)
        self._proxies = Proxies(options.proxy)
        self._resolver = Resolver()
        self._issuers = IssuerDownloader(config, self._open)
        self._slots_by_address: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._per_address = _most_per_address(options)
        self._has_warned_of_data_loss = False

    async def download_request(self, request: Request) -> Response:
        state = state_of(request)
        url = state.url_of(request)
        if url is None:
            raise UnsupportedUrl("url", "it is not an http or https URL")
        if self._options is not self._config.options:  # `set` has changed them
            self._options = self._config.options
            if (most := _most_per_address(self._options)) != self._per_address:
                self._per_address, self._slots_by_address = most, WeakValueDictionary()
        route = self._route(request, url)
        addresses = await self._addresses(url, route, self._timeout(request), state.from_private)
        server = _likely_server(route.host) if route.proxy else min(addresses)  # the DNS gives them in any order
        if (slots := self._slots_by_address.get(server)) is None:
            slots = self._slots_by_address[server] = asyncio.Semaphore(self._per_address)
        waits = slots.locked()
        async with slots:
            if waits and not self._status.is_working:
                raise Postponed("the run is ending, or has lost touch with the store")
            if waits and state.sent_at is not None:
                state.restart_clock()
            try:
                return await self._download(request, state, url, route, addresses)
            except (FetchError, Refused, StopDownload) as error:
                if isinstance(error, OverMaxsize):
                    logger.warning("%s in request %s.", error, request)
                drop_tracebacks(error)  # they hold what had come of the body
                raise

    async def close(self) -> None:
        self._pool.close()
        self._resolver.close()

    def _timeout(self, request: Request) -> float:
        timeout: float = request.meta.get("download_timeout") or self._options.timeout
        return min(timeout, state_of(request).time_limit or timeout)

    def _route(self, request: Request, url: str) -> Route:
        route, meta = Route.direct(url, self._settings.for_request(request.meta).bind_address), request.meta
        scheme = "https" if route.tls else "http"
        proxy = self._proxies.choose(scheme, route.host, route.port, meta.get("proxy"), environment="proxy" not in meta)
        if proxy is None:
            return route
        return route._replace(proxy=proxy.authorized_by(request.headers.get(b"Proxy-Authorization")))

    async def _addresses(self, url: str, route: Route, timeout: float, from_private: bool) -> list[str]:
        """Those to connect to. No name is looked up again, so it cannot change its answer after the guard."""
        found = [route.host] if route.proxy else await self._resolver.addresses(route.host, timeout)
        allowed = [address for address in found if self._config.rules.may_connect(url, address, from_private)]
        if not allowed:
            raise Refused(Rejection(SkipReason.PRIVATE, f"{found[0]} is a private address"))
        return await self._resolver.addresses(route.proxy.host, timeout) if route.proxy else allowed

    async def _download(
        self, request: Request, state: RequestState, url: str, route: Route, addresses: list[str]
    ) -> Response:
        loop = asyncio.get_running_loop()
        began = loop.time()
        is_exact = bool(request.meta.get("download_timeout"))  # in Scrapy that is a hard limit
        deadline = Deadline(began, self._timeout(request), lambda: not is_exact and not self._status.is_closing)
        # A spider's limits and signal handlers are for its pages. With half a robots.txt, rules would be missed.
        is_ours = state.purpose in (Purpose.ROBOTS, Purpose.SITEMAP)
        settings = DownloadSettings() if is_ours else self._settings.for_request(request.meta)
        message = request_bytes(request, url, route, settings.decompress)
        connection = None if state.needs_new_connection else self._pool.take(route)
        if connection is None:
            connection = await self._connect(request, route, addresses, deadline)
        state.note_address(route.host if route.proxy else connection.address)
        limit = BodyLimit(state, self._options, settings, self._config.parser.others)
        signals = None if is_ours else DownloadSignals(self.crawler, request, settings.warnsize)
        reader = _reader(request, limit, signals)
        stop = None
        try:
            may_repeat = request.method in ("GET", "HEAD") and not state.needs_new_connection
            await connection.exchange(message, reader, deadline, may_repeat, partial(self._memory.reserve, state))
        except StopDownload as error:
            stop = error
        head = reader.head
        assert head is not None
        if reader.reusable and connection.is_open and head.status != 421:  # RFC 9110 §15.5.20: try another
            self._pool.put(route, connection)
        else:
            connection.close()
        if head.status == 407 and route.relay is not None:
            raise route.relay.refusal(407, url)
        request.meta["download_latency"] = loop.time() - began
        if turn := self._memory.reserve(state, limit.room_needed(head, reader)):
            with spooled(reader.body):
                await turn
        try:
            body = limit.partial_body(head, reader) if stop else limit.body(head, reader)
            flags = ["download_stopped"] if stop else [] if reader.is_framed else ["partial"]
        except DataLoss:
            if settings.fail_on_dataloss:
                self._warn_of_data_loss(state, url)
                raise
            body, flags = limit.partial_body(head, reader), ["dataloss"]
        self._memory.hold(state, len(body) + head.size)
        if settings.decompress:
            head.headers.pop(b"Content-Encoding", None)
        response = build_response(request, connection, head, body, flags)
        if stop and stop.fail:
            stop.response = response
            raise stop
        return response

    async def _connect(self, request: Request, route: Route, addresses: list[str], deadline: Deadline) -> Connection:
        is_local = all(map(is_private, [route.host] if route.proxy else addresses))
        try:
            connection = await self._connector.connect(
                route, addresses, deadline, partial(self._issuers.fetch, request, is_local)
            )
        except OutOfFiles:
            self._pool.close()
            raise
        self._resolver.prefer((route.proxy or route).host, connection.address)
        return connection

    async def _open(self, request: Request) -> tuple[Route, Connection, Deadline]:
        route = self._route(request, request.url)
        # Less than the page has, so that a dead issuer's URL ends as a certificate's fault, with its cure.
        deadline = Deadline(asyncio.get_running_loop().time(), self._options.timeout / 3)
        addresses = await self._addresses(request.url, route, deadline.timeout, state_of(request).from_private)
        return route, await self._connect(request, route, addresses, deadline), deadline

    def _warn_of_data_loss(self, state: RequestState, url: str) -> None:
        if state.row and state.row.request is not None and not self._has_warned_of_data_loss:  # a user's spider
            self._has_warned_of_data_loss = True
            logger.warning(
                "Got data loss in %s. To process broken responses, set DOWNLOAD_FAIL_ON_DATALOSS = False.", url
            )


def _reader(request: Request, limit: BodyLimit, signals: DownloadSignals | None) -> ResponseReader:
    if signals is None:
        return ResponseReader(request.method != "HEAD", limit.allow)

    def allow(head: Head, length: int | None) -> int:
        signals.headers_received(head, length)  # first, so that a spider can stop what is too large to be read
        return limit.allow(head, length)

    return ResponseReader(request.method != "HEAD", allow, signals.bytes_received)


def _most_per_address(options: Options) -> int:
    widths = [host.host_concurrency or 0 for host in options.hosts.values()]
    return max(limits.REQUESTS_PER_ADDRESS, options.host_concurrency, *widths)


def _likely_server(host: str) -> str:
    """Behind a proxy the address is unknown, but subdomains mostly share one."""
    name = host.removeprefix("www.")
    return name if name.count(".") < 2 or name[-1].isdigit() else registered_domain(name)
