"""The lower half of the report: what someone may want to act on."""

from __future__ import annotations

from collections.abc import Iterator

from crawlproject import limits
from crawlproject.model import Role, SkipReason, Status, UrlRow
from crawlproject.report.charts import meter, ranking, stack
from crawlproject.report.markup import Content, Markup, address, card, clip, counted, el, folded, legible, nothing
from crawlproject.report.survey import Survey
from crawlproject.run.summary import LEFT_OUT

_SOURCES_SHOWN = 3
_KINDS = {**{str(reason): words for reason, words in LEFT_OUT.items()}, "blocked": ("forbidden by robots.txt", None)}
_UNSENT: dict[str | None, str] = {SkipReason.METHOD: "not sent", SkipReason.TEMPLATE: "has holes"}
_UNSAFE = (SkipReason.METHOD, SkipReason.TEMPLATE, SkipReason.EXCLUDE, SkipReason.PRIVATE)  # to click on


def broken_links(survey: Survey) -> Markup:
    rows = [
        el("li.entry", _answer(row), el("div", address(row.url), _cause(row)), el("ul.sources", _sources(row)))
        for row in survey.broken.items()
    ]
    listing = folded(rows, 8, survey.broken.total, (el("code", "crawlproject links --broken"), " lists every link."))
    note = "Most linked first, each with the pages that link to it" if rows else None
    return card("Broken links and errors", listing if rows else nothing("None found."), note=note, id="broken")


def _answer(row: UrlRow) -> Markup:
    answered = row.http_status and row.status not in (Status.SKIPPED, Status.BLOCKED)
    word = str(row.http_status) if answered else _UNSENT.get(row.reason, row.reason) or row.status.value
    return el(f"span.chip.{row.status}", clip(word, 20), title=row.status.value)


def _cause(row: UrlRow) -> Content:
    return el("p.note", clip(row.rule)) if row.rule and row.rule != f"HTTP {row.http_status}" else None


def _sources(row: UrlRow) -> Iterator[Markup]:
    sources = {source: anchor for source, anchor in reversed(row.inlinks or [[row.referrer or "", ""]]) if source}
    for source in list(reversed(sources))[:_SOURCES_SHOWN]:
        yield el("li", address(source), " ", el("q", clip(sources[source], 60)) if sources[source] else None)
    if not sources:
        yield el("li.note", "a seed")
    elif (more := len(sources) - _SOURCES_SHOWN) > 0:
        yield el("li.note", f"and {more}{' or' if len(row.inlinks or ()) >= limits.INLINKS_PER_URL else ''} more")


def endpoints(survey: Survey) -> Markup:
    found = sorted(survey.endpoints.items(), key=lambda row: (row.reason == SkipReason.SCOPE, row.url))
    rows = [_endpoint(row) for row in found]
    listing = folded(rows, 8, survey.endpoints.total, (el("code", "crawlproject urls"), " lists them all, as js."))
    note = "URLs that scripts name. One that writes is never requested" if rows else None
    return card("Script endpoints", listing if rows else nothing("None found."), note=note, id="endpoints")


def _endpoint(row: UrlRow) -> Markup:
    method = row.method or ("URL" if row.role in (Role.GUESS, Role.TEMPLATE) else "GET")
    return el(
        "li.entry",
        el(f"span.chip.{'writes' if row.role is Role.WRITE else 'reads'}", clip(method, 10)),
        el("div.split", address(row.url, linked=False), _answer(row)),
        el("ul.sources", el("li", address(row.referrer)) if row.referrer else None),
    )


def traps(survey: Survey) -> Markup:
    rows = []
    for family, counts in survey.trapped.items():
        left = counts[Status.SKIPPED]
        tally = f"{counts.total() - left - counts[Status.UNFETCHED]:,} requested, {left:,} left"
        rows.append(el("li.measured", el("code.name", clip(legible(family))), el("span.number", tally), stack(counts)))
    listing = folded(rows, 5, survey.traps.total, (el("code", "crawlproject hosts"), " lists them all."))
    cure = "Each stopped giving new text or links. # is a number or token, and * anything. To crawl one, see "
    advice = el("p.note.rest", cure, el("code.option", "--trap-exempt"))
    return card("Traps", (listing, advice) if rows else nothing("None met."), span="half", id="traps")


def other_hosts(survey: Survey) -> Markup:
    hosts = survey.other_hosts.items()[:4]
    groups = [(clip(host.name, 80), {Status.SKIPPED.value: sum(host.counts.values())}) for host in hosts]
    note = f"URLs on {counted(survey.other_hosts.total, 'host')} out of scope" if hosts else None
    chart = ranking(groups) if hosts else nothing("No link leads to another host.")
    return card("Where links lead out", chart, note=note, span="half", id="elsewhere")


def left_out(survey: Survey) -> Markup:
    kinds = sorted(survey.left_out, key=lambda kind: -survey.left_out[kind].total)
    rows = [_left_out(survey, kind, survey.left_out[kinds[0]].total) for kind in kinds]
    note = (el("code", "crawlproject why URL"), " explains any one of them") if rows else None
    return card("Left out", el("ul.rows", rows) if rows else nothing("Nothing."), note=note, id="left-out")


def _left_out(survey: Survey, kind: str, most: int) -> Markup:
    (what, option), found = _KINDS.get(kind, (kind, None)), survey.left_out[kind]
    colour = Status.BLOCKED if kind == Status.BLOCKED else Status.SKIPPED
    rules = (
        el("li", el("code", clip(rule)), f" × {counts.total():,}") for rule, counts in survey.rules[kind].largest(3)
    )
    return el(
        "li.reason",
        el(
            "div.measured",
            el("span.name", what[0].upper() + what[1:]),
            el("span.number", f"{found.total:,}"),
            meter(found.total / most, colour),
            el("ul.rules", rules, el("li", "See ", el("code.option", option)) if option else None),
        ),
        el("ul.examples", (el("li", address(row.url, linked=kind not in _UNSAFE)) for row in found.items())),
    )
