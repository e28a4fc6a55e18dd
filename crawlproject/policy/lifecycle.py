"""How a URL's row moves from one status to the next."""

from __future__ import annotations

from collections.abc import Sequence

from crawlproject.model import (
    SUCCESSFUL,
    Capture,
    Link,
    Outcome,
    Page,
    Rejection,
    Seed,
    SkipReason,
    Status,
    UrlRow,
    Versioning,
    Via,
)
from crawlproject.policy import schedule
from crawlproject.policy.addresses import is_private
from crawlproject.policy.changes import digest_of
from crawlproject.policy.duplicates import page_showing
from crawlproject.policy.schedule import Timing
from crawlproject.policy.suspects.symptoms import MISSING_STATUSES, SOFT_404
from crawlproject.policy.urls import hostname_of
from crawlproject.policy.validators import directives_of

HELD = "held"  # the reason of a row whose last answer is not believed, or not yet
_VALIDATOR_LENGTH = 500
_CLOCK_SLACK = 300.0

# A daily job never starts at quite the same time, and must not find that a day less a minute is too soon.
_SHARE_OF_INTERVAL = 0.95


def apply_verdict(row: UrlRow, rejection: Rejection | None) -> None:
    """Skip the row, or let it back in. It keeps what it had, so that wider rules restore it with no request."""
    if rejection is not None:
        if row.status is not Status.SKIPPED:
            row.held = _status_to_hold(row)
        row.status, row.reason, row.rule = Status.SKIPPED, rejection.reason.value, rejection.rule
        row.reserved = row.duplicate_of = None
    elif row.status is Status.SKIPPED:
        row.status = Status.FETCHED if row.held is Status.DUPLICATE else row.held or Status.UNFETCHED
        row.reason = row.rule = row.held = None
        if row.status is Status.UNFETCHED:
            row.due = 0.0


def _status_to_hold(row: UrlRow) -> Status | None:
    if row.status in (Status.RETRY, Status.FAILED):
        return Status.FETCHED if _stands(row) else None  # its document outlasts the outage, and its turn stays near
    return row.status if row.status in SUCCESSFUL or row.status in (Status.REDIRECTED, Status.GONE) else None


def apply_outcome(
    row: UrlRow,
    outcome: Outcome,
    timing: Timing,
    host_rates: Sequence[float] = (),
    versioning: Versioning | None = None,
) -> None:
    """Give the row its new status and its next turn. `versioning` is that of the outcome's response, once stored."""
    if outcome.requested:
        is_still_gone = outcome.status is Status.GONE and row.digest is None and row.log is not None
        row.strikes = row.strikes + 1 if outcome.is_strike or is_still_gone else 0
    row.reserved = None
    waited = max(outcome.at - (row.fetched_at or 0.0), 0.0) + ((row.interval or 0.0) if row.failures else 0.0)
    if outcome.requested:
        row.fetched_at, row.http_status, row.elapsed = outcome.at, outcome.http_status, outcome.elapsed
        if outcome.capture is not None:
            row.private = outcome.private and not is_private(hostname_of(row.url))
        if outcome.status in (Status.FETCHED, Status.SKIPPED) or row.digest is None:
            row.content_type = outcome.content_type
    if outcome.status is Status.SKIPPED:
        if row.status is not Status.SKIPPED:
            row.held = None if outcome.requested else _status_to_hold(row)
        row.duplicate_of = None
    row.status, row.reason, row.rule = outcome.status, outcome.reason, outcome.rule
    if outcome.requested or outcome.status is not Status.SKIPPED:
        row.redirect_to, row.sets_cookie = outcome.redirect_to, outcome.sets_cookie
    row.failures = row.failures + 1 if outcome.status in (Status.RETRY, Status.FAILED) else 0
    row.due = outcome.at + _settle(row, outcome, timing, waited, host_rates, versioning or Versioning())


def apply_hold(row: UrlRow, outcome: Outcome, detail: str, due: float) -> None:
    """Mark the row as waiting for a verdict on its response. Nothing that the later commit reads is touched."""
    if row.status is not Status.SKIPPED and row.fetched_at == outcome.row.fetched_at:
        row.status, row.reason, row.rule = Status.RETRY, HELD, f"it {detail[:300]}, which is not believed yet"
        row.http_status, row.due, row.reserved = outcome.http_status, due, None


def apply_retraction(row: UrlRow, now: float) -> None:
    """What was stored as the URL's first page has turned out to be a notice."""
    if row.status in SUCCESSFUL:
        _forget_content(row)
        row.status, row.reason, row.rule, row.due = Status.RETRY, HELD, "it gave a notice in place of the page", now


def apply_forgetting(row: UrlRow) -> None:
    """The log keeps only its times, by which followers learn that they must delete the document."""
    _forget_content(row)
    row.forgotten, row.held, row.redirect_to = True, None, None
    row.log = [revision._replace(digest=None, version=None) for revision in row.log or ()] or None
    row.status, row.reason, row.rule = Status.SKIPPED, SkipReason.FORGOTTEN.value, "`forget` has deleted it"


def apply_lastmod(row: UrlRow, lastmod: float, now: float) -> None:
    """Make the row due if a sitemap's date says that it has changed.

    A date with no time leaves open whether the page changed before our visit that day, or after it.
    """
    moments = [lastmod] if lastmod < now + _CLOCK_SLACK else []
    has_moved = False
    if lastmod % schedule.DAY == 0 and lastmod < now + schedule.DAY and row.status is not Status.SKIPPED:
        has_moved = row.lastmod is not None and lastmod > row.lastmod
        row.lastmod = max(lastmod, row.lastmod or 0.0)
        moments += [lastmod + schedule.DAY] if lastmod + schedule.DAY <= now else []
    if row.fetched_at and (has_moved or any(row.fetched_at < moment for moment in moments)):
        row.due = min(row.due, row.fetched_at)


def _settle(
    row: UrlRow, outcome: Outcome, timing: Timing, waited: float, host_rates: Sequence[float], versioning: Versioning
) -> float:
    """Do what the outcome's status calls for, and give the wait until the row is due again."""
    interval = row.interval or timing.interval
    match outcome.status:
        case Status.FETCHED | Status.NOTMODIFIED:
            first, row.site_usage = row.digest is None, outcome.site_usage
            changed = outcome.capture is not None and apply_content(row, outcome.capture, outcome.page, versioning)
            row.status = Status.FETCHED if changed else Status.NOTMODIFIED
            row.interval = interval if first else schedule.next_wait(row, waited, changed, timing, host_rates)
            row.hops, row.etag = 0, _validator(outcome.etag) or row.etag
            row.last_modified = _validator(outcome.last_modified) or row.last_modified
            row.response_hash = outcome.response_hash if outcome.capture else row.response_hash
            return row.interval
        case Status.REDIRECTED:
            _forget_content(row)
            is_fixed = timing.schedule == "fixed"
            row.interval = interval if is_fixed else schedule.next_interval(row.interval, timing.interval, False)
            return row.interval
        case Status.GONE:
            _forget_content(row)
            is_refusal = row.http_status not in (None, *MISSING_STATUSES) and row.reason != SOFT_404
            if is_refusal:
                return interval
            if row.log:  # it has had a document, and may be back soon
                return schedule.missing_wait(row.strikes, row.own_interval or timing.interval)
            return schedule.gone_wait(interval)
        case Status.BLOCKED:
            row.duplicate_of = None
            return min(schedule.ROBOTS_LIFETIME, interval)
        case Status.RETRY if row.failures < schedule.RUNS_BEFORE_FAILED:
            return schedule.retry_wait(row.failures, interval, timing.watching)
        case Status.RETRY | Status.FAILED:
            row.status = Status.FAILED
            if not outcome.requested and not timing.watching:
                return 0.0  # its host was out of reach; the next run, perhaps with `ca_file`, may do better
            return schedule.failed_wait(row.failures, interval)
    return max(row.due - outcome.at, 0.0)


def apply_content(row: UrlRow, capture: Capture, page: Page | None, versioning: Versioning) -> bool:
    """Describe the stored response on its row. True if its content has changed."""
    has_changed, latest = row.digest is None or row.edition != versioning.edition, digest_of(page, capture.body)
    if has_changed or not versioning.keeps_digest:
        row.digest = latest
    row.latest_digest = None if latest == row.digest else latest
    row.edition, row.page_version, row.response_hash = versioning.edition, versioning.version, None
    row.etag, row.last_modified = (_validator(capture.header(name)) for name in ("etag", "last-modified"))
    row.noindex = page is not None and page.readable and page.noindex
    row.own_usage = page.usage if page and page.usage else None
    row.readable = page is not None and page.readable and not row.noindex
    row.directives = directives_of(capture.headers) or None
    row.comparable = page is not None and row.readable and bool(page.content)
    row.rendered = page is not None and page.rendered and _owes_to_browser(page)
    row.rendering = (page.rendering or row.rendering) if page and page.rendered else None  # `reparse` has no new one
    row.canonical = page.canonical if page and row.comparable and page.canonical != row.url else None
    if page is not None:
        row.content_type = page.content_type or row.content_type
    if not row.comparable:
        row.duplicate_of = None
    elif row.canonical is None:
        row.canonical = page_showing(row)
    return has_changed


def _owes_to_browser(page: Page) -> bool:
    """A trial that added no word and showed no link must not cost the page its 304s."""
    return page.dom is not None or any(link.via is Via.DOM and link.anchor for link in page.links)


def _validator(value: str | None) -> str | None:
    return value if value and len(value) <= _VALIDATOR_LENGTH else None


def _forget_content(row: UrlRow) -> None:
    row.digest = row.latest_digest = row.response_hash = row.canonical = row.duplicate_of = None
    row.etag = row.last_modified = None
    row.readable = row.noindex = row.comparable = row.rendered = False
    row.directives = None  # its usage stays, since it holds for its earlier versions too
    row.rendering = None


def competes(row: UrlRow) -> bool:
    """May the row be an original or a copy?"""
    return row.comparable and not row.opted_out and _stands(row)


def _stands(row: UrlRow) -> bool:
    if row.view is not None:
        return False
    if row.status in (Status.RETRY, Status.FAILED):
        return row.document or row.duplicate_of is not None  # an outage changes nothing, either way
    return row.status in SUCCESSFUL


def apply_original(row: UrlRow, original: UrlRow) -> None:
    if original is not row:
        row.duplicate_of = original.url
        if row.status in SUCCESSFUL:
            row.status = Status.DUPLICATE
    elif row.duplicate_of is not None:
        row.duplicate_of, row.document = None, True
        if row.status is Status.DUPLICATE:
            row.status = Status.FETCHED


def has_document(row: UrlRow) -> bool:
    return row.readable and not row.opted_out and row.duplicate_of is None and _stands(row)


def ask_again(row: UrlRow, request: Link | Seed) -> None:
    """Give the row to a new pass of a user's spider. It keeps its document, and takes today's callback and values."""
    row.request, row.method, row.pass_number = request.request, request.method, request.pass_number
    row.score, row.due, row.hops, row.reserved = request.score or 0.0, 0.0, 0, None


def start_due(row: UrlRow | None, pass_number: int, interval: float) -> float:
    """When a start request calls for a new pass. That its own page never changes says nothing of those behind it."""
    if row is None or row.pass_number != pass_number:
        return 0.0
    return min(row.due, (row.fetched_at or row.due) + _SHARE_OF_INTERVAL * interval)
