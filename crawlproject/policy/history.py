"""The log of changes. Each row holds its own part, which is so written in one step with the row itself."""

from __future__ import annotations

from bisect import bisect_right

from crawlproject.model import Change, Revision, SkipReason, Status, UrlRow
from crawlproject.policy.usage import usage_of

MOST_REVISIONS = 5000  # of one URL, whose row must stay small


def state_at(row: UrlRow, moment: float) -> Revision | None:
    """The revision that gave the row the document that it had then, or None if it had none."""
    log = row.log or []
    place = bisect_right(log, moment, key=lambda revision: revision.at)
    return log[place - 1] if place and log[place - 1].change != Change.GONE else None


def change_since(row: UrlRow, moment: float) -> Change | None:
    """How its document differs from the one that it had then. A change that was taken back is none."""
    then = state_at(row, moment)
    if then is None:
        return Change.NEW if row.document else None
    if not row.document:
        return Change.GONE
    is_edited = any(revision.at > moment and revision.change for revision in row.log or ())
    return Change.CHANGED if is_edited and then.digest != row.digest else None


def record_revision(row: UrlRow, before: UrlRow | None, now: float, run_started: float, history: float) -> None:
    """Log what a commit has done to the row's document, and drop the entries that are older than `history`."""
    had = before is not None and before.document
    if not (had or row.document):
        return
    if before is None or not had:
        change = Change.NEW
    elif not row.document:
        change = Change.GONE
    elif before.edition != row.edition:
        change = Change.CHANGED
    elif (before.page_version, before.metadata, usage_of(before)) != (row.page_version, row.metadata, usage_of(row)):
        change = None
    else:
        return
    log = row.log or []
    now = max(now, log[-1].at + 1e-6) if log else now  # another machine's clock may be ahead
    if row.document:
        revision = Revision(now, change and change.value, row.digest, row.page_version)
    else:
        revision = Revision(now, Change.GONE.value, reason=why_withdrawn(row))
    horizon = min(now - history, run_started)
    row.log = [*log[max(bisect_right(log, horizon, key=lambda one: one.at) - 1, 0) :], revision][-MOST_REVISIONS:]
    note_touched(row, now, run_started)


def note_touched(row: UrlRow, now: float, run_started: float) -> None:
    """Have every follower look at the row again."""
    row.revised, row.change = now, change_since(row, run_started)


def why_withdrawn(row: UrlRow) -> str:
    match row.status:
        case Status.GONE:
            return row.reason or f"http_{row.http_status}"
        case Status.BLOCKED:
            return row.reason or "robots"
        case Status.SKIPPED | Status.RETRY | Status.FAILED:
            return row.reason or row.status.value
        case Status.REDIRECTED | Status.DUPLICATE:
            return row.status.value
    if row.view is not None:
        return SkipReason.VIEW.value
    return "usage" if row.opted_out else "noindex" if row.noindex else "not_a_page"


def is_kept_out(row: UrlRow) -> bool:
    """Does the site's owner, or the user, forbid showing any version of it?"""
    if row.noindex or row.opted_out:
        return True
    if row.status is Status.SKIPPED:
        return row.reason in (SkipReason.EXCLUDE, SkipReason.URLFILTER, SkipReason.FORGOTTEN)
    return row.status is Status.BLOCKED
