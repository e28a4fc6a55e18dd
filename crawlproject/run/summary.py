"""The closing summary: what was found, what was left out, where the data is and what to type next."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from crawlproject.errors import CrawlError
from crawlproject.frontier.job import Job
from crawlproject.model import SUCCESSFUL, SkipReason, Status, UrlRow
from crawlproject.policy.urls import key_of
from crawlproject.run.progress import run_tally
from crawlproject.terminal import counted, program, say
from crawlproject.times import iso, spoken

_NAMED = 5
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
    SkipReason.TRAP: ("in traps", "--trap-exempt"),
    SkipReason.BUDGET: ("over their host's budget", "--max-per-host"),
    SkipReason.TOO_LONG: ("too long", None),
}


def summarize(job: Job, finished: bool) -> None:
    """Raises CrawlError, with the cause, if the crawl has not one fetched page."""
    counts, tally = job.crawl.entry().counts, run_tally(job)
    if not any(counts.get(status) for status in SUCCESSFUL):
        otherwise = "It has no URL. Give it a seed." if finished else "It was stopped. Run it again to carry on."
        causes = [*_pauses(job), *_first_failures(job)] or [otherwise]
        raise CrawlError("\n  ".join([f'The crawl "{job.crawl.name}" has not one fetched page.', *causes]))
    took = spoken(job.now() - job.run.started)
    if tally:
        verb = "Finished" if finished else "Stopped"
        lines = [f"{verb} after {took}: {counted(tally.total(), 'URL')} requested ({_by_status(tally)})."]
    else:
        lines = [_why_idle(job) if finished else f"Stopped after {took}."]
    held = {state: count for state, count in counts.items() if ":" not in state}
    lines.append(f'The crawl "{job.crawl.name}" holds: {_by_status(held)}.')
    lines += [*_left_out(counts), *_traps(job), *_pauses(job)]
    say("\n".join([*lines, f"Data: {job.crawl.store.place}", *_next_steps(job, counts)]))


def _by_status(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{counts[status]:,} {status}" for status in Status if counts.get(status)) or "nothing"


def _why_idle(job: Job) -> str:
    due = job.crawl.hosts.earliest_due()
    if job.options.segment:
        return f"Nothing is due in the segment {job.options.segment}."
    if due is None or due <= job.now():
        return "Nothing that is due can be fetched now."
    return f"Nothing is due until {iso(due)}, in {spoken(due - job.now())}. --refresh fetches everything again now."


def _left_out(counts: Mapping[str, int]) -> Iterator[str]:
    kinds = [(counts[key], *LEFT_OUT[reason]) for reason in SkipReason if (key := f"skipped:{reason}") in counts]
    if kinds:
        yield "Left out:"
    for count, what, option in kinds:
        yield f"  {count:>7,} {what}" + (f" (see {option})" if option else "")


def _traps(job: Job) -> Iterator[str]:
    families = (family for host in job.crawl.hosts.scan(with_traps=True) for family in host.traps)
    named = list(islice(families, 4 * _NAMED + 1))
    if named:
        yield "Left as traps, since they stopped giving new text or links (--trap-exempt REGEX overrules this):"
        yield from (f"  {family}" for family in named[: 4 * _NAMED])
    if len(named) > 4 * _NAMED:
        yield "  and more, which `crawlproject hosts` lists"


def _pauses(job: Job) -> Iterator[str]:
    waiting = replace(job.selection(), cutoff=job.now())  # also the URLs that this run left as `retry`
    total, hosts = job.crawl.hosts.paused(waiting, job.now(), _NAMED)
    for host in hosts:
        wait = spoken(host.ready - job.now())
        yield f"{host.name} is paused ({host.paused}). Run again after {iso(host.ready)}, in {wait}."
    if total > len(hosts):
        yield f"{counted(total - len(hosts), 'more host')} paused: see `crawlproject hosts`."


def _first_failures(job: Job) -> Iterator[str]:
    tried = [status for status in Status if status not in (Status.UNFETCHED, Status.SKIPPED)]
    rows = list(islice(job.crawl.urls.scan(statuses=tried), _NAMED))
    for row in rows or islice(job.crawl.urls.scan(statuses=[Status.SKIPPED]), _NAMED):
        yield f"{row.url[:300]} {_fate(job, row)}"


def _fate(job: Job, row: UrlRow) -> str:
    if row.status is Status.BLOCKED:
        return f'is forbidden to "{job.options.agent}" by robots.txt ({row.rule}).'
    if row.status is Status.GONE:
        return f"answered HTTP {row.http_status}."
    if row.status is Status.REDIRECTED and row.redirect_to:
        target = job.crawl.urls.get(key_of(row.redirect_to))
        if target and target.status is Status.SKIPPED:
            return f"redirects to {target.url[:300]} which is left out ({target.rule}). Give that as the seed."
        return f"redirects to {row.redirect_to[:300]}"
    cure = " To trust another authority, give --ca-file." if "not trusted" in (row.rule or "") else ""
    return f"{'was left out' if row.status is Status.SKIPPED else 'failed'}: {row.rule}.{cure}"


def _next_steps(job: Job, counts: Mapping[str, int]) -> Iterator[str]:
    name = shlex.quote(job.crawl.name)
    steps = [f"export --crawl {name} --output pages.jsonl", f"report --crawl {name} --output report.html"]
    if counts.get(Status.UNFETCHED) or counts.get(Status.RETRY):
        if job.crawl.entry().spider:
            yield "Run the same command again to carry on."
        else:
            steps.insert(0, f"run --crawl {name}")
    yield "Next:"
    yield from (f"  {program()} {step}" for step in steps)
