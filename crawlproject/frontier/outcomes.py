"""Turns what the downloader gave into what the crawl database is told."""

from __future__ import annotations

from urllib.parse import quote_from_bytes

from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawlproject.frontier.faults import Blocked, FetchError, OriginDown, PassingError, Refused
from crawlproject.frontier.job import Job
from crawlproject.frontier.requests import redirected
from crawlproject.frontier.ticket import Ticket
from crawlproject.model import Link, Outcome, Role, SkipReason, Status, UrlRow, Via
from crawlproject.policy.media import media_type
from crawlproject.policy.politeness import PASSING_STATUSES
from crawlproject.policy.urls import normalize, resolve

REDIRECT_STATUSES = frozenset({300, 301, 302, 303, 307, 308})
_ASCII = bytes(range(0x21, 0x7F))


def location_of(response: Response) -> str | None:
    locations = response.headers.getlist("Location") if response.status in REDIRECT_STATUSES else None
    if not locations or not locations[0].strip():
        return None
    try:
        return locations[0].decode()
    except UnicodeDecodeError:  # browsers send such bytes back as they came
        return quote_from_bytes(locations[0], _ASCII)


def redirect_target(response: Response) -> str | None:
    """The URL that a browser would go on to."""
    location = location_of(response)
    return resolve(location, response.url) if location else None


def is_passing(response: Response) -> bool:
    """Might the same request do better later? Some sites throttle with a 403 and Retry-After."""
    return response.status in PASSING_STATUSES or (response.status == 403 and b"Retry-After" in response.headers)


def outcome_of(job: Job, ticket: Ticket, answer: Response | BaseException) -> Outcome:
    assert ticket.row is not None
    outcome = Outcome(ticket.row, job.now(), Status.RETRY, elapsed=ticket.elapsed, links=ticket.links)
    if not isinstance(answer, Response):
        outcome.requested = ticket.tries > 0
        _describe_fault(outcome, answer)
        return outcome
    status = outcome.http_status = answer.status
    capture = ticket.capture(answer)
    outcome.content_type = media_type(capture.header("content-type")) or None
    if ticket.fault is not None:
        _describe_fault(outcome, ticket.fault)
    elif 200 <= status < 300:
        outcome.status, outcome.capture, outcome.page = Status.FETCHED, capture, ticket.page
        outcome.links = [*ticket.links, *ticket.page.links] if ticket.page else ticket.links
    elif status == 304 and ticket.row.digest is not None:
        outcome.status = Status.NOTMODIFIED
    elif is_passing(answer) or status == 407:
        outcome.reason, outcome.rule = "http", f"HTTP {status}"
    elif 400 <= status < 500:
        outcome.status = Status.GONE
    elif (location := location_of(answer)) and (target := normalize(location, answer.url)):
        outcome.status, outcome.capture = Status.REDIRECTED, capture
        outcome.redirect_to = job.policies.final_form(target)
        # A loop that sets a cookie is gone round again, unless the middleware has done that already.
        outcome.sets_cookie = b"Set-Cookie" in answer.headers and outcome.redirect_to != ticket.row.url
        outcome.links = [*ticket.links, _redirect_link(ticket.row, outcome.redirect_to, status)]
    else:
        outcome.status, outcome.reason = Status.FAILED, "redirects" if status in REDIRECT_STATUSES else "http"
        outcome.rule = f"HTTP {status}" + (" with no usable Location" if status in REDIRECT_STATUSES else "")
    return outcome


def _redirect_link(row: UrlRow, target: str, status: int) -> Link:
    if row.request is not None:
        return redirected(row, target, status)
    return Link(target, via=Via.REDIRECT, role=Role.PAGE if row.role is Role.GUESS else row.role, base=row.base)


def _describe_fault(outcome: Outcome, fault: BaseException) -> None:
    outcome.rule = str(fault)[:500]
    if isinstance(fault, Refused):
        outcome.status, outcome.reason = Status.SKIPPED, fault.rejection.reason.value
        outcome.http_status, outcome.content_type = fault.http_status, fault.content_type
        outcome.requested = fault.http_status is not None
    elif isinstance(fault, Blocked):
        outcome.status = Status.BLOCKED
    elif isinstance(fault, FetchError):
        passing = fault.passing if isinstance(fault, OriginDown) else isinstance(fault, PassingError)
        outcome.status, outcome.reason = Status.RETRY if passing else Status.FAILED, fault.reason
        outcome.http_status = fault.http_status or outcome.http_status
    elif isinstance(fault, IgnoreRequest):
        outcome.status, outcome.reason = Status.SKIPPED, SkipReason.EXCLUDE.value
        outcome.rule = f"a downloader middleware ignored it: {outcome.rule}".removesuffix(": ")
    else:
        outcome.reason, outcome.rule = "error", repr(fault)[:500]
