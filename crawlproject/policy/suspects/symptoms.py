"""How one answer departs from what was known of its URL, in a form in which a host's answers can be compared."""

from __future__ import annotations

import heapq
import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlencode
from zlib import crc32

from crawlproject.limits import MIB
from crawlproject.model import Failure, Outcome, Page, Status
from crawlproject.policy.accounts import is_sign_in_url, redirects_to_sign_in
from crawlproject.policy.changes import digest_of
from crawlproject.policy.payment import PAYMENT
from crawlproject.policy.suspects import notices
from crawlproject.policy.text import words_of
from crawlproject.policy.url_patterns import is_about_referrer
from crawlproject.policy.urls import target_of, without_fragment

MISSING_STATUSES = (404, 410)
SOFT_404 = "soft_404"

_LARGEST_NOTICE = 2 * MIB
_TEXT_LENGTH = 50_000
_SAMPLE_WORDS = 256
_STRAY_WORDS = 8  # by which two copies of a notice may differ: a date, a request's id, the name of the page
_STRAY_SHARE = 0.35
_PER_REQUEST = re.compile(r"return|redir|next|back|continue|from|dest|ref|state|nonce|token|session|^ts?$", re.I).search

Words = frozenset[int]


@dataclass(frozen=True, slots=True)
class Symptom:
    failure: Failure
    detail: str  # for the user, as in "5 documents {detail}"
    words: Words | None = None  # of the text that was sent, if answers are compared by that
    stored_words: Words = frozenset()
    is_drastic: bool = True  # it withdraws the document, or leaves less than half as much text

    def matches(self, other: Symptom) -> bool:
        if self.failure is not other.failure:
            return False
        if self.words is None or other.words is None:
            return self.detail == other.detail
        return are_alike(self.words, other.words)


def are_alike(one: Words, other: Words) -> bool:
    """Are two samples of words one text? The bound is absolute, so two short articles in one template differ."""
    apart = len(one ^ other)
    return apart <= _STRAY_WORDS and apart <= _STRAY_SHARE * len(one | other)


def has_other_content(outcome: Outcome) -> bool:
    """Would a small page replace the stored response? `symptom_of` then needs the stored text."""
    row, page, capture = outcome.row, outcome.page, outcome.capture
    if outcome.status is not Status.FETCHED or row.digest is None or page is None or capture is None:
        return False
    is_small = len(capture.body) + len(page.dom or "") <= _LARGEST_NOTICE
    return (
        is_small
        and (page.readable or row.readable)
        and digest_of(page, capture.body) not in (row.digest, row.latest_digest)
    )


def symptom_of(outcome: Outcome, stored_text: str | None, had_password_field: bool = False) -> Symptom | None:
    """How the outcome may be a sign of trouble, or None if it cannot be."""
    status, code = outcome.status, outcome.http_status
    if outcome.reason == Failure.CHALLENGE:
        return Symptom(Failure.CHALLENGE, "got a bot check")
    if status is Status.GONE and outcome.reason == SOFT_404:
        return Symptom(Failure.MISSING, 'said "not found"')
    if status is Status.GONE or (outcome.reason == PAYMENT and outcome.row.document):
        return Symptom(Failure.MISSING if code in MISSING_STATUSES else Failure.REFUSED, f"answered HTTP {code}")
    if status in (Status.RETRY, Status.FAILED) and (code is None or code >= 400):
        return Symptom(Failure.ERROR, f"answered HTTP {code}" if code else "got no answer")
    if status is Status.REDIRECTED and outcome.redirect_to:
        symptom = _of_redirect(outcome.row.url, outcome.redirect_to, code)
        # A page's own "Watch" or "Reply" link asks for a sign-in on a healthy host. The learner must hear of it.
        is_action = symptom.failure is Failure.SIGN_IN and outcome.row.digest is None and is_about_referrer(outcome.row)
        return None if is_action else symptom
    if status is Status.FETCHED and outcome.page and outcome.capture:
        if outcome.row.digest is None:
            return _of_notice(outcome.page, _markup(outcome), may_be_sign_in=True)
        if stored_text is not None:
            return _of_new_text(outcome.page, _markup(outcome), stored_text, had_password_field)
    return None


def text_symptom(page: Page) -> Symptom:
    words = _sample(_words(page.content or page.text, page.url))
    return Symptom(Failure.TEXT, f"gave the same text, {_quoted(page)}" if words else "gave no text", words)


def _of_redirect(source: str, target: str, status: int | None) -> Symptom:
    place, _, query = without_fragment(target).partition("?")
    if redirects_to_sign_in(source, target, status):
        return Symptom(Failure.SIGN_IN, f"redirected to the sign-in page {place[:200]}")
    # What names the page to come back to differs from one request to the next. What names a page to show is kept.
    kept = [pair for pair in parse_qsl(query) if not (_PER_REQUEST(pair[0]) or pair[1].startswith(("/", "http")))]
    return Symptom(Failure.REDIRECT, f"redirected to {place}{'?' * bool(kept)}{urlencode(kept)}")


def _of_notice(page: Page, markup: bytes, may_be_sign_in: bool) -> Symptom | None:
    if notices.is_challenge(page, markup):
        return Symptom(Failure.CHALLENGE, "got a bot check")
    if may_be_sign_in and notices.is_sign_in_page(page, markup) and not is_sign_in_url(page.url):
        return Symptom(Failure.SIGN_IN, "showed a sign-in page")
    if notices.is_outage_notice(page):
        return Symptom(Failure.NOTICE, f"gave the notice {_quoted(page)}", _sample(_words(page.content, page.url)))
    return None


def _of_new_text(page: Page, markup: bytes, stored_text: str, had_password_field: bool) -> Symptom | None:
    before = _words(stored_text, page.url)
    lost = len(before - _words(page.text, page.url))
    if lost <= _STRAY_WORDS and lost <= _STRAY_SHARE * len(before):
        return None  # an edit: it still has its own text
    # On a site with a password field in its margin, only the headline tells.
    notice = _of_notice(page, markup, may_be_sign_in=not had_password_field or notices.is_sign_in_page(page, b""))
    if notice is not None:
        return notice
    text, has_shrunk = text_symptom(page), 2 * len(page.text) < len(stored_text)
    return Symptom(text.failure, text.detail, text.words, _sample(before), is_drastic=has_shrunk)


def _markup(outcome: Outcome) -> bytes:
    dom = outcome.page.dom if outcome.page else None
    return dom.encode(errors="replace") if dom else outcome.capture.body if outcome.capture else b""


def _words(text: str, url: str) -> set[str]:
    """Without figures, tokens and the words of its own URL, in which the copies of a notice differ."""
    return set(filter(str.isalpha, set(words_of(text[:_TEXT_LENGTH])))).difference(words_of(unquote(target_of(url))))


def _sample(words: set[str]) -> Words:
    """The lowest hashes, so that like texts give like samples in any process."""
    return frozenset(heapq.nsmallest(_SAMPLE_WORDS, [crc32(word.encode(errors="replace")) for word in words]))


def _quoted(page: Page) -> str:
    text = " ".join(page.content[:200].split()) or page.title
    return f'"{text[:60]}{"…" * (len(text) > 60)}"'
