"""The report: one HTML page that loads nothing and runs nothing."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib import resources

from crawlproject.options.resolve import last_options
from crawlproject.options.table import SPECS, Options
from crawlproject.report import findings, overview
from crawlproject.report.markup import Markup, clip, el
from crawlproject.report.survey import Survey

_CARDS = (
    overview.statuses, overview.fetches, overview.depths, overview.folders, overview.content_types, overview.hosts,
    overview.speeds, overview.slow_pages, findings.broken_links, findings.endpoints, findings.traps,
    findings.other_hosts, findings.left_out,
)  # fmt: skip


def report_page(survey: Survey) -> str:
    style = resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    allowed = b64encode(sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{allowed}'; base-uri 'none'; form-action 'none'"
    body = el("body", _masthead(survey), overview.figures(survey), el("main", (card(survey) for card in _CARDS)))
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta http-equiv="x-dns-prefetch-control" content="off"><meta name="referrer" content="no-referrer">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{el('title', f'{survey.name}: crawl report').html}\n<style>{style}</style></head>\n{body.html}</html>\n"
    )


def _masthead(survey: Survey) -> Markup:
    run = survey.entry.run
    state = "A run is going on, since" if survey.running else "The last run began"
    times = f"{state} {overview.moment(run.started)}." if run else "It has not been run yet."
    return el(
        "header.masthead",
        el("div", el("p.label", "Crawl report"), el("h1", survey.name)),
        el(
            "div.about",
            el("p.note", f"{times} Written {overview.moment(survey.made)}."),
            el("ul.options", (el("li", el("code", clip(rule, 80))) for rule in _rules(survey))),
        ),
    )


def _rules(survey: Survey) -> Iterator[str]:
    options, defaults = last_options(survey.entry.options), Options()
    for name, spec in SPECS.items():
        value = getattr(options, name)
        if name == "scope" or (spec.rule and value != getattr(defaults, name)):
            text = " ".join(value) if isinstance(value, tuple) else str(value)
            text = text.rpartition("/")[2] if spec.metavar == "FILE" else text  # the page may be passed around
            yield f"{name} = {text.lower() if isinstance(value, bool) else text}"
