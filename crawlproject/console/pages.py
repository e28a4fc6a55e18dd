"""The pages that show a crawl. They change nothing."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import islice
from typing import TypeVar

from flask import Blueprint, abort, request

from crawlproject.config.table import read_option
from crawlproject.console.backend import Backend
from crawlproject.console.live import Snapshot
from crawlproject.console.markdown import as_html
from crawlproject.console.rendering import link_to, render
from crawlproject.errors import UsageError
from crawlproject.model import Change, Link, Role, Status, UrlRow
from crawlproject.outputs.documents import documents_of
from crawlproject.outputs.listings.links import is_broken
from crawlproject.outputs.listings.records import ERRORS
from crawlproject.outputs.search.engine import search
from crawlproject.policy.urls import key_of, without_fragment
from crawlproject.report import why_text
from crawlproject.report.probe import probe
from crawlproject.report.why import look_into
from crawlproject.store.browse import HostFilter, count_changes, find_changes, find_hosts, find_urls, rows_matching
from crawlproject.store.crawls import Crawl

E = TypeVar("E", bound=StrEnum)

PAGE_SIZE = 50
_HITS = 20  # on a page of search results
_LAST_PAGE = 200
_FEW = 6
_MOST_OUTLINKS = 300
_MOST_MARKDOWN = 50_000  # characters
_LONGEST_QUERY = 8000
_IN_SCOPE = tuple(status for status in Status if status is not Status.SKIPPED)
_LINKED = (Role.PAGE, Role.SCRIPT, Role.ASSET)  # a 404 for what a script only might request breaks nothing


@dataclass(slots=True)
class Dropped:
    """What a new `exclude` pattern would drop."""

    examples: list[UrlRow] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)  # by present status
    documents: int = 0


class Pages:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def blueprint(self) -> Blueprint:
        routes = Blueprint("pages", __name__)
        routes.add_url_rule("/", view_func=self.crawls)
        routes.add_url_rule("/crawls/<path:name>", view_func=self.overview)
        for view in (self.hosts, self.urls, self.search, self.url, self.changes, self.broken, self.settings):
            routes.add_url_rule(f"/crawls/<path:name>/{view.__name__}", view_func=view)
        return routes

    def crawls(self) -> str:
        crawls = sorted(map(Snapshot, self._backend.crawls()), key=lambda each: not each.workers)
        return render("crawls.html", crawls=crawls, place=self._backend.store.place)

    def overview(self, name: str) -> str:
        crawl = self._backend.crawl(name)
        troubled = self._backend.slowly(crawl, "troubled", lambda: find_hosts(crawl, HostFilter.TROUBLED, "", 0, _FEW))
        return render("live.html", crawl=Snapshot(crawl), documents=self._backend.documents(crawl), troubled=troubled)

    def hosts(self, name: str) -> str:
        crawl, kind, text, skip = self._backend.crawl(name), _choice("show", HostFilter), _text("q"), _skip()
        query = (kind or HostFilter.ALL, text, skip, PAGE_SIZE)
        found = self._backend.slowly(crawl, ("hosts", query), lambda: find_hosts(crawl, *query))
        return render("hosts.html", crawl=Snapshot(crawl), found=found, skip=skip, size=PAGE_SIZE)

    def urls(self, name: str) -> str:
        crawl, status, skip = self._backend.crawl(name), _choice("status", Status), _skip()
        # Skipped URLs are mostly links to other sites, and would bury the rest.
        statuses = (status,) if status else () if _text("q") else _IN_SCOPE
        query = (_text("q"), statuses, _text("host"), skip, PAGE_SIZE + 1)
        rows = self._backend.slowly(crawl, ("urls", query), lambda: find_urls(crawl, *query))
        return render("urls.html", crawl=Snapshot(crawl), rows=rows, skip=skip, size=PAGE_SIZE)

    def search(self, name: str) -> str:
        """The one box finds a whole URL, a part of one, and words."""
        crawl, text, skip = self._backend.crawl(name), _text("q"), _skip(_HITS)
        if re.fullmatch(r"https?://\S+", text, re.I):
            return self._url(crawl, text)
        rows = results = None
        if text:
            query = (text, (), "", 0, _FEW + 1)
            rows = self._backend.slowly(crawl, ("urls", query), lambda: find_urls(crawl, *query))
            results = self._backend.slowly(crawl, ("search", text, skip), lambda: search([crawl], text, _HITS, skip))
        return render(
            "search.html", crawl=Snapshot(crawl), text=text, rows=rows, few=_FEW, results=results, skip=skip, size=_HITS
        )

    def url(self, name: str) -> str:
        return self._url(self._backend.crawl(name), _text("url"))

    def _url(self, crawl: Crawl, typed: str) -> str:
        account = look_into(crawl, typed, lambda: self._backend.config(crawl))
        document = next((document for _, document in documents_of(crawl, [account.row])), None)
        links = next((links for _, links in crawl.pages.links_of([account.row.key])), [])
        markdown = (document.markdown or document.text) if document else ""
        return render(
            "url.html", crawl=Snapshot(crawl), account=account, why=why_text.as_record(account),
            facts=list(why_text.facts_of(account)), document=document, markdown=markdown[:_MOST_MARKDOWN],
            is_cut=len(markdown) > _MOST_MARKDOWN, html=as_html(markdown[:_MOST_MARKDOWN], link_to),
            outlinks=_with_rows(crawl, links[:_MOST_OUTLINKS]), outlink_count=len(links),
        )  # fmt: skip

    def changes(self, name: str) -> str:
        crawl, kind, skip = self._backend.crawl(name), _choice("show", Change), _skip()
        snapshot = Snapshot(crawl)
        query = (since := snapshot.started or 0.0, kind, skip, PAGE_SIZE + 1)
        rows = self._backend.slowly(crawl, ("changes", query), lambda: find_changes(crawl, *query))
        counts = self._backend.slowly(crawl, ("change counts", since), lambda: count_changes(crawl, since))
        return render("changes.html", crawl=snapshot, rows=rows, counts=counts, skip=skip, size=PAGE_SIZE)

    def broken(self, name: str) -> str:
        crawl, skip = self._backend.crawl(name), _skip()

        def find() -> list[UrlRow]:
            rows = (row for row in crawl.rows_in(ERRORS) if is_broken(row) and row.role in _LINKED)
            return list(islice(rows, skip, skip + PAGE_SIZE + 1))

        rows = self._backend.slowly(crawl, ("broken", skip), find)
        return render("broken.html", crawl=Snapshot(crawl), rows=rows, skip=skip, size=PAGE_SIZE)

    def settings(self, name: str) -> str:
        crawl, pattern = self._backend.crawl(name), _text("exclude")
        snapshot, dropped, fault = Snapshot(crawl), None, None
        try:
            if pattern:
                patterns = read_option("exclude", [*snapshot.options.exclude, pattern])
                dropped = self._backend.slowly(crawl, ("probe", patterns), lambda: self._dropped(crawl, patterns))
        except UsageError as error:
            fault = str(error)
        return render("settings.html", crawl=snapshot, pattern=pattern, dropped=dropped, fault=fault)

    def _dropped(self, crawl: Crawl, patterns: tuple[str, ...]) -> Dropped:
        """Only a URL that matches the new pattern, which is the last, can be treated differently."""
        dropped, config = Dropped(), self._backend.config(crawl, exclude=patterns)
        for row, finding in probe(crawl, config, rows_matching(crawl, re.compile(patterns[-1]))):
            if finding["change"] == "rejected":
                dropped.counts[row.status] += 1
                dropped.documents += row.document
                dropped.examples += [row][: PAGE_SIZE - len(dropped.examples)]
        return dropped


def _with_rows(crawl: Crawl, links: list[Link]) -> list[tuple[Link, UrlRow | None]]:
    keys = [(key_of(link.url, link.variant), key_of(without_fragment(link.url))) for link in links]
    rows = {row.key: row for row in crawl.urls.get_many({key for pair in keys for key in pair})}
    return [(link, rows.get(whole) or rows.get(bare)) for link, (whole, bare) in zip(links, keys, strict=True)]


def _text(argument: str) -> str:
    if len(text := request.args.get(argument, "").strip()) > _LONGEST_QUERY:
        abort(400, f"That is over {_LONGEST_QUERY:,} characters long. Give less.")
    return text


def _choice(argument: str, kind: type[E]) -> E | None:
    if (text := _text(argument)) and text not in list(kind):
        abort(400, f'"{argument}" must be one of: {", ".join(kind)}.')
    return kind(text) if text else None


def _skip(size: int = PAGE_SIZE) -> int:
    if not 1 <= (page := request.args.get("page", 1, type=int)) <= _LAST_PAGE:
        abort(
            400, f"The console shows pages 1 to {_LAST_PAGE}. Narrow the list, or use the command line for all of it."
        )
    return (page - 1) * size
