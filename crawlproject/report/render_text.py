"""What `why` says of a page that was rendered."""

from __future__ import annotations

from collections.abc import Iterator

from crawlproject.model import RenderReport
from crawlproject.render.decide.exploring import MOST_ROUNDS, MOST_SECONDS, MOST_STEPS, Limit
from crawlproject.render.decide.pages import Fault, RenderReason
from crawlproject.terminal import counted

_REASONS: dict[str, str] = {
    RenderReason.ALWAYS: "render = always",
    RenderReason.ROUTE: "it is a hash route",
    RenderReason.PAGE_GAINED: "the browser added to it last time",
    RenderReason.KIND_GAINED: "the browser has added to pages of its kind",
    RenderReason.TRIAL: "it has scripts, and was a trial of its kind of page",
}
_LIMITS: dict[str, str] = {
    Limit.ROUNDS: f"the limit of {MOST_ROUNDS} batches or presses",
    Limit.STEPS: f"the limit of {MOST_STEPS:,} scroll steps",
    Limit.SECONDS: f"the limit of {MOST_SECONDS} s",
    Limit.TIMEOUT: "the limit of --timeout for one step",
    Limit.SIZE: "the limit of --max-bytes, so only what showed on loading is kept",
}
_FAULTS: dict[str, str] = {Fault.TIMEOUT: "its scripts did not settle", Fault.SCRIPT: "a script raised an error"}


def rendering_facts(report: RenderReport | None) -> Iterator[tuple[str, str]]:
    if not report:
        return
    yield "Browser", f"rendered because {_REASONS[report['reason']]}"
    yield "Added", _amount(report.get("links", 0), report.get("words", 0))
    scrolls, presses = report.get("scrolls", 0), report.get("presses", 0)
    if scrolls or presses:
        amount = _amount(report.get("explored_links", 0), report.get("explored_words", 0))
        pressed = "1 press" if presses == 1 else f"{presses:,} presses"
        yield "Of that", f"{amount} came from {counted(scrolls, 'scroll step')} and {pressed}"
    if limit := report.get("limit"):
        yield "Limit", f"scrolling and pressing stopped at {_LIMITS[limit]}; the page may have more"
    if faults := report.get("faults"):
        yield "Faults", "; ".join(_FAULTS.get(fault, f"{fault} did not load") for fault in faults)


def _amount(links: int, words: int) -> str:
    return f"{counted(links, 'link')} and {counted(words, 'distinct word')}" if links or words else "nothing"
