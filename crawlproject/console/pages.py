"""The pages that show a crawl. They change nothing."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeVar

from flask import Blueprint, abort, request

from crawlproject.config.table import read_option
from crawlproject.config.values import read_when
from crawlproject.console.backend import Backend
from crawlproject.console.diffs import marked
from crawlproject.console.lists import count_changes, find_broken, find_changes
from crawlproject.console.live import Snapshot
from crawlproject.console.markdown import as_html
from crawlproject.console.rendering import link_to, render
from crawlproject.errors import UsageError
from crawlproject.model import Change, HostRecord, Link, Status, UrlRow
from crawlproject.outputs.documents import documents_of
from crawlproject.outputs.history import History, find_row, last_run_start
from crawlproject.outputs.search.engine import search
from crawlproject.policy.history import state_at
from crawlproject.policy.urls import key_of, without_fragment
from crawlproject.report import why_text
from crawlproject.report.probe import probe
from crawlproject.report.why import look_into
from crawlproject.store.browse import HostFilter, find_hosts, find_urls, rows_matching
from crawlproject.store.crawls import Crawl

E = TypeVar("E", bound=StrEnum)

PAGE_SIZE = 50
_HITS = 20  # on a page of search results
_LAST_PAGE = 200
_MOST_LISTED = _LAST_PAGE * PAGE_SIZE
_FEW = 6
_MOST_VERSIONS = 200
_MOST_OUTLINKS = 300
_MOST_MARKDOWN = 50_000  # characters
_LONGEST_QUERY = 8000
_IN_SCOPE = tuple(status for status in Status if status is not Status.SKIPPED)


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
        views = (
            self.masthead, self.hosts, self.urls, self.search, self.url, self.diff, self.changes, self.broken,
            self.settings,
        )  # fmt: skip
        for view in views:
            routes.add_url_rule(f"/crawls/<path:name>/{view.__name__}", view_func=view)
        return routes

    def crawls(self) -> str:
        def with_suspects(crawl: Crawl) -> tuple[Snapshot, int | None]:
            snapshot, query = Snapshot(crawl, self._backend), (HostFilter.SUSPECT, "", 0, 1)
            found = self._backend.slowly(crawl, ("suspects", snapshot.stage), lambda: find_hosts(crawl, *query))
            return snapshot, found[1] if found else None

        crawls = sorted(map(with_suspects, self._backend.crawls()), key=lambda pair: not pair[0].workers)
        return render("crawls.html", crawls=crawls, place=self._backend.store.place)

    def masthead(self, name: str) -> str:
        return render("masthead.html", crawl=Snapshot(self._backend.crawl(name), self._backend))

    def overview(self, name: str) -> str:
        crawl = self._backend.crawl(name)
        troubled = self._backend.slowly(crawl, "troubled", lambda: find_hosts(crawl, HostFilter.TROUBLED, "", 0, _FEW))
        documents = self._backend.documents(crawl)
        return render("live.html", crawl=Snapshot(crawl, self._backend), documents=documents, troubled=troubled)

    def hosts(self, name: str) -> str:
        crawl, kind, text, skip = self._backend.crawl(name), _choice("show", HostFilter), _text("q"), _skip()
        snapshot, query = Snapshot(crawl, self._backend), (kind or HostFilter.ALL, text, skip, PAGE_SIZE)

        def find() -> tuple[list[HostRecord], int, dict[str, int]]:
            hosts, total = find_hosts(crawl, *query)
            return hosts, total, {host.name: crawl.urls.count_due([host.name], snapshot.cutoff) for host in hosts}

        found = self._backend.slowly(crawl, ("hosts", query, snapshot.stage), find)
        return render("hosts.html", crawl=snapshot, found=found, skip=skip, size=PAGE_SIZE)

    def urls(self, name: str) -> str:
        crawl, status, skip = self._backend.crawl(name), _choice("status", Status), _skip()
        # Skipped URLs are mostly links to other sites, and would bury the rest.
        statuses = (status,) if status else () if _text("q") else _IN_SCOPE
        query = (_text("q"), statuses, _text("host"), skip, PAGE_SIZE + 1)
        rows = self._backend.slowly(crawl, ("urls", query), lambda: find_urls(crawl, *query))
        return render("urls.html", crawl=Snapshot(crawl, self._backend), rows=rows, skip=skip, size=PAGE_SIZE)

    def search(self, name: str) -> str:
        """The one box finds a whole URL, a part of one, and words."""
        crawl, text, skip = self._backend.crawl(name), _text("q"), _skip(_HITS)
        is_address = re.fullmatch(r"https?://\S+", text, re.I) is not None
        if is_address and self._is_known(crawl, text):
            return self._url(crawl, text)
        rows = results = None
        if text:
            query = (text, (), "", 0, _FEW + 1)
            rows = self._backend.slowly(crawl, ("urls", query), lambda: find_urls(crawl, *query))
        if is_address and rows == []:
            return self._url(crawl, text)
        if text and not is_address:
            results = self._backend.slowly(crawl, ("search", text, skip), lambda: search([crawl], text, _HITS, skip))
        return render(
            "search.html", crawl=Snapshot(crawl, self._backend), text=text, is_address=is_address, rows=rows, few=_FEW,
            results=results, skip=skip, size=_HITS,
        )  # fmt: skip

    def _is_known(self, crawl: Crawl, typed: str) -> bool:
        try:
            return look_into(crawl, typed, lambda: self._backend.config(crawl)).known
        except UsageError:  # only the start of one
            return False

    def url(self, name: str) -> str:
        return self._url(self._backend.crawl(name), _text("url"))

    def _url(self, crawl: Crawl, typed: str) -> str:
        account, history, at = look_into(crawl, typed, lambda: self._backend.config(crawl)), History(crawl), _time("at")
        row = account.row
        if at is None:
            document = next((document for _, document in documents_of(crawl, [row])), None)
        else:
            history.check_reach(at)
            document = history.document_at(row, at)
        versions = list(history.version_records(row)) if row.log else []
        with_earlier = list(zip(versions, [None, *versions], strict=False))[::-1]
        links = next((links for _, links in crawl.pages.links_of([row.key])), [])
        whole = (document.markdown or document.text) if document else ""
        markdown = whole[:_MOST_MARKDOWN]
        return render(
            "url.html", crawl=Snapshot(crawl, self._backend), account=account, why=why_text.as_record(account),
            facts=list(why_text.facts_of(account)), document=document, at=at, markdown=markdown,
            is_cut=markdown != whole, html=as_html(markdown, row.url, link_to),
            versions=with_earlier[:_MOST_VERSIONS], version_count=len(versions),
            outlinks=_with_rows(crawl, links[:_MOST_OUTLINKS]), outlink_count=len(links),
        )  # fmt: skip

    def diff(self, name: str) -> str:
        """From the version of `since`, or of the last run's start, to that of `at`, or of now."""
        crawl = self._backend.crawl(name)
        history, row = History(crawl), find_row(crawl, _text("url"))
        since = _time("since") or last_run_start(crawl)
        history.check_reach(since)
        old, new = state_at(row, since), state_at(row, _time("at") or math.inf)
        unified = history.diff(row, old, new)
        diff = None if unified is None else marked(unified)
        return render("diff.html", crawl=Snapshot(crawl, self._backend), row=row, old=old, new=new, diff=diff)

    def changes(self, name: str) -> str:
        crawl, kind, skip = self._backend.crawl(name), _choice("show", Change), _skip()
        snapshot = Snapshot(crawl, self._backend)
        try:
            chosen = _time("since")
            if chosen is not None:
                History(crawl).check_reach(chosen)
        except UsageError as error:
            return render("changes.html", crawl=snapshot, fault=str(error))
        since = last_run_start(crawl) if chosen is None else chosen
        period = _text("since"), snapshot.stage  # as typed, since an age means another time at each request
        query = kind, skip, PAGE_SIZE + 1
        pages = self._backend.slowly(crawl, ("changes", period, query), lambda: find_changes(crawl, since, *query))
        counts = self._backend.slowly(crawl, ("change counts", period), lambda: count_changes(crawl, since))
        return render(
            "changes.html", crawl=snapshot, fault=None, since=since, pages=pages, counts=counts, skip=skip,
            size=PAGE_SIZE,
        )  # fmt: skip

    def broken(self, name: str) -> str:
        crawl, skip = self._backend.crawl(name), _skip()
        snapshot = Snapshot(crawl, self._backend)
        found = self._backend.slowly(crawl, ("broken", snapshot.stage), lambda: find_broken(crawl, _MOST_LISTED))
        targets = None if found is None else found[skip : skip + PAGE_SIZE + 1]
        return render("broken.html", crawl=snapshot, targets=targets, skip=skip, size=PAGE_SIZE)

    def settings(self, name: str) -> str:
        crawl, pattern = self._backend.crawl(name), _text("exclude")
        snapshot, dropped, fault = Snapshot(crawl, self._backend), None, None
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


def _time(argument: str) -> float | None:
    text = _text(argument)
    return read_when(text, "The time") if text else None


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
