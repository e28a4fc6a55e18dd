"""Adds a profile's headers and basic authentication, and keeps all credentials to their host's own origins."""

from __future__ import annotations

from base64 import b64encode
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawlproject.config.table import HostOptions
from crawlproject.fetch.component import Component
from crawlproject.fetch.context import RunContext
from crawlproject.fetch.errors import Postponed
from crawlproject.fetch.state import state_of
from crawlproject.frontier.hosts.politeness import Politeness
from crawlproject.frontier.hosts.pool import HostPool
from crawlproject.model import UrlRow
from crawlproject.policy.cookies import merge_cookies
from crawlproject.policy.credentials import SecretMask, is_among, password_hash
from crawlproject.policy.urls import resolve
from crawlproject.sessions.sign_in import SIGN_IN_HOSTS


class CredentialsMiddleware(Component):
    """They are on a request only while it is sent, so that no copy, cache or callback can carry them elsewhere."""

    def __init__(self, context: RunContext, politeness: Politeness, hosts: HostPool, mask: SecretMask) -> None:
        options = context.options
        if not (options.cookies or context.config.rules.signed_in_hosts):
            raise NotConfigured
        self._headers = {name: _headers(host) for name, host in options.hosts.items()}
        self._passwords = {
            name: password_hash(host.basic_auth, context.crawl.id)
            for name, host in options.hosts.items()
            if host.basic_auth
        }
        self._accepted: set[str] = set()  # hosts that have taken their password in this run
        self._config = context.config
        self._politeness = politeness
        self._hosts = hosts
        self._mask = mask
        self._replaced: WeakKeyDictionary[Request, dict[str, list[bytes]]] = WeakKeyDictionary()

    async def process_request(self, request: Request) -> None:
        url = resolve(request.url)
        if url is None or not self._config.rules.is_signed_in(url):
            return
        host = await self._politeness.host_for(state_of(request), url)
        if not is_among(url, host.credential_sites):
            # Cookies know no ports. Those of a saved session may be for a whole domain, of which few hosts have seeds.
            is_guarded = host.has_seeds or host.name in self._config.rules.signed_in_hosts
            if is_guarded and SIGN_IN_HOSTS not in request.meta:
                request.headers.pop(b"Cookie", None)
            return
        if why := host.name in self._passwords and host.health.why_password_waits(self._passwords[host.name]):
            host.mark_suspect(why)
            raise Postponed(why)
        self._take_back(request)
        headers = self._headers.get(host.name, {})
        self._replaced[request] = {name: request.headers.getlist(name) for name in headers}
        for name, value in headers.items():
            jar = request.headers.get(name) if name.lower() == "cookie" else None
            request.headers[name] = merge_cookies(jar, value) if jar else value  # the site may have renewed a session
        self._mask.add_cookies((request.headers.get(b"Cookie") or b"").decode("latin-1"))

    def process_response(self, request: Request, response: Response) -> Response:
        if request in self._replaced:
            for cookie in response.headers.getlist(b"Set-Cookie"):
                self._mask.add_cookies(cookie.decode("latin-1").partition(";")[0])
            self._judge_password(state_of(request).row, response.status)
        self._take_back(request)
        return response

    def _judge_password(self, row: UrlRow | None, status: int) -> None:
        """It is refused if a seed or a known page answers 401, and no page answers well."""
        host = self._hosts.get(row.host) if row and row.host in self._passwords else None
        if row is None or host is None or host.name in self._accepted:
            return
        if 200 <= status < 300 or status == 304:
            self._accepted.add(host.name)
            host.health.note_accepted()
        elif status == 401 and (row.depth == 0 or row.document):
            host.health.note_refusal(self._passwords[host.name])

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._take_back(request)

    def _take_back(self, request: Request) -> None:
        for name, values in self._replaced.pop(request, {}).items():
            if values:
                request.headers.setlist(name, values)
            else:
                request.headers.pop(name, None)


def _headers(host: HostOptions) -> dict[str, bytes]:
    headers = {name: value.encode() for name, value in host.headers.items()}
    if host.basic_auth:
        headers["Authorization"] = b"Basic " + b64encode(host.basic_auth.encode())
    return headers
