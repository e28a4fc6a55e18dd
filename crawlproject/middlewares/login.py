"""Signs in before a host's first page, and again when the session ends. Each worker has a session of its own."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from time import monotonic
from typing import NoReturn

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawlproject.config.table import Login
from crawlproject.fetch.component import Component
from crawlproject.fetch.context import RunContext
from crawlproject.fetch.errors import Blocked, FetchError, Postponed, Refused
from crawlproject.fetch.state import Purpose, RequestState, state_of
from crawlproject.frontier.fetcher import Fetcher
from crawlproject.frontier.hosts.politeness import Politeness
from crawlproject.frontier.hosts.pool import HostPool
from crawlproject.policy.credentials import is_among, password_hash
from crawlproject.policy.urls import host_of, resolve
from crawlproject.render.loads import PAGE_COOKIES
from crawlproject.sessions.expiry import ExpirySign, SessionSigns
from crawlproject.sessions.jars import CookieJars
from crawlproject.sessions.sign_in import SIGN_IN_HOSTS, Landing, SignInClient, SignInError, send_form
from crawlproject.terminal import Warnings

_SENT_UNDER = "crawlproject_session"  # in `meta`: the number of the sign-in whose session it carries
_CHECKING = "crawlproject_session_check"
_NEEDLESS_SIGN_INS = 2
_UNANSWERED_FORMS = 2
_DRAIN_SECONDS = 0.02


@dataclass(slots=True)
class _Session:
    host: str
    login: Login
    signs: SessionSigns
    password: str  # a hash
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    number: int = 0  # sign-ins so far
    failure: str | None = None  # no password is sent after this
    is_confirmed: bool = False  # a page has shown that signing in works
    needless: int = 0  # sign-ins in a row that changed nothing
    unanswered: int = 0  # forms in a row that were sent, and met an outage
    last_good: str | None = None  # the URL of a page that showed no sign of expiry
    check_url: str | None = None  # such a page, known to show one to a stranger


class LoginMiddleware(Component):
    def __init__(
        self,
        crawler: Crawler,
        context: RunContext,
        hosts: HostPool,
        politeness: Politeness,
        fetcher: Fetcher,
        jars: CookieJars,
    ) -> None:
        options = context.options
        logins = {name: host.login for name, host in options.hosts.items() if host.login}
        if not logins:
            raise NotConfigured
        self._sessions = {
            name: _Session(name, login, SessionSigns(login), password_hash(repr(login.fields), context.crawl.id))
            for name, login in logins.items()
        }
        self._crawler = crawler
        self._options = options
        self._hosts = hosts
        self._politeness = politeness
        self._fetch = fetcher.fetch
        self._jars = jars
        self._warnings = Warnings()

    async def process_request(self, request: Request) -> None:
        state, url = state_of(request), resolve(request.url)
        request.meta.pop(_SENT_UNDER, None)
        is_ours = SIGN_IN_HOSTS in request.meta or request.meta.pop(_CHECKING, None) is state
        if is_ours or state.purpose is Purpose.ROBOTS or not url or not (session := self._sessions.get(host_of(url))):
            return
        if not is_among(url, (await self._politeness.host_for(state, url)).credential_sites):
            request.meta["dont_merge_cookies"] = True  # a stray link must not take the session elsewhere
            return
        if session.lock.locked() or not session.number or session.failure:
            self._politeness.leave(state)
            async with session.lock:
                if not session.number or session.failure:
                    await self._sign_in(session)
        request.meta[_SENT_UNDER] = session.number

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        state, number = state_of(request), request.meta.pop(_SENT_UNDER, None)
        if number is None or request.method != "GET":
            return response
        session, is_page = self._sessions[host_of(response.url)], state.purpose is Purpose.PAGE
        if session.signs.is_sign_in_page(response.url):
            return response
        if (sign := session.signs.expiry_sign_in(response, state.row, is_page)) is None:
            if is_page and response.status in (200, 304):
                session.last_good, session.is_confirmed = response.url, True
                if host := self._hosts.get(session.host):
                    host.health.note_accepted()
            return response
        async with session.lock:
            if number == session.number and not session.failure:
                return await self._check_session(session, sign, request, response)
        state.note_own_redirect()
        return request.copy()  # it went out with a session that has since been replaced

    async def _check_session(
        self, session: _Session, sign: ExpirySign, request: Request, response: Response
    ) -> Response:
        """The page is fetched again before any other, or a short session could be used up before its turn."""
        if sign is ExpirySign.ASKS_TO_SIGN_IN and not session.is_confirmed:
            self._fail(
                session,
                'the site still asks for it. Check the password, and give "success" if that is right',
                is_refusal=True,
            )
        is_doubtful = sign is not ExpirySign.ASKS_TO_SIGN_IN or session.needless > 0
        is_alive = await self._is_alive(session) if is_doubtful else None
        if is_alive or (is_alive is None and session.needless >= _NEEDLESS_SIGN_INS):
            session.signs.note(sign, was_true=False)
            return response
        await self._sign_in(session)
        state = state_of(request)
        state.note_own_redirect()
        again = await self._check(request.copy(), state)
        is_cured = session.signs.expiry_sign_in(again, state.row, state.purpose is Purpose.PAGE) is not sign
        session.signs.note(sign, was_true=is_cured)
        session.needless = 0 if is_cured else session.needless + 1
        session.check_url = again.url if is_cured and state.row and again.status == 200 else session.check_url
        return again

    async def _is_alive(self, session: _Session) -> bool | None:
        """Asks for a page that was shown before, which spares the password. None if that cannot tell."""
        if (url := session.check_url or session.last_good) is None:
            return None

        async def shows_expiry(**meta: object) -> bool:
            request = (state := RequestState(Purpose.LOAD, from_private=True)).request(url)
            request.meta.update({PAGE_COOKIES: None, **meta})  # so that it leaves no cookie of its own
            response = await self._check(request, state)
            return response.status != 200 or session.signs.expiry_sign_in(response) is not None

        try:
            if await shows_expiry():
                return False
            if session.check_url is None and await shows_expiry(dont_merge_cookies=True):
                session.check_url = url
        except (FetchError, Blocked, Refused):
            return None
        return True if session.check_url else None

    def _check(self, request: Request, state: RequestState) -> Awaitable[Response]:
        request.meta.update({_CHECKING: state, "dont_retry": True})
        return self._fetch(request)

    async def _sign_in(self, session: _Session) -> None:
        """Raises Postponed if there is no session afterwards."""
        if session.failure:
            self._fail(session, session.failure)
        host = await self._hosts.borrow(session.host)
        if why := host.health.why_password_waits(session.password):
            self._fail(session, why)
        deadline = monotonic() + self._options.timeout
        while not host.gate.is_empty and monotonic() < deadline:  # a late answer could replace the new cookies
            await asyncio.sleep(_DRAIN_SECONDS)
        client = SignInClient(self._fetch, session.host, session.login, host.credential_sites)
        try:
            landing = await self._sender(session.login)(client, session.number > 0 or bool(self._options.cookies))
            session.is_confirmed |= session.signs.check_landing(landing, client)
        except Blocked as rule:
            self._fail(session, f"robots.txt forbids it ({rule}). Sign in with a browser, and give its `cookies`")
        except (SignInError, Refused) as why:
            self._fail(session, str(why), is_refusal=client.has_sent_form)
        except FetchError as error:
            session.unanswered += client.has_sent_form
            if session.unanswered >= _UNANSWERED_FORMS:
                self._fail(session, str(error))
            host.health.back_off(f"its sign-in does not answer: {error}")
            self._warnings.say(f"The sign-in at {session.login.url} does not answer ({error}). Its host waits.")
            raise Postponed(f"the sign-in does not answer: {error}") from None
        session.number, session.unanswered = session.number + 1, 0

    def _sender(self, login: Login) -> Callable[[SignInClient, bool], Awaitable[Landing]]:
        if not login.browser:
            return send_form
        from crawlproject.render.sign_in import BrowserSignIn

        return BrowserSignIn(self._crawler, self._options, self._jars).send_form

    def _fail(self, session: _Session, why: str, is_refusal: bool = False) -> NoReturn:
        session.failure = why
        reason = f"the sign-in at {session.login.url} failed: {why}"
        if host := self._hosts.get(session.host):
            if is_refusal:
                host.health.note_refusal(session.password)
            host.mark_suspect(reason)
        raise Postponed(reason)
