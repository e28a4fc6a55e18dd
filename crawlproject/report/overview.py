"""The upper half of the report: the crawl's shape, in figures and charts."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise

from crawlproject.model import HostRecord, Status
from crawlproject.outputs.records import by_status
from crawlproject.report.charts import ORDER, Column, columns, meter, ranking, stack
from crawlproject.report.markup import Content, Markup, address, card, clip, counted, duration, el, folded, nothing
from crawlproject.report.survey import DEEPEST, SPEEDS, Survey
from crawlproject.times import spoken

_MEANINGS = {
    Status.FETCHED: "stored",
    Status.NOTMODIFIED: "fetched again, unchanged",
    Status.DUPLICATE: "a copy of another page",
    Status.REDIRECTED: "leads to another URL",
    Status.GONE: "404 or another lasting 4xx",
    Status.RETRY: "to be tried again",
    Status.FAILED: "cannot be used",
    Status.UNFETCHED: "waiting for its turn",
    Status.BLOCKED: "forbidden by robots.txt",
    Status.SKIPPED: "left out by a rule",
}
_NO_REQUEST = "No URL has been requested yet."


def moment(at: float, form: str = "%Y-%m-%d %H:%M UTC") -> str:
    return datetime.fromtimestamp(at, UTC).strftime(form)


def figures(survey: Survey) -> Markup:
    median, slow = survey.percentile(0.5), survey.percentile(0.95)
    broken, waiting = survey.broken.total, survey.statuses[Status.UNFETCHED]
    left_out = survey.statuses[Status.SKIPPED] + survey.statuses[Status.BLOCKED]
    tiles = [
        ("good", "statuses", f"{survey.documents:,}", "Documents", f"from {counted(survey.hosts.total, 'host')}"),
        ("plain", "time", f"{survey.requested:,}", "URLs requested", f"{waiting:,} waiting"),
        ("bad" if broken else "plain", "broken", f"{broken:,}", "Broken", "links and errors"),
        ("plain", "left-out", f"{left_out:,}", "Left out", counted(survey.traps.total, "trap")),
        ("plain", "speed", duration(median) if median else "–", "Median response", slow and f"95% in {duration(slow)}"),
    ]
    return el(
        "nav.figures",
        (
            el(f"a.{tone}", el("span.label", label), el("b", value), el("span.note", note or ""), href=f"#{target}")
            for tone, target, value, label, note in tiles
        ),
    )


def statuses(survey: Survey) -> Markup:
    total = survey.statuses.total()
    keys = (
        el(
            f"li.{status}",
            el("span.name", status.value),
            el("span.number", f"{survey.statuses[status]:,}"),
            el("span.note", _MEANINGS[status]),
        )
        for status in ORDER
        if survey.statuses[status]
    )
    chart = (stack(survey.statuses, size="thick"), el("ul.legend", keys)) if total else nothing("The crawl is empty.")
    return card("Statuses", chart, note=f"All {counted(total, 'known URL')}", id="statuses")


def fetches(survey: Survey) -> Markup:
    if not (buckets := survey.timeline.columns()):
        return card("Fetches over time", nothing(_NO_REQUEST), span="wide", id="time")
    width, starts = survey.timeline.width, [bucket[0] for bucket in buckets if bucket]
    one_day = moment(starts[0], "%j%Y") == moment(starts[-1], "%j%Y")
    form = ("%H:%M:%S" if width < 60 else "%H:%M") if one_day else "%b %d" if width >= 86400 else "%b %d %H:%M"
    spacing = max(-(-len(buckets) // (4 if one_day else 3)), 2)
    series, labelled = [], -spacing
    for index, bucket in enumerate(buckets):
        if bucket is None:
            series.append(Column(None))
            continue
        due = index - labelled >= spacing and (not index or len(buckets) - index > spacing // 2)
        labelled = index if due else labelled
        name = moment(bucket[0], "%Y-%m-%d %H:%M:%S")
        series.append(Column(bucket[1], name, moment(bucket[0], form) if due else ""))
    note = f"Each URL’s last request, per {duration(width) if width < 90 else spoken(width)}, in UTC"
    note += ". A dashed line is a pause" if None in buckets else ""
    chart = columns(series, "URLs requested over time", on_edges=True)
    return card("Fetches over time", chart, note=note, span="wide", id="time")


def depths(survey: Survey) -> Markup:
    deepest, series = max(survey.depths, default=0), []
    for depth in range(deepest + 1):
        name = f"{depth}+" if depth == DEEPEST else str(depth)
        series.append(Column(survey.depths[depth], f"Depth {name}", "" if deepest > 12 and depth % 5 else name))
    return card("Depth", columns(series, "URLs by depth"), note="Links from a seed", span="narrow", id="depth")


def folders(survey: Survey) -> Markup:
    groups = [(_folder(name), counts) for name, counts in survey.folders.largest(8)]
    chart = ranking(groups) if groups else nothing("No URL is in scope.")
    return card("Largest folders", chart, note="URLs that no rule left out", span="half", id="folders")


def _folder(name: str) -> Content:
    host, slash, path = name.partition("/")
    return el("span.host", clip(host, 80)), slash + path


def content_types(survey: Survey) -> Markup:
    groups = survey.types.largest(8)
    chart = ranking(groups) if groups else nothing("No response is stored yet.")
    return card("Content types", chart, note="Stored responses", span="half", id="types")


def speeds(survey: Survey) -> Markup:
    if not survey.speeds:
        return card("Response times", nothing(_NO_REQUEST), span="half", id="speed")
    edges = ["0", *map(duration, SPEEDS)]
    names = [f"{start} to {end}" for start, end in pairwise(edges)] + [f"Over {edges[-1]}"]
    series = [Column(survey.speeds[n], name, edges[n] if n in (2, 5, 8, 11) else "") for n, name in enumerate(names)]
    marks = (("Median", 0.5), ("90%", 0.9), ("99%", 0.99))
    facts = (el("div", el("dt", name), el("dd", duration(survey.percentile(share) or 0))) for name, share in marks)
    chart = columns(series, "URLs by response time", on_edges=True)
    return card("Response times", chart, el("dl.facts", facts), note="Without waiting", span="half", id="speed")


def slow_pages(survey: Survey) -> Markup:
    rows = survey.slow.items()
    bars = (
        el(
            "li",
            el("span.name", address(row.url)),
            el("span.number", duration(row.elapsed or 0)),
            meter((row.elapsed or 0) / (rows[0].elapsed or 1), row.status),
        )
        for row in rows
    )
    return card("Slowest pages", el("ul.ranking", bars) if rows else nothing(_NO_REQUEST), span="half", id="slow")


def hosts(survey: Survey) -> Markup:
    records = survey.hosts.items()
    most = max((sum(host.counts.values()) for host in records), default=0)
    rows = [el("li.host-row", _host(host, most, survey.made)) for host in records]
    listing = folded(rows, 8, survey.hosts.total, (el("code", "crawlproject hosts"), " lists them all."))
    return card("Hosts", listing if rows else nothing("No host is in scope."), note="Busiest first", id="hosts")


def _host(host: HostRecord, most: int, now: float) -> Iterator[Markup]:
    health = host.health
    name = el("span.name", clip(host.name, 80)), el("span.number", counted(sum(host.counts.values()), "URL"))
    yield el("div.measured", name, stack(by_status(host.counts), most))
    facts = {
        "Requests": f"{health.requests:,}",
        "Errors": f"{health.errors:,}",
        "Mean": duration(health.seconds / health.requests) if health.requests else "–",
        "Delay": duration(health.delay) if health.requests else "–",
    }
    yield el("dl.facts", (el("div", el("dt", label), el("dd", value)) for label, value in facts.items()))
    if host.paused and host.ready > now:
        yield el("p.warning", f"Paused until {moment(host.ready)}: {clip(host.paused)}")
    elif health.robots_error:
        yield el("p.warning", f"robots.txt cannot be read: {clip(health.robots_error)}")
