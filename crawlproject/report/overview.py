"""The upper half of the report: the crawl's shape, in figures and charts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import pairwise

from crawlproject.model import HostRecord, Status
from crawlproject.outputs.records import by_status
from crawlproject.report.charts import ORDER, Column, columns, meter, ranking, stack
from crawlproject.report.markup import Markup, address, card, clip, counted, duration, el, folded, legible, nothing
from crawlproject.report.survey import DEEPEST, SPEEDS, Survey
from crawlproject.report.treemap import treemap
from crawlproject.times import spoken

_MEANINGS = {
    Status.FETCHED: "stored",
    Status.NOTMODIFIED: "unchanged since",
    Status.DUPLICATE: "a copy of another",
    Status.REDIRECTED: "leads elsewhere",
    Status.GONE: "404 and the like",
    Status.RETRY: "to be tried again",
    Status.FAILED: "cannot be used",
    Status.UNFETCHED: "waiting for its turn",
    Status.BLOCKED: "by robots.txt",
}
_SHALLOW = 8
_TILES = 16
_FEW_HOSTS = 6  # more than these are mapped whole, without their folders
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


def _in_scope(counts: Mapping[str, int]) -> Counter[str]:
    """Skipped URLs are mostly links to other sites, and would dwarf the rest."""
    return Counter({status: count for status, count in counts.items() if status != Status.SKIPPED})


def statuses(survey: Survey) -> Markup:
    counts, skipped = _in_scope(survey.statuses), survey.statuses[Status.SKIPPED]
    keys = (
        el(
            f"li.{status}",
            el("span.name", status.value),
            el("span.number", f"{counts[status]:,}"),
            el("span.note", _MEANINGS[status]),
        )
        for status in ORDER
        if counts[status]
    )
    chart = (stack(counts, size="thick"), el("ul.legend", keys)) if counts else nothing("No URL is in scope.")
    note = f"{counted(counts.total(), 'URL')} that the rules admit" + (
        f". {skipped:,} more are skipped" if skipped else ""
    )
    return card("Statuses", chart, note=note, id="statuses")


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
    """A thin tail, such as a trap's, shares one column and leaves the room to the rest."""
    total, deepest = sum(counts.total() for counts in survey.depths.values()), max(survey.depths, default=0)
    tail = sum(counts.total() for depth, counts in survey.depths.items() if depth >= _SHALLOW)
    last = min(deepest, _SHALLOW if 10 * tail <= total else DEEPEST)
    series = []
    for depth in range(last + 1):
        merged = [counts for each, counts in survey.depths.items() if min(each, last) == depth]
        name = f"{depth}+" if depth == last and (last < deepest or last == DEEPEST) else str(depth)
        series.append(Column(sum(merged, Counter()), f"Depth {name}", "" if last > 12 and depth % 5 else name))
    return card("Depth", columns(series, "URLs by depth"), note="Links from a seed", span="narrow", id="depth")


def folders(survey: Survey) -> Markup:
    rest, groups = _in_scope(survey.statuses), []
    for name, counts in _telling_folders(survey, rest.total()):
        host, slash, path = legible(name).partition("/")
        groups.append((slash + path, host, counts) if path else (host + slash, "", counts))
        rest -= counts
    note = "By host and folder"
    if rest.total() > 2 * sum(counts.total() for *_, counts in groups):  # a broad crawl, whose rest would fill the map
        note = f"{counted(rest.total(), 'more URL')} lie elsewhere"
    elif rest:
        groups.append(("elsewhere", "", rest))
    listed = [((el("span.host", clip(host, 80)), name), counts) for name, host, counts in groups[:6]]  # for phones
    chart = (treemap(groups), ranking(listed)) if groups else nothing("No URL is in scope.")
    return card("Where the URLs are", chart, note=note, span="wide", id="folders")


def _telling_folders(survey: Survey, total: int) -> list[tuple[str, Counter[str]]]:
    """Many sites keep nearly all under one folder, such as /en/docs/. Then the level below it says more."""
    if survey.hosts.total > _FEW_HOSTS:
        whole = [(host.name, _in_scope(by_status(host.counts))) for host in survey.hosts.items()[:_TILES]]
        return sorted(whole, key=lambda group: -group[1].total())
    levels = [level.largest(_TILES) for level in survey.folders]
    for level in levels:
        sizes = [size for _, counts in level if 100 * (size := counts.total()) >= total]
        if sizes and sizes[0] <= 0.7 * total and sum(sizes) >= total / 2:
            return level[: len(sizes)]
    return levels[0]


def content_types(survey: Survey) -> Markup:
    groups = survey.types.largest(6)
    chart = ranking(groups) if groups else nothing("No response is stored yet.")
    return card("Content types", chart, note="As stored", span="narrow", id="types")


def speeds(survey: Survey) -> Markup:
    if not survey.speeds:
        return card("Response times", nothing(_NO_REQUEST), span="half", id="speed")
    edges = ["0", *map(duration, SPEEDS)]
    names = [f"{start} to {end}" for start, end in pairwise(edges)] + [f"Over {edges[-1]}"]
    series = [Column(survey.speeds[n], name, edges[n] if n in (2, 5, 8, 11) else "") for n, name in enumerate(names)]
    marks = (("Median", 0.5), ("90%", 0.9), ("99%", 0.99))
    facts = (el("div", el("dt", name), el("dd", duration(survey.percentile(share) or 0))) for name, share in marks)
    chart = columns(series, "URLs by response time", on_edges=True)
    return card("Response times", chart, el("dl.facts", facts), note="Each URL’s last request", span="half", id="speed")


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
