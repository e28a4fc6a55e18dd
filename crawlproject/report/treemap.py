"""Named tiles whose areas follow their counts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate

from crawlproject.report.charts import Counts, describe, stripes
from crawlproject.report.markup import Markup, clip, el

_WIDTH, _HEIGHT = 720, 250  # in pixels, on a wide screen

Box = tuple[float, float, float, float]  # x, y, width, height


def treemap(groups: Sequence[tuple[str, str, Counts]]) -> Markup:
    """Each group has a name, a second line and its counts. The largest come first."""
    boxes = lay_out([sum(counts.values()) for *_, counts in groups], (0, 0, _WIDTH, _HEIGHT))
    tiles = (_tile(*group, box) for group, box in zip(groups, boxes, strict=True))
    return el("svg.treemap", tiles, height=_HEIGHT, role="img", aria_label="URLs by folder")


def lay_out(sizes: Sequence[int], box: Box) -> Iterator[Box]:
    """Cut the list where its halves are nearest in size, and the box across its longer side."""
    if len(sizes) == 1:
        yield box
        return
    sums = list(accumulate(sizes))
    cut = min(range(1, len(sizes)), key=lambda count: abs(2 * sums[count - 1] - sums[-1]))
    share, (x, y, width, height) = sums[cut - 1] / sums[-1], box
    if width >= height * 1.6:  # names are wider than high
        halves = (x, y, width * share, height), (x + width * share, y, width * (1 - share), height)
    else:
        halves = (x, y, width, height * share), (x, y + height * share, width, height * (1 - share))
    yield from lay_out(sizes[:cut], halves[0])
    yield from lay_out(sizes[cut:], halves[1])


def _tile(name: str, detail: str, counts: Counts, box: Box) -> Markup:
    x, y, width, height = box
    lines = [el("text.name", clip(name, int(width / 8.2) - 1), x=10, y=20)] if width > 48 and height > 28 else []
    if lines and height > 46:
        lines.append(el("text", f"{sum(counts.values()):,}", x=10, y=36))
    if lines and detail and height > 64 and width > 7 * len(detail) + 12:
        lines.append(el("text", detail, x=10, y=52))
    return el(
        "svg.tile",
        el("title", f"{clip(detail, 80)}{name}: {describe(counts)}"),
        el("g.wash", stripes(counts)),
        el("svg", stripes(counts), height=6),
        lines,
        el("rect.frame", width="100%", height="100%"),
        x=f"{100 * x / _WIDTH:.2f}%", y=f"{y:.1f}", width=f"{100 * width / _WIDTH:.2f}%", height=f"{height:.1f}",
    )  # fmt: skip
