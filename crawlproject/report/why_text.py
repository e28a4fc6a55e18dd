"""The account of one URL, as sentences and as a record."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from crawlproject.model import SUCCESSFUL, Role, SkipReason, Status, UrlRow, Via
from crawlproject.outputs.listings.records import URL_COLUMNS, url_record
from crawlproject.policy.lifecycle import HELD
from crawlproject.policy.payment import PAYMENT
from crawlproject.policy.urls import origin_of
from crawlproject.report.hints import hint_for
from crawlproject.report.render_text import rendering_facts
from crawlproject.report.why import Account
from crawlproject.terminal import counted
from crawlproject.times import duration, iso

WHY_COLUMNS = (*URL_COLUMNS, "asked", "known", "would_be", "cure", "path", "robots", "rendering")
_ENDS_SHOWN = 8  # of a long path
_SKIPPED_AS: dict[str | None, str] = {
    SkipReason.SCOPE: "it is out of scope",
    SkipReason.DEPTH: "it is too many links from a seed",
    SkipReason.EXCLUDE: "it is excluded",
    SkipReason.URLFILTER: "a URL filter rejects it",
    SkipReason.ASSET: "it is a file that a page loads, or an archive, and no page",
    SkipReason.PRIVATE: "it is on a private address",
    SkipReason.METHOD: "a request might change something on the site",
    SkipReason.TEMPLATE: "it has holes",
    SkipReason.ACTION: "it does something, such as edit or sign in, and is no page",
    SkipReason.VIEW: "it gives a known page again, in another form",
    SkipReason.GUESS: "a script only seems to name it",
    SkipReason.TRAP: "it is in a trap",
    SkipReason.BUDGET: "its host's budget is spent",
    SkipReason.TOO_LONG: "it is too long",
}


def as_record(account: Account) -> dict[str, Any]:
    row = account.row
    unknown = {**dict.fromkeys(URL_COLUMNS), "url": row.url, "reason": row.reason, "rule": row.rule}
    return {
        **(url_record(row) if account.known else unknown),
        "asked": account.asked,
        "known": account.known,
        "would_be": None if account.known else "fetched" if row.status is Status.UNFETCHED else row.status.value,
        "cure": _cure(account),
        "path": [{"url": url, "via": via} for via, url in _steps(account)],
        "robots": account.robots_rule or ("allowed" if account.robots_read else None),
        "rendering": row.rendering,
    }


def as_text(account: Account) -> Iterator[str]:
    row = account.row
    if account.asked != row.url:
        yield f"The crawl has no row for {account.asked} but it has one for:"
    yield row.url
    yield from (f"  {label + ':':<10}{text}" for label, text in facts_of(account))
    if steps := [f"  {via or '…':<10}{url}" for via, url in _steps(account)]:
        yield f"\nHow it was found (depth {row.depth}):"
        if (hidden := len(steps) - 2 * _ENDS_SHOWN) > 1:
            steps[_ENDS_SHOWN:-_ENDS_SHOWN] = [f"  {'…':<10}{hidden} more"]
        yield from steps
    if others := dict.fromkeys(source for source, _ in row.inlinks or () if source != row.referrer):
        yield "\nAlso linked from:"
        yield from (f"  {source}" for source in others)


def facts_of(account: Account) -> Iterator[tuple[str, str]]:
    facts = _known_facts(account) if account.known else _unknown_facts(account)
    return ((label, text) for label, text in (*facts, ("Cure", _cure(account))) if text)


def _steps(account: Account) -> list[tuple[str | None, str]]:
    """Each URL, with how the one before it leads to it. A sitemap has no row, and a very long path no start."""
    steps: list[tuple[str | None, str]] = [(row.via.value, row.url) for row in account.path]
    if account.path and (first := account.path[0]).referrer:
        steps.insert(0, ("sitemap" if first.via is Via.SITEMAP else None, first.referrer))
    return steps


def _cure(account: Account) -> str | None:
    row = account.target or account.row
    if account.errand:
        return None
    if not account.known and row.status is Status.UNFETCHED:
        return "Give it as a seed, to `inject` or `run`."
    return hint_for(row, account.options, account.host)


def _known_facts(account: Account) -> Iterator[tuple[str, str | None]]:
    row, host = account.row, account.host
    yield "Status", _fate(row, account)
    yield "Rule" if row.status in (Status.SKIPPED, Status.BLOCKED) else "Cause", row.rule
    if target := account.target:
        yield "Ends at", target.url
        yield "There", _fate(target, account)
        yield "Rule", target.rule
    if row.reason == HELD:  # `fetched_at` is still that of the last answer that was believed
        when = iso(host.suspect.at) if host.suspect else "lately"
        yield "Request", f"{when} (HTTP {row.http_status})" if row.http_status else when
        yield "Believed", iso(row.fetched_at)
    elif row.fetched_at is not None:
        silence = "no answer" if row.segment else "by Nutch"
        answer = [f"HTTP {row.http_status}" if row.http_status else silence, row.content_type]
        answer.append(duration(row.elapsed) if row.elapsed else None)
        yield "Request", f"{iso(row.fetched_at)} ({', '.join(filter(None, answer))})"
    yield from rendering_facts(row.rendering)
    yield "Next", url_record(row)["next_fetch"]
    if row.status is Status.UNFETCHED and host.paused:
        yield "Host", f"paused until {iso(host.ready)}: {host.paused}"
    if row.status in (Status.UNFETCHED, Status.SKIPPED) and account.robots_rule:
        yield "Robots", f"robots.txt forbids it too: {account.robots_rule}"


def _unknown_facts(account: Account) -> Iterator[tuple[str, str | None]]:
    row = account.row
    if account.errand:
        yield "Status", "unknown: robots.txt and sitemaps have no row, even when they are read"
        return
    if not account.is_searched:
        yield "Status", "unknown: it has no row, and the crawl has too many stored links to search them all"
    else:
        yield "Status", "unknown: no link, script or sitemap that the crawl has followed names it"
    yield "If found", "the rules would let it in" if row.status is Status.UNFETCHED else _fate(row, account)
    yield "Rule", row.rule
    if row.status is Status.UNFETCHED and account.options.depth is not None:
        yield "Limit", f"depth = {account.options.depth}, so the page that links to it may lie too deep"
    if row.status is Status.UNFETCHED and (waiting := account.entry.counts.get(Status.UNFETCHED)):
        yield "Waiting", f"{counted(waiting, 'URL')} not yet fetched may still lead to it"
    if row.status is not Status.BLOCKED:
        verdict = f"forbids it: {account.robots_rule}" if account.robots_rule else "allows it"
        yield "Robots", f"{origin_of(row.url)}/robots.txt {verdict if account.robots_read else 'has not been read'}"


def _fate(row: UrlRow, account: Account) -> str:
    match row.status:
        case Status.SKIPPED:
            return f"skipped ({row.reason}): {_SKIPPED_AS.get(row.reason, 'a rule keeps it out')}"
        case Status.BLOCKED if row.reason == PAYMENT:
            return "blocked (payment): the server asks to be paid for it"
        case Status.BLOCKED:
            return f'blocked: {origin_of(row.url)}/robots.txt forbids it to "{account.options.agent}"'
        case Status.UNFETCHED:
            return f"unfetched: it waits {f'in the segment {row.reserved}' if row.reserved else 'for its turn'}"
        case Status.REDIRECTED:
            return f"redirected to {row.redirect_to}" if row.redirect_to else "redirected"
        case Status.DUPLICATE:
            return f"duplicate of {row.duplicate_of} which has the document" if row.duplicate_of else "duplicate"
        case Status.GONE:
            return f"gone: the server answered HTTP {row.http_status}" if row.http_status else "gone"
        case status if status in SUCCESSFUL:
            return f"{status}: {_kept(row)}"
    kept = ", and its last good document stays" if row.document else ""
    again = "a later run tries again" if row.status is Status.RETRY else "it could not be used"
    return f"{row.status}{f' ({row.reason})' if row.reason else ''}: {again}{kept}"


def _kept(row: UrlRow) -> str:
    if row.document:
        return "it is among the documents"
    if row.view is not None:
        return f"it is stored, but has no document since it is {row.view}"
    if row.digest is None:
        return "no response is stored for it yet"
    if row.opted_out and row.readable:
        return "it is stored, but has no document since its owner opts out of the crawl's purpose"
    if "html" in (row.content_type or "") and row.role is not Role.SCRIPT and row.request is None:
        return "it is stored, but has no document since it is marked noindex"
    return "it is stored, and is of a kind that makes no document"
