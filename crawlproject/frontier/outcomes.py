"""Turns what the downloader gave into what the crawl database is told."""

from __future__ import annotations

from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawlproject.extract.forwarding import forward_target
from crawlproject.fetch.context import RunContext
from crawlproject.fetch.errors import Blocked, FetchError, OriginDown, Refused, TransientError
from crawlproject.fetch.responses import REDIRECT_STATUSES, is_transient, location_of
from crawlproject.fetch.state import UNCHANGED, RequestState
from crawlproject.frontier.serialize import redirected
from crawlproject.model import Capture, Failure, Link, Outcome, Page, Role, SkipReason, Status, UrlRow, Via
from crawlproject.policy.media import media_type
from crawlproject.policy.payment import PAYMENT, price_of
from crawlproject.policy.session_ids import without_session_ids
from crawlproject.policy.suspects.notices import declares_challenge, is_soft_404
from crawlproject.policy.suspects.symptoms import SOFT_404
from crawlproject.policy.urls import normalize


def outcome_of(context: RunContext, state: RequestState, result: Response | BaseException) -> Outcome:
    assert state.row is not None
    page, links = state.scraped.page, state.scraped.links
    outcome = Outcome(
        state.row, context.now(), Status.RETRY, elapsed=state.elapsed, links=links, private=state.is_private
    )
    if not isinstance(result, Response):
        outcome.requested = state.tries > 0
        _describe_error(outcome, result)
        return outcome
    status = outcome.http_status = result.status
    capture = state.capture(result)
    outcome.content_type = media_type(capture.header("content-type")) or None
    if declares_challenge(capture) and not (page and page.rendered):
        outcome.reason, outcome.rule, outcome.links = Failure.CHALLENGE.value, "it got a bot check", []
    elif state.error is not None:
        _describe_error(outcome, state.error)
    elif 200 <= status < 300:
        outcome.status, outcome.capture, outcome.page = Status.FETCHED, capture, page
        outcome.response_hash = state.response_hash
        outcome.links = [*links, *page.links] if page else links
        if page is not None and page.readable and state.row.request is None:
            cookies = [value.decode("latin-1") for value in result.headers.getlist(b"Set-Cookie")]
            page.links = without_session_ids(state.row.url, page.links, cookies)
            outcome.links = [*links, *page.links]
            _read_as_other_status(context, outcome, capture, page)
        outcome.links_ahead = 0 if links else state.scraped.links_ahead
    elif status == 304 and state.row.digest is not None:
        outcome.status, outcome.etag = Status.NOTMODIFIED, capture.header("etag")
        if UNCHANGED in result.flags:
            outcome.http_status, outcome.last_modified = 200, capture.header("last-modified")
    elif is_transient(result) or status == 407:
        outcome.reason, outcome.rule = "http", f"HTTP {status}"
    elif status == 402:
        outcome.status, outcome.reason, outcome.rule = Status.BLOCKED, PAYMENT, price_of(capture)
    elif 400 <= status < 500:
        outcome.status = Status.GONE
    elif (location := location_of(result)) and (target := normalize(location, result.url)):
        outcome.status, outcome.capture = Status.REDIRECTED, capture
        outcome.redirect_to = context.config.final_form(target)
        # A loop that sets a cookie is gone round again, unless the middleware has done that already.
        outcome.sets_cookie = b"Set-Cookie" in result.headers and outcome.redirect_to != state.row.url
        if not context.config.plugins.in_passes:  # or else Scrapy's middleware has made the request, if one is wanted
            outcome.links = [*links, _redirect_link(state.row, outcome.redirect_to, status)]
    else:
        outcome.status, outcome.reason = Status.FAILED, "redirects" if status in REDIRECT_STATUSES else "http"
        outcome.rule = f"HTTP {status}" + (" with no usable Location" if status in REDIRECT_STATUSES else "")
    return outcome


def _read_as_other_status(context: RunContext, outcome: Outcome, capture: Capture, page: Page) -> None:
    """A 200 may be a redirect or a 404 in all but name."""
    row = outcome.row
    target = forward_target(row.url, capture, page)
    if target and (target := context.config.final_form(target)) != row.url:
        outcome.status, outcome.page, outcome.redirect_to = Status.REDIRECTED, None, target
        outcome.links = [_redirect_link(row, target, 302), *(link for link in outcome.links if link.url != target)]
        outcome.links_ahead = 0
    elif is_soft_404(page, is_redirect_target=row.via is Via.REDIRECT):
        outcome.status, outcome.reason, outcome.rule = Status.GONE, SOFT_404, 'it answers 200, but says "not found"'
        outcome.capture, outcome.page, outcome.links = None, None, []


def _redirect_link(row: UrlRow, target: str, status: int) -> Link:
    if row.request is not None:
        return redirected(row, target, status)
    return Link(target, via=Via.REDIRECT, role=Role.PAGE if row.role is Role.GUESS else row.role, base=row.base)


def _describe_error(outcome: Outcome, error: BaseException) -> None:
    outcome.rule = str(error)[:500]
    if isinstance(error, Refused):
        outcome.status, outcome.reason = Status.SKIPPED, error.rejection.reason.value
        outcome.http_status, outcome.content_type = error.http_status, error.content_type
        outcome.requested = error.http_status is not None
    elif isinstance(error, Blocked):
        outcome.status = Status.BLOCKED
    elif isinstance(error, FetchError):
        transient = error.is_transient if isinstance(error, OriginDown) else isinstance(error, TransientError)
        outcome.status, outcome.reason = Status.RETRY if transient else Status.FAILED, error.reason
        outcome.http_status = error.http_status or outcome.http_status
    elif isinstance(error, IgnoreRequest):
        outcome.status, outcome.reason = Status.SKIPPED, SkipReason.EXCLUDE.value
        outcome.rule = f"a downloader middleware ignored it: {outcome.rule}".removesuffix(": ")
    else:
        outcome.reason, outcome.rule = "error", repr(error)[:500]
