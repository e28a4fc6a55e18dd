"""One host's session: how a sign-in went, and the signs that it has ended."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from scrapy.http import Response
from selectolax.lexbor import LexborHTMLParser

from crawlproject.config.table import Login
from crawlproject.extract.html.nesting import flatten
from crawlproject.fetch.responses import redirect_target
from crawlproject.model import UrlRow
from crawlproject.policy.accounts import is_sign_in_url, is_sign_out_url, password_fields, redirects_to_sign_in
from crawlproject.policy.link_words import parts_of
from crawlproject.policy.urls import host_of, path_of, resolve
from crawlproject.sessions.sign_in import Landing, SignInClient, SignInError, markup_of

_TEMPORARY = (302, 303, 307)
_FALSE_ALARMS = 3

_LARGEST = 1_000_000  # characters; a sign-in page is small, and a large page has its menu near the start
_ACCOUNT_WORD = re.compile(r"(?:log|sign)[-_]?(?:in|on|out|off)", re.I).search
_ERROR_NOTE = '[role="alert"], [class*="error" i], [id*="error" i]'


class ExpirySign(Enum):
    """A sign that the session has ended. Any of them may only mean that this user may not see this page."""

    ASKS_TO_SIGN_IN = auto()  # by a 401, a redirect or the form
    FORBIDDEN = auto()
    MISSING = auto()  # a known page is gone or has moved, which is how some sites hide pages from strangers
    ANONYMOUS = auto()  # it offers to sign in, or lacks the `success` element


class SessionSigns:
    def __init__(self, login: Login) -> None:
        self._login = login
        self._false_alarms: Counter[ExpirySign] = Counter()
        self._proven = {ExpirySign.ASKS_TO_SIGN_IN, ExpirySign.FORBIDDEN}  # these are always looked into

    def check_landing(self, landing: Landing, client: SignInClient) -> bool:
        """Raises SignInError if the sign-in was refused. True if the page shows that it worked."""
        if landing.markup is None:
            return False
        clues = self._clues(landing.markup, landing.url)
        if clues.has_success:
            return True
        if clues.has_form and not clues.links_out:
            is_quotable = clues.complaint and not client.holds_a_field(clues.complaint)
            said = f' The site says: "{clues.complaint}"' if is_quotable else ""
            raise SignInError(f"the form came back, so check its fields and the password.{said}")
        if landing.status in (400, 401, 403, 405, 419, 422):
            raise SignInError(f"the site answered HTTP {landing.status}, so check the form's fields and the password")
        if self._login.success:
            raise SignInError(f'nothing on {landing.url.partition("?")[0][:200]} matches "success"')
        if clues.links_in and not clues.links_out:  # its menu offers that to everyone
            self._false_alarms[ExpirySign.ANONYMOUS] = _FALSE_ALARMS
        return clues.links_out

    def expiry_sign_in(self, response: Response, row: UrlRow | None = None, is_page: bool = True) -> ExpirySign | None:
        sign = self._expiry_sign_in(response, row, is_page)
        return sign if sign and (sign in self._proven or self._false_alarms[sign] < _FALSE_ALARMS) else None

    def note(self, sign: ExpirySign, was_true: bool) -> None:
        if was_true:
            self._proven.add(sign)
        else:
            self._false_alarms[sign] += 1

    def _expiry_sign_in(self, response: Response, row: UrlRow | None, is_page: bool) -> ExpirySign | None:
        status, target = response.status, redirect_target(response)
        if status == 401 or (
            target and (self.is_sign_in_page(target) or redirects_to_sign_in(response.url, target, status))
        ):
            return ExpirySign.ASKS_TO_SIGN_IN
        if is_page and not target and b"html" in (response.headers.get(b"Content-Type") or b"html").lower():
            clues = self._clues(markup_of(response), response.url)
            if clues.has_success or (clues.links_out and not self._login.success):
                return None
            if clues.has_form and not clues.links_out:
                return ExpirySign.ASKS_TO_SIGN_IN
            if status != 403 and (clues.links_in or (self._login.success and status == 200)):
                return ExpirySign.ANONYMOUS
        if status == 403:
            return ExpirySign.FORBIDDEN
        return ExpirySign.MISSING if row and row.digest and status in (404, *_TEMPORARY) else None

    def is_sign_in_page(self, url: str) -> bool:
        own = self._login.url
        is_own = (host_of(url), path_of(url)) == (host_of(own), path_of(own)) and len(path_of(own)) > 1
        return (is_own and set(parts_of(own).pairs) <= set(parts_of(url).pairs)) or is_sign_in_url(url)

    def _clues(self, markup: str, url: str) -> SessionClues:
        return read_clues(markup, url, self._login.fields, self._login.success)


class SessionClues(NamedTuple):
    has_form: bool  # a password input with one of the sign-in's names, or alone without any name
    links_in: bool
    links_out: bool
    has_success: bool
    complaint: str  # what it says in the way of an error


def read_clues(markup: str, url: str, names: Collection[str], success: str | None) -> SessionClues:
    """`names` are those of the sign-in's fields, and `success` is its selector."""
    start = markup[:_LARGEST].encode(errors="replace")
    tree, passwords = LexborHTMLParser(flatten(start)), password_fields(start)
    references = (node.attributes.get("href") or node.attributes.get("action") or "" for node in tree.css("a, form"))
    urls = [found for each in references if _ACCOUNT_WORD(each) and (found := resolve(each, url))]
    urls = [each for each in urls if host_of(each) == host_of(url)]
    has_form = len(passwords) == 1 and (passwords[0] is None or passwords[0] in names)
    notes = (" ".join(node.text().split()) for node in (tree.css(_ERROR_NOTE) if has_form else ()))
    return SessionClues(
        has_form,
        any(map(is_sign_in_url, urls)),
        any(map(is_sign_out_url, urls)),
        bool(success and tree.css_first(success)),
        next((note for note in notes if 0 < len(note) <= 200), ""),
    )
