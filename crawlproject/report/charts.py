"""Charts as inline SVG. Widths are percentages, so they fit any screen with no script and no stretched text."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from crawlproject.model import Status
from crawlproject.report.markup import Content, Markup, el

#: The order in which statuses are stacked. Each is also the CSS class of its colour.
ORDER = (
    Status.FETCHED, Status.NOTMODIFIED, Status.DUPLICATE, Status.REDIRECTED, Status.GONE, Status.RETRY, Status.FAILED,
    Status.UNFETCHED, Status.BLOCKED, Status.SKIPPED,
)  # fmt: skip
_PLOT, _TOP, _AXIS = 150, 10, 24  # heights in pixels
_THINNEST = 0.4  # per cent; one broken link among a million must still be seen

Counts = Mapping[str, int]


@dataclass(frozen=True, slots=True)
class Column:
    counts: Counts | None  # None marks a cut in the axis
    name: str = ""
    label: str = ""


def _parts(counts: Counts) -> list[tuple[str, int]]:
    return [(status.value, counts[status]) for status in ORDER if counts.get(status)]


def describe(counts: Counts) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in _parts(counts)) or "none"


def stack(counts: Counts, whole: float = 0, size: str = "thin") -> Markup:
    """A bar that is full at `whole`, or else at the sum of its parts."""
    return el(f"svg.bar.{size}", el("title", describe(counts)), stripes(counts, whole), role="img")


def stripes(counts: Counts, whole: float = 0) -> list[Markup]:
    parts = _parts(counts)
    widths = [max(100 * count / (whole or sum(counts.values())), _THINNEST) for _, count in parts]
    squeeze, start, rectangles = min(100 / (sum(widths) or 1), 1), 0.0, []
    for (status, _), width in zip(parts, widths, strict=True):
        rectangles.append(el(f"rect.{status}", x=f"{start:.2f}%", width=f"{width * squeeze:.2f}%", height="100%"))
        start += width * squeeze
    return rectangles


def meter(share: float, colour: str) -> Markup:
    filled = el(f"rect.{colour}", width=f"{max(100 * share, _THINNEST):.2f}%", height="100%")
    return el("svg.bar.thin", filled, aria_hidden="true")


def ranking(groups: Sequence[tuple[Content, Counts]]) -> Markup:
    """Named bars on one scale."""
    most = max(sum(counts.values()) for _, counts in groups)
    return el(
        "ul.ranking",
        (
            el("li", el("span.name", name), el("span.number", f"{sum(counts.values()):,}"), stack(counts, most))
            for name, counts in groups
        ),
    )


def columns(series: Sequence[Column], summary: str, on_edges: bool = False) -> Markup:
    """Labels stand under their columns, or `on_edges` at their starts."""
    step, lines = _scale(max(sum(column.counts.values()) for column in series if column.counts is not None))
    top, slot = step * lines, 100 / max(len(series), 5)
    marks: list[Content] = []
    for value in range(0, top + 1, step):
        y = round(_TOP + _PLOT * (1 - value / top))
        marks += el("line.grid", x2="100%", y1=y, y2=y), el("text.y", _short(value), x=-8, y=y + 4)
    for index, column in enumerate(series):
        middle = f"{(index + 0.5) * slot:.2f}%"
        if column.counts is None:
            marks.append(el("line.cut", x1=middle, x2=middle, y1=_TOP, y2=_TOP + _PLOT + 6))
        elif column.counts:
            title = el("title", f"{column.name}: {describe(column.counts)}")
            marks.append(el("g.column", title, _blocks(column.counts, top, (index + 0.1) * slot, 0.8 * slot)))
        if column.label:
            x = f"{index * slot:.2f}%" if on_edges else middle
            marks.append(el("text.x", column.label, x=x, y=_TOP + _PLOT + _AXIS - 5))
    return el("div.plot", el("svg", marks, height=_TOP + _PLOT + _AXIS, role="img", aria_label=summary))


def _blocks(counts: Counts, top: int, start: float, width: float) -> Iterator[Markup]:
    y = float(_TOP + _PLOT)
    for status, count in _parts(counts):
        y -= (height := max(_PLOT * count / top, 1))
        yield el(f"rect.{status}", x=f"{start:.2f}%", width=f"{width:.2f}%", y=f"{y:.1f}", height=f"{height:.1f}")


def _scale(highest: int) -> tuple[int, int]:
    """A round step between grid lines, and how many steps reach the highest column."""
    power = 10 ** int(math.log10(max(highest / 4, 1)))
    step = next(power * factor for factor in (1, 2, 5, 10) if 4 * power * factor >= highest)
    return step, max(math.ceil(highest / step), 1)


def _short(value: int) -> str:
    return f"{value / 1e6:g}M" if value >= 1e6 else f"{value / 1e3:g}k" if value >= 1e3 else str(value)
