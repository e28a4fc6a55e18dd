"""What `preview` found: the page's document, and what would become of each of its links."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from crawlproject.config.table import Options
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.stored_robots import StoredRobots
from crawlproject.errors import CrawlError
from crawlproject.model import SUCCESSFUL, Document, Link, Status, UrlRow, Via
from crawlproject.outputs.documents import documents_of
from crawlproject.policy.urls import key_of
from crawlproject.report.why import look_into
from crawlproject.report.why_text import facts_of
from crawlproject.run.preview import redirect_chain
from crawlproject.store.crawls import Crawl
from crawlproject.terminal import counted

LINK_COLUMNS = ("url", "reason", "rule", "anchor", "via")
_SHOWN_ROWS = 5
_METADATA = ("title", "headline", "description", "author", "published", "modified", "lang", "canonical")


@dataclass(frozen=True, slots=True)
class Preview:
    row: UrlRow  # where the URL's redirects end
    facts: list[tuple[str, str]]
    document: Document | None
    links: list[dict[str, Any]]
    rule_against: str | None  # a seed is always fetched, but a crawl that found a link to it might not

    def as_record(self) -> dict[str, Any]:
        return {"document": self.document and asdict(self.document), "links": self.links}

    def as_text(self) -> Iterator[str]:
        """All but the table of links."""
        yield self.row.url
        facts = [*self.facts, *(_document_facts(self.document) if self.document else ())]
        width = max(len(label) for label, _ in facts) + 3
        yield from (f"  {label + ':':<{width}}{text}" for label, text in facts)
        if self.document:
            yield f"\nMain content:\n\n{self.document.markdown.strip() or '(none)'}"
        followed = sum(link["reason"] is None for link in self.links)
        yield f"\n{counted(len(self.links), 'link')}, of which {followed:,} would be followed."


def read_preview(crawl: Crawl, url: str, config: CrawlConfig) -> Preview:
    """Raises CrawlError, with the cause, if the URL gave no page."""
    account = look_into(crawl, url, lambda: config)
    row = redirect_chain(crawl, account.row)[-1]
    if row.status not in SUCCESSFUL:
        facts = [f"{label}: {text}" for label, text in facts_of(account) if label not in ("Next", "Request")]
        raise CrawlError("\n  ".join([f"{account.row.url} gave no page.", *facts]))
    config.load_seeds(crawl)
    document = next((document for _, document in documents_of(crawl, [row])), None)
    shown = [("Asked for", account.row.url)] if row is not account.row else []
    shown.append(("Response", f"HTTP {row.http_status}, {row.content_type}{', rendered' if row.rendered else ''}"))
    if document is None:
        shown.append(("Document", dict(facts_of(look_into(crawl, row.url, lambda: config)))["Status"]))
    elif "html" in (row.content_type or "") and (stored := crawl.pages.get(row.key)):
        shown += _selector_facts(stored.dom or stored.capture.body, config.options.on(row.host))
        if rows := config.options.rows:
            shown += _row_facts(rows["each"], document.rows)
    links = next((links for _, links in crawl.pages.links_of([row.key])), [])
    rejection = config.rules.judge(replace(row, via=Via.LINK))
    return Preview(row, shown, document, list(_fates(crawl, links, config)), rejection.rule if rejection else None)


def _selector_facts(html: str | bytes, options: Options) -> Iterator[tuple[str, str]]:
    """A selector that matches nothing is passed over in silence, which is the likeliest fault in a profile."""
    for name in ("content_selector", "ignore_selector"):
        if selector := getattr(options, name):
            yield name, f"{selector} matches {counted(len(LexborHTMLParser(html).css(selector)), 'element')}"


def _row_facts(each: str, rows: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    """How many rows have each field, and the first few whole."""
    yield "rows", f"{each} matches {counted(len(rows), 'element')}"
    for name in rows[0] if rows else ():
        filled = sum(row.get(name) not in (None, []) for row in rows)
        yield f"rows.{name}", f"has a value in {counted(filled, 'row')}"
    for number, row in enumerate(rows[:_SHOWN_ROWS], 1):
        yield f"row {number}", json.dumps(row, ensure_ascii=False)


def _fates(crawl: Crawl, links: list[Link], config: CrawlConfig) -> Iterator[dict[str, Any]]:
    """`reason` is null for a link that would be followed. Only the page's own robots.txt has been read."""
    first: dict[str, Link] = {}
    for link in links:
        first.setdefault(config.final_form(link.url), link)
    rows = {row.key: row for row in crawl.urls.get_many(map(key_of, first))}
    robots = StoredRobots(crawl, config.options.agent)
    for url, link in first.items():
        row = rows.get(key_of(url))
        if row and row.status is Status.SKIPPED:
            reason, rule = row.reason, row.rule
        else:
            reason = "robots" if (rule := robots.rule_against(url)) else None
        yield {"url": url, "reason": reason, "rule": rule, "anchor": link.anchor, "via": link.via}


def _document_facts(document: Document) -> Iterator[tuple[str, str]]:
    yield from ((name.capitalize(), value) for name in _METADATA if (value := getattr(document, name)))
    if kinds := [f"{kind} ({len(items)})" for kind, items in document.structured.items() if items]:
        yield "Structured", ", ".join(kinds)
    for name, value in document.fields.items():
        yield f"fields.{name}", "(no match)" if value in (None, []) else json.dumps(value, ensure_ascii=False)
