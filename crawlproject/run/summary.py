"""The closing summary: what was found, what was left out, where the data is and what to type next."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from crawlproject.crawldb.linkdb import ROW_CAPS
from crawlproject.errors import CrawlError
from crawlproject.extract.errors import UnreadableError
from crawlproject.fetch.context import RunContext
from crawlproject.limits import KIB
from crawlproject.model import SKIPPED_STATES, SUCCESSFUL, Failure, Page, SkipReason, Status, UrlRow
from crawlproject.outputs.listings.records import by_status, count_errors
from crawlproject.policy.accounts import is_sign_in_url, redirects_to_sign_in
from crawlproject.policy.payment import PAYMENT
from crawlproject.policy.suspects.notices import is_sign_in_page
from crawlproject.policy.suspects.symptoms import SOFT_404
from crawlproject.policy.url_patterns import names_a_view, view_patterns
from crawlproject.policy.urls import key_of
from crawlproject.policy.usage import combine
from crawlproject.run.progress import run_tally
from crawlproject.store.urls import ResponseKind
from crawlproject.terminal import counted, inform, program, say, sum_up
from crawlproject.times import iso, spoken

_NAMED = 5
_MOST_ROWS_TO_READ = 2_000_000  # counting the documents of a larger crawl would hold up the end of every run
_ANSWERED = [status.value for status in (*SUCCESSFUL, Status.GONE, Status.RETRY, Status.FAILED)]
#: What each kind of skipped URL is, and the option that would let it in.
LEFT_OUT = {
    SkipReason.SCOPE: ("out of scope", "--scope, --include or --asset-hosts"),
    SkipReason.DEPTH: ("too deep", "--depth"),
    SkipReason.EXCLUDE: ("excluded", "--exclude"),
    SkipReason.URLFILTER: ("filtered out", "--urlfilter"),
    SkipReason.ASSET: ("images, styles or other assets", "--assets"),
    SkipReason.PRIVATE: ("on private addresses", "--private"),
    SkipReason.METHOD: ("endpoints that write", None),
    SkipReason.TEMPLATE: ("URLs with holes", None),
    SkipReason.ACTION: ("actions, such as edit or sign in", "--follow"),
    SkipReason.VIEW: ("other views of known pages", "--follow"),
    SkipReason.GUESS: ("guessed from scripts, like others that were missing", "--follow"),
    SkipReason.TRAP: ("in traps", "--trap-exempt"),
    SkipReason.BUDGET: ("over their host's budget", "--max-per-host"),
    SkipReason.FORGOTTEN: ("forgotten", None),
    SkipReason.TOO_LONG: ("too long", None),
}

_ROWS_READ = 1000
_FEW_DOCUMENTS = 10
_PAGES_PARSED = 10
_LARGEST_PARSED = 256 * KIB  # they are parsed in this process
_REQUESTED = (*SUCCESSFUL, Status.REDIRECTED, Status.GONE)
_OVERRULE = "If the site is yours, --robots-tags ignore overrules that."


def summarize(context: RunContext, finished: bool) -> None:
    """Raises CrawlError, with the cause, if the crawl has not one fetched page, or every host with work was suspect."""
    counts, tally = context.crawl.entry().counts, run_tally(context)
    kinds = _response_kinds(context, counts)
    suspects = list(_suspects(context))
    has_pages = any(counts.get(status) for status in SUCCESSFUL)
    is_all_suspect = bool(suspects) and not context.crawl.hosts.any_sound_since(context.run.started)
    lines = list(_overview(context, counts, tally, kinds, finished)) if has_pages else []
    if has_pages and not is_all_suspect:
        lines += [*_left_out(counts), *_traps(context)]
    sum_up(
        "\n".join(lines), crawl=context.crawl.name, finished=finished, requested=tally, errors=count_errors(tally),
        counts=by_status(counts), documents=None if kinds is None else _count_documents(kinds),
        seconds=round(context.now() - context.run.started, 3),
    )  # fmt: skip
    if is_all_suspect:
        raise CrawlError("\n".join(suspects))
    if not has_pages:
        otherwise = "It has no URL. Give it a seed." if finished else "It was stopped. Run it again to carry on."
        causes = [*_pauses(context), *_first_failures(context)] or [otherwise]
        causes += why_few_documents(context)
        raise CrawlError("\n  ".join([f'The crawl "{context.crawl.name}" has not one fetched page.', *causes]))
    if warnings := [*_pauses(context), *why_few_documents(context), *suspects]:
        say("\n".join(warnings))
    inform("\n".join([f"Data: {context.crawl.store.place}", *_next_steps(context, counts)]))


def _overview(
    context: RunContext,
    counts: Mapping[str, int],
    tally: Counter[str],
    kinds: list[ResponseKind] | None,
    finished: bool,
) -> Iterator[str]:
    took = spoken(context.now() - context.run.started)
    if tally:
        verb = "Finished" if finished else "Stopped"
        errors = f", {counted(count_errors(tally), 'error')}" if count_errors(tally) else ""
        yield f"{verb} after {took}: {counted(tally.total(), 'URL')} requested ({_by_status(tally)}){errors}."
    else:
        yield _why_idle(context) if finished else f"Stopped after {took}."
    yield f'The crawl "{context.crawl.name}" holds: {_by_status(counts)}.'
    if kinds is not None:
        yield _documents(kinds, context.options.purpose)


def _response_kinds(context: RunContext, counts: Mapping[str, int]) -> list[ResponseKind] | None:
    """None if the crawl is too large to count them."""
    if sum(counts.get(status, 0) for status in Status if status is not Status.UNFETCHED) > _MOST_ROWS_TO_READ:
        return None
    return list(context.crawl.urls.count_responses(context.crawl.hosts.names_having(_ANSWERED), _ANSWERED))


def _count_documents(kinds: list[ResponseKind]) -> int:
    return sum(kind.rows for kind in kinds if kind.document)


def _documents(kinds: list[ResponseKind], purpose: str) -> str:
    others, forbidden = Counter[str](), Counter[str]()
    for kind in kinds:
        if kind.document:
            usage = combine(kind.site_usage, kind.own_usage)
            forbidden.update({use.replace("_", "-"): kind.rows for use in usage if not usage[use]})
        elif kind.opted_out and kind.status in SUCCESSFUL:
            others[f"opted out of {purpose}"] += kind.rows
        elif why := _why_no_document(kind):
            others[why] += kind.rows
    documents = _count_documents(kinds)
    reasons = ", ".join(f"{count:,} {why}" for why, count in others.most_common(2 * _NAMED))
    line = f"That makes {counted(documents, 'document')}." + (f" Not documents: {reasons}." if reasons else "")
    uses = ", ".join(f"{count:,} of {use}" for use, count in sorted(forbidden.items()))
    return line + (f"\nDocuments that opt out of a use: {uses} (see --purpose)." if uses else "")


def _why_no_document(kind: ResponseKind) -> str | None:
    if kind.status is Status.GONE:
        return "soft 404" if kind.reason == SOFT_404 else None
    if kind.status is Status.DUPLICATE:
        return "duplicate"
    if kind.status not in SUCCESSFUL:
        return None
    return "noindex" if kind.noindex else (kind.content_type or "of no type")[:60]


def _suspects(context: RunContext) -> Iterator[str]:
    hosts = list(islice(context.crawl.hosts.suspects(context.run.started), _NAMED + 1))
    yield from (
        f"{host.name} is suspect: {host.suspect.reason.rstrip('.')}." for host in hosts[:_NAMED] if host.suspect
    )
    if len(hosts) > _NAMED:
        yield "More hosts are suspect: see `crawlproject hosts`."
    if hosts:
        yield "A suspect host's documents are kept, and the next run looks again."
    if any(host.suspect and host.suspect.failure is not Failure.REPORTED for host in hosts):
        yield "If the site has really changed, run again with --accept-changes."


def _by_status(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{counts[status]:,} {status}" for status in Status if counts.get(status)) or "nothing"


def _why_idle(context: RunContext) -> str:
    due = context.crawl.hosts.earliest_due()
    if context.options.segment:
        return f"Nothing is due in the segment {context.options.segment}."
    if context.config.plugins.in_passes:  # its start requests say when it is due
        return "No page was requested. --refresh begins a new pass now."
    if due is None or due <= context.now():
        return "Nothing that is due can be fetched now."
    return f"Nothing is due until {iso(due)}, in {spoken(due - context.now())}. --refresh fetches everything again now."


def _left_out(counts: Mapping[str, int]) -> Iterator[str]:
    reasons = [reason for reason in SkipReason if SKIPPED_STATES[reason] in counts]
    if reasons:
        yield "Left out:"
    for reason in reasons:
        count, (what, option) = counts[SKIPPED_STATES[reason]], LEFT_OUT[reason]
        more = " or more" if reason in ROW_CAPS and count >= ROW_CAPS[reason] else ""
        yield f"  {count:>7,}{more} {what}" + (f" (see {option})" if option else "")


def _traps(context: RunContext) -> Iterator[str]:
    families = (family for host in context.crawl.hosts.scan(with_traps=True) for family in host.traps)
    named = list(islice(families, 4 * _NAMED + 1))
    if named:
        yield "Left as traps, since they stopped giving new text or links (--trap-exempt REGEX overrules this):"
        yield from (f"  {family}" for family in named[: 4 * _NAMED])
    if len(named) > 4 * _NAMED:
        yield "  and more, which `crawlproject hosts` lists"


def _pauses(context: RunContext) -> Iterator[str]:
    waiting = replace(context.selection(), cutoff=context.now())  # also the URLs that this run left as `retry`
    total, hosts = context.crawl.hosts.paused(waiting, context.now(), _NAMED)
    for host in hosts:
        wait, why = spoken(max(host.ready - context.now(), 0)), host.paused or host.health.pause_reason
        yield f"{host.name} is paused ({why}). Run again after {iso(host.ready)}, in {wait}."
    if total > len(hosts):
        yield f"{counted(total - len(hosts), 'more host')} paused: see `crawlproject hosts`."


def _first_failures(context: RunContext) -> Iterator[str]:
    tried = [status for status in Status if status not in (Status.UNFETCHED, Status.SKIPPED)]
    rows = list(islice(context.crawl.urls.scan(statuses=tried), _NAMED))
    for row in rows or islice(context.crawl.urls.scan(statuses=[Status.SKIPPED]), _NAMED):
        yield f"{row.url[:300]} {_describe(context, row)}"


def _describe(context: RunContext, row: UrlRow) -> str:
    if row.reason == PAYMENT:
        return f"asks for payment ({row.rule})."
    if row.status is Status.BLOCKED:
        return f'is forbidden to "{context.options.agent}" by robots.txt ({row.rule}).'
    if row.status is Status.GONE:
        return f"answered HTTP {row.http_status}" + (', but says "not found".' if row.reason == SOFT_404 else ".")
    if row.status is Status.REDIRECTED and row.redirect_to:
        target = context.crawl.urls.get(key_of(row.redirect_to))
        if target and target.status is Status.SKIPPED:
            return f"redirects to {target.url[:300]} which is left out ({target.rule}). Give that as the seed."
        return f"redirects to {row.redirect_to[:300]}"
    hint = " If its certificate is from an authority of your own, give --ca-file." if row.reason == "tls" else ""
    return f"{'was left out' if row.status is Status.SKIPPED else 'failed'}: {row.rule}.{hint}"


def _next_steps(context: RunContext, counts: Mapping[str, int]) -> Iterator[str]:
    name = shlex.quote(context.crawl.name)
    steps = [f"export --crawl {name} --output pages.jsonl", f"report --crawl {name} --output report.html"]
    if counts.get(Status.UNFETCHED) or counts.get(Status.RETRY):
        if context.crawl.entry().spider:
            yield "Run the same command again to carry on."
        else:
            steps.insert(0, f"run --crawl {name}")
    yield "Next:"
    yield from (f"  {program()} {step}" for step in steps)


def why_few_documents(context: RunContext) -> Iterator[str]:
    entry = context.crawl.entry()
    if entry.spider or sum(entry.counts.get(status, 0) for status in _REQUESTED) > 100 * _ROWS_READ:
        return
    rows = list(islice(context.crawl.urls.scan(statuses=_REQUESTED, batch=_ROWS_READ), _ROWS_READ))
    documents = sum(row.document for row in rows)
    pages = list(_first_pages(context, rows)) if documents <= _FEW_DOCUMENTS else []
    walled = [row for row in rows if _asks_to_sign_in(row)]
    walls = [row for row, page, body in pages if row.depth == 0 and _is_wall(page, body)]
    if walls or any(row.depth == 0 for row in walled) or len(walled) > documents:
        yield _sign_in_hint(context, (walls or walled)[0])
    hidden = sum(row.noindex for row in rows if _is_wanted(row) and row not in walls)
    if hidden > documents:
        yield f"{counted(hidden, 'page')} gave no document because of noindex, in a meta tag or a header. {_OVERRULE}"
    closed = [row for row, page, _ in pages if page.nofollow and _is_wanted(row) and row not in walls]
    if closed and (any(row.depth == 0 for row in closed) or 2 * len(closed) >= len(pages)):
        yield f"The links on {closed[0].url[:300]} were not followed because of nofollow. {_OVERRULE}"


def _is_wanted(row: UrlRow) -> bool:
    """Sites rightly keep their sign-in pages, and other views of a page, out of indexes."""
    shape = "/".join(pattern.name for pattern in view_patterns(row))
    return not (is_sign_in_url(row.url) or ("*" in shape and "?" in shape) or names_a_view(shape))


def _asks_to_sign_in(row: UrlRow) -> bool:
    return row.http_status == 401 or bool(
        row.redirect_to and redirects_to_sign_in(row.url, row.redirect_to, row.http_status)
    )


def _first_pages(context: RunContext, rows: list[UrlRow]) -> Iterator[tuple[UrlRow, Page, bytes]]:
    """Whether a page said nofollow is not stored, so the few that are nearest to a seed are parsed again."""
    stored = (row for row in rows if row.digest and "html" in (row.content_type or ""))
    for row in sorted(stored, key=lambda row: row.depth)[:_PAGES_PARSED]:
        page = context.crawl.pages.get(row.key)
        if page is not None and len(page.dom or page.capture.body) <= _LARGEST_PARSED:
            with suppress(UnreadableError):
                parsed = context.config.parser.portable().parse(row, page.capture, page.dom)
                yield row, parsed, page.dom.encode(errors="replace") if page.dom else page.capture.body


def _is_wall(page: Page, markup: bytes) -> bool:
    return is_sign_in_page(page, markup) or (is_sign_in_url(page.url) and page.readable)


def _sign_in_hint(context: RunContext, row: UrlRow) -> str:
    start, table = f"{row.url[:300]} asks to sign in.", f'[hosts."{row.host}"'
    if context.options.for_host(row.host).login:
        return f"{start} The account in {table}.login] may not be allowed to read it."
    if context.config.rules.is_signed_in(row.url):
        return f"{start} Its cookies or credentials may have expired. Renew them, and run again with --refresh."
    if row.http_status == 401:
        return f"{start} Give basic_auth or headers under {table}] in a profile."
    return f"{start} Give its form as {table}.login] in a profile, or a browser's cookies with --cookies FILE."
