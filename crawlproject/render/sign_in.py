"""Signs in through the browser, for a form that scripts make or send. The browser still has no network of its own."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Coroutine
from contextlib import suppress
from time import monotonic
from typing import Any, cast
from urllib.parse import unquote_plus

from playwright.async_api import Error, Locator, Route
from playwright.async_api import Page as Tab
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawlproject.config.table import Options
from crawlproject.fetch.errors import FetchError, Postponed, TransientError
from crawlproject.fetch.responses import redirect_target
from crawlproject.policy.cookies import SavedCookie, name_of
from crawlproject.policy.urls import hostname_of, resolve
from crawlproject.render.browser import Browser
from crawlproject.render.cache import capture_for_browser
from crawlproject.render.chromium import NoBrowser, find_chromium
from crawlproject.render.traffic import fulfil
from crawlproject.sessions.jars import CookieJars
from crawlproject.sessions.sign_in import FORM_STEPS, Landing, SignInClient, SignInError

_NEEDED = ("document", "script", "stylesheet", "fetch", "xhr")
_NOT_SENT = ("sec-", "user-agent", "proxy-", "content-length")
_MOST_REQUESTS = 300
_PROBE_SECONDS = 0.1
_QUIET_PROBES = 5
_PATIENT_PROBES = 50  # for a form to appear, or for the page to react to it
_SUBMIT = 'button[type="submit" i], input[type="submit" i], button:not([type])'
_BUTTONS = 'button, input[type="button" i], [role="button"]'
_GO = re.compile(r"(log|sign) ?(in|on)|continue|next|submit|enter", re.I)
# A form that a script has merely hidden is gone.
_SHOWN = """() => {
    for (const field of document.querySelectorAll("input[type=password]")) field.checkVisibility() || field.remove();
    return document.documentElement.outerHTML;
}"""


class BrowserSignIn:
    def __init__(self, crawler: Crawler, options: Options, jars: CookieJars) -> None:
        self._crawler = crawler
        self._options = options
        self._jars = jars

    async def send_form(self, client: SignInClient, has_session: bool) -> Landing:
        visit = _SignInVisit(client, self._jars, self._options.timeout, has_session)
        try:
            browser = Browser(self._crawler, find_chromium(), self._options.user_agent)
            try:
                await browser.run(cast(Any, visit))
            finally:
                await browser.close()
        except NoBrowser as why:
            raise SignInError(f"browser = true needs a browser. {why}") from None
        if visit.error or visit.landing is None:
            raise visit.error or TransientError("render", "the browser did not get through the form")
        return visit.landing


class _SignInVisit:
    """What `Browser.run` needs of a visit. Unlike a page's, it may send forms and go on to other pages."""

    def __init__(self, client: SignInClient, jars: CookieJars, seconds: float, has_session: bool) -> None:
        self.url = client.login.url
        self.landing: Landing | None = None
        self.error: Exception | None = None
        self._client = client
        self._jars = jars
        self._seconds = seconds
        self._has_session = has_session
        self._requests = self._waiting = 0
        self._status = 200  # of the last document
        self._arrived: dict[str, Response] = {}  # by URL: where a navigation's redirects led
        self._served: set[str] = set()  # the names of the cookies that the browser got from us
        self._password = ""  # once it has been typed
        self._over = asyncio.Event()

    async def oversee(self, download: Coroutine[Any, Any, object]) -> None:
        """Time spent waiting for the host's turn does not count."""
        task, left = asyncio.create_task(download), 4 * self._seconds
        task.add_done_callback(lambda _: task.cancelled() or task.exception())  # its text may quote what was typed
        while not (self._over.is_set() or task.done() or self.error) and left > 0:
            began = monotonic()
            await asyncio.wait([task], timeout=_PROBE_SECONDS)
            left -= 0 if self._waiting else monotonic() - began
        task.cancel()

    async def prepare(self, tab: Tab, _: Request) -> None:
        await tab.context.route("**", lambda route: route.abort("aborted"))
        await tab.route("**", lambda route: self._answer(tab, route))

    async def settle(self, tab: Tab) -> None:
        try:
            await self._fill_in(tab)
            self._keep_cookies(await tab.context.cookies())
            self.landing = self.landing or Landing(tab.url, self._status, await tab.evaluate(_SHOWN))
        except SignInError as error:
            self.error = self.error or error
        except Error:
            pass  # there is no landing, and the message may quote what was typed
        self._over.set()

    async def _fill_in(self, tab: Tab) -> None:
        unsent = dict(self._client.login.fields)
        for _ in range(FORM_STEPS):
            if not (inputs := await self._wait_for_inputs(tab, list(unsent))):
                if self._client.has_sent_form or self._has_session:
                    return
                raise SignInError(f"the browser shows no input with the name or id {', '.join(unsent)}")
            if not self._client.trusts(tab.url):
                raise SignInError(f'the form is on {hostname_of(tab.url)}. If that is right, give that page as "url"')
            for name, field in inputs.items():
                await self._enter(field, unsent.pop(name))
            before, self._client.has_sent_form = self._requests, True
            await self._submit(tab, field)
            await self._wait_for_quiet()
            if self._requests == before:
                await self._submit_otherwise(tab, field)
            await self._wait_for_reaction(tab, field)
            if not unsent or self.landing:
                return

    async def _enter(self, field: Locator, value: str) -> None:
        match kind := await field.evaluate("field => field.type"):
            case "checkbox" | "radio":
                await field.check(force=True)
            case "select-one":
                await field.select_option(value)
            case _:
                self._password = value if kind == "password" else self._password
                await field.fill(value)

    async def _wait_for_inputs(self, tab: Tab, names: list[str]) -> dict[str, Locator]:
        for _ in range(_PATIENT_PROBES // _QUIET_PROBES):
            await self._wait_for_quiet()
            with suppress(Error):  # it is going on to another page
                found = {name: await _shown(tab.locator(_selector(name))) for name in names}
                if inputs := {name: field for name, field in found.items() if field}:
                    return inputs
        return {}

    async def _submit(self, tab: Tab, field: Locator) -> None:
        button = await _shown(field.locator("xpath=ancestor::form[1]").locator(_SUBMIT))
        await (button.dispatch_event("click") if button else tab.keyboard.press("Enter"))

    async def _submit_otherwise(self, tab: Tab, field: Locator) -> None:
        """The Enter key sends nothing if there is no form, or if the form has several inputs and no submit button."""
        if button := await _shown(tab.locator(_BUTTONS).filter(has_text=_GO)):
            await button.dispatch_event("click")
        elif await field.is_visible():
            await field.evaluate("field => field.form?.requestSubmit()")

    async def _wait_for_reaction(self, tab: Tab, field: Locator) -> None:
        success = self._client.login.success
        for _ in range(_PATIENT_PROBES // _QUIET_PROBES):
            await self._wait_for_quiet()
            with suppress(Error):
                if self.landing or (
                    await tab.locator(f"css={success}").count() if success else not await field.is_visible()
                ):
                    return

    async def _wait_for_quiet(self) -> None:
        quiet = 0
        while quiet < _QUIET_PROBES:
            before = self._requests
            await asyncio.sleep(_PROBE_SECONDS)
            quiet = 0 if self._waiting or self._requests != before else quiet + 1

    def _keep_cookies(self, cookies: list[Any]) -> None:
        """Those that scripts have set. The jar has the server's, and may have later ones than the browser."""
        self._jars.put(SavedCookie.from_browser(each) for each in cookies if each["name"] not in self._served)

    async def _answer(self, tab: Tab, route: Route) -> None:
        self._requests += 1
        self._waiting += 1
        try:
            with suppress(Error):  # the page has gone
                await self._send(tab, route)
        finally:
            self._waiting -= 1

    async def _send(self, tab: Tab, route: Route) -> None:
        request, client = route.request, self._client
        url, body, is_document = resolve(request.url), request.post_data_buffer or b"", request.is_navigation_request()
        is_leak = url and not client.trusts(url) and client.holds_a_field(" ".join([url, *request.headers.values()]))
        if url is None or is_leak or request.resource_type not in _NEEDED or self._requests > _MOST_REQUESTS:
            return await route.abort("aborted")
        if self._password and f"={self._password}&" in f"{unquote_plus(url)}&":
            self.error = SignInError("the page puts the password into a URL, which servers and proxies log")
            return await route.abort("aborted")
        self._keep_cookies(await tab.context.cookies())  # or a lapsed session in the jar would go in their place
        headers = {name: value for name, value in request.headers.items() if not name.startswith(_NOT_SENT)}
        try:
            response = self._arrived.pop(url, None) or await client.send(url, request.method, headers, body)
        except (IgnoreRequest, FetchError, SignInError) as error:
            is_vital = is_document or isinstance(error, Postponed) or (request.method != "GET" and client.trusts(url))
            self.error = self.error or (error if is_vital else None)
            return await route.abort("aborted")
        self._served.update(name_of(each.decode("latin-1")) for each in response.headers.getlist(b"Set-Cookie"))
        if is_document and (target := redirect_target(response)):
            if client.has_sent_form:
                self.landing = Landing(target, response.status, None)
            else:
                self.error = SignInError(
                    f'it redirects to {hostname_of(target)}. If the form is there, give that page as "url"'
                )
            return await route.abort("aborted")
        if is_document and response.url != url:  # the browser would follow a redirect past our routes
            self._arrived[response.url] = response
            onward = json.dumps(response.url).replace("<", "\\u003c")
            return await route.fulfill(content_type="text/html", body=f"<script>location.replace({onward})</script>")
        self._status = response.status if is_document else self._status
        return await fulfil(route, capture_for_browser(response))


def _selector(name: str) -> str:
    quoted = json.dumps(name, ensure_ascii=False)
    return f"css=:is(input, select, textarea):is([name={quoted}], [id={quoted}])"


async def _shown(candidates: Locator) -> Locator | None:
    first = candidates.filter(visible=True).first
    return first if await first.count() else None
