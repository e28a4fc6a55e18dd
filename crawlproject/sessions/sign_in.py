"""Fills in a site's sign-in form and sends it. These requests have no row, so nothing of them is stored."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, quote_plus

from scrapy import Request
from scrapy.http import Response

from crawlproject import limits
from crawlproject.config.table import Login
from crawlproject.extract.decode import decode
from crawlproject.fetch.errors import Blocked, Refused, TransientError
from crawlproject.fetch.responses import Hop, after_redirect, is_transient, redirect_target
from crawlproject.fetch.state import Purpose, RequestState
from crawlproject.policy.accounts import password_fields
from crawlproject.policy.credentials import credential_sites, is_among
from crawlproject.policy.urls import host_of, origin_of, resolve

if TYPE_CHECKING:
    from lxml.html import FormElement

#: In `meta`: the hosts that a sign-in's request may go to, whatever the scope.
SIGN_IN_HOSTS = "crawlproject_sign_in"
FORM_STEPS = 3  # some sites ask for the name and the password on separate pages
_SECRET_LENGTH = 6  # a shorter value could be in any URL by chance


class SignInError(Exception):
    """Another try would do no better. The message never holds a field's value."""


class Landing(NamedTuple):
    """Where a sign-in ended. `markup` is None if the crawl's rules keep us from that page."""

    url: str
    status: int
    markup: str | None


class SignInClient:
    """What is typed goes only to the `sites` of the host and to that of `login.url`, and never from HTTPS to HTTP."""

    def __init__(
        self, fetch: Callable[[Request], Awaitable[Response]], host: str, login: Login, sites: frozenset[str]
    ) -> None:
        self._sites = sites | credential_sites(host_of(login.url), [login.url])
        self.login = login
        self.has_sent_form = False
        self._fetch = fetch
        self._hosts = frozenset({host, host_of(login.url)})
        secrets = [value for value in login.fields.values() if len(value) >= _SECRET_LENGTH]
        self._spellings = {spell(value) for value in secrets for spell in (str, quote, quote_plus)}

    def trusts(self, url: str) -> bool:
        return is_among(url, self._sites) and (url.startswith("https:") or self.login.url.startswith("http:"))

    def holds_a_field(self, text: str) -> bool:
        return any(spelling in text for spelling in self._spellings)

    async def send(
        self, url: str, method: str = "GET", headers: Mapping[str, str] | None = None, body: bytes = b""
    ) -> Response:
        """The last response. It is a redirect if the crawl's rules keep us from where that leads."""
        headers, last = dict(headers or {}), None
        for _ in range(limits.REDIRECT_HOPS):
            if method != "GET" and not self.trusts(url):
                raise SignInError(
                    f'the form would be sent to {origin_of(url)}. If that is right, give a page there as "url"'
                )
            request = RequestState(Purpose.LOAD, from_private=host_of(url) in self._hosts).request(
                url, method=method, headers=headers, body=body
            )
            request.meta.update({SIGN_IN_HOSTS: self._hosts, "dont_retry": method != "GET"})
            try:
                response = await self._fetch(request)
            except (Blocked, Refused):
                if last is None or method != "GET":
                    raise
                return last
            if is_transient(response):
                raise TransientError("http", f"{url.partition('?')[0]} answered HTTP {response.status}")
            if (target := redirect_target(response)) is None:
                return response
            method, headers, body = after_redirect(Hop(url, target, response.status), method, headers, body)
            url, last = target, response
        raise SignInError(f"it redirects more than {limits.REDIRECT_HOPS} times")


def markup_of(response: Response) -> str:
    content_type = (response.headers.get(b"Content-Type") or b"").decode("latin-1")
    return decode(response.body, content_type, markup=True, url=response.url)


async def send_form(client: SignInClient, has_session: bool) -> Landing:
    """With `has_session`, a page without the form means that the session still holds."""
    from form2request import form2request

    response, unsent = await client.send(client.login.url), dict(client.login.fields)
    for _ in range(FORM_STEPS):
        forms = _forms(response)
        form = max(forms, key=lambda form: (len(_names(form) & unsent.keys()), _asks_password(form)), default=None)
        if form is None or _names(form).isdisjoint(unsent):
            if client.has_sent_form or (has_session and response.status < 400):
                break
            raise SignInError(_why_no_form(response, forms, client.login))
        # Fields that the form lacks may be ones that its scripts would add, unless a password is yet to be asked for.
        fields = {name: value for name, value in unsent.items() if _asks_password(form) or name in _names(form)}
        try:
            filled = form2request(form, fields, enctype="application/x-www-form-urlencoded")
        except NotImplementedError:  # a dialog's form, which goes nowhere by itself
            filled = None
        if filled is None or filled.method != "POST" or (action := resolve(filled.url)) is None:
            raise SignInError("its form is not sent by POST. If a script sends it, set browser = true")
        headers = {**dict(filled.headers), "Origin": origin_of(response.url), "Referer": response.url}
        client.has_sent_form = True
        response = await client.send(action, "POST", headers, filled.body)
        if not (unsent := {name: value for name, value in unsent.items() if name not in fields}):
            break
    return Landing(response.url, response.status, None if redirect_target(response) else markup_of(response))


def _forms(response: Response) -> list[FormElement]:
    from parsel import Selector

    page = Selector(markup_of(response), type="html")
    page.root.getroottree().docinfo.URL = resolve(page.css("base::attr(href)").get(""), response.url) or response.url
    return [form.root for form in page.css("form")]


def _names(form: FormElement) -> set[str]:
    return {field.name for field in form.inputs if field.name}


def _asks_password(form: FormElement) -> bool:
    from lxml.html import tostring

    return bool(password_fields(tostring(form)))


def _why_no_form(response: Response, forms: list[FormElement], login: Login) -> str:
    if target := redirect_target(response):
        cure = 'If the form is there, give that page as "url"'
        return f"it redirects to {target.partition('?')[0][:200]}, which the crawl may not request. {cure}"
    if response.status >= 400:
        return f"it answered HTTP {response.status}"
    lacking = f"it has no form with the fields {', '.join(login.fields)}"
    for form in filter(_asks_password, forms):
        shown = [field.name for field in form.inputs if field.name and field.get("type", "").lower() != "hidden"]
        if shown:
            return f"{lacking}. Its sign-in form has {', '.join(shown)[:200]}"
    return f"{lacking}. If a script makes the form, set browser = true"
