"""The JSON routes. Their fields are public: add to them, and never take one away."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from flask import Blueprint, abort, request

from crawlproject.console.backend import Backend
from crawlproject.console.live import Snapshot
from crawlproject.crawldb.steering import SETTABLE
from crawlproject.model import Status
from crawlproject.outputs.documents import documents_of
from crawlproject.outputs.listings.records import host_record
from crawlproject.outputs.listings.status import status_record
from crawlproject.outputs.search.engine import search
from crawlproject.report.why import Account, look_into
from crawlproject.report.why_text import as_record
from crawlproject.store.browse import HostFilter, find_hosts
from crawlproject.store.crawls import Crawl
from crawlproject.times import iso

Json = dict[str, Any]
_MOST_ROWS = 1000


class Api:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def blueprint(self) -> Blueprint:
        routes = Blueprint("api", __name__, url_prefix="/api/crawls")
        routes.get("")(self.crawls)
        routes.get("/<path:name>")(self.status)
        for view in (self.live, self.hosts, self.why, self.document, self.search):
            routes.get(f"/<path:name>/{view.__name__}")(view)
        routes.post("/<path:name>/<any(pause, resume, stop):command>")(self.command)
        routes.post("/<path:name>/set")(self.set)
        routes.post("/<path:name>/accept")(self.accept)
        return routes

    def crawls(self) -> list[Json]:
        return [status_record(crawl) for crawl in self._backend.crawls()]

    def status(self, name: str) -> Json:
        return status_record(self._backend.crawl(name))

    def live(self, name: str) -> Json:
        crawl = Snapshot(self._backend.crawl(name), self._backend)
        workers = [
            {"machine": each.machine, "pid": each.pid, "hosts": each.report.hosts, "queued": each.report.queued,
             "in_flight": each.report.in_flight}
            for each in crawl.workers
        ]  # fmt: skip
        return {
            "state": crawl.state,
            "rate": round(crawl.rate, 2),
            "requested": crawl.tally,
            "waiting": crawl.counts[Status.UNFETCHED] + (crawl.due_again or 0),
            "workers": workers,
            "errors": [error._asdict() | {"at": iso(error.at)} for error in crawl.latest_errors()],
            "options": {option: getattr(crawl.options, option) for option in SETTABLE},
        }

    def hosts(self, name: str) -> list[Json]:
        crawl = self._backend.crawl(name)
        if (kind := request.args.get("show", HostFilter.ALL)) not in list(HostFilter):
            abort(400, f'"show" must be one of: {", ".join(HostFilter)}.')
        hosts, _ = find_hosts(crawl, HostFilter(kind), "", 0, _limit(100))
        return [host_record(host, crawl.store.now()) for host in hosts]

    def why(self, name: str) -> Json:
        return as_record(self._account(self._backend.crawl(name)))

    def document(self, name: str) -> Json:
        row = self._account(crawl := self._backend.crawl(name)).row
        if (document := next((document for _, document in documents_of(crawl, [row])), None)) is None:
            abort(404, f"{row.url} has no document. The route `why` says why not.")
        return asdict(document)

    def search(self, name: str) -> list[Json]:
        return [asdict(hit) for hit in search([self._backend.crawl(name)], request.args.get("q", ""), _limit(20)).hits]

    def command(self, name: str, command: str) -> Json:
        return {"workers": self._backend.command(self._backend.crawl(name), command)}

    def set(self, name: str) -> Json:
        options, host = _body()
        return {"workers": self._backend.set_options(self._backend.crawl(name), options, host)}

    def accept(self, name: str) -> Json:
        _, host = _body()
        self._backend.accept_changes(self._backend.crawl(name), host or "")
        return {"accepted": host}

    def _account(self, crawl: Crawl) -> Account:
        return look_into(crawl, request.args.get("url", ""), lambda: self._backend.config(crawl))


def _limit(default: int) -> int:
    if not 1 <= (limit := request.args.get("limit", default, type=int)) <= _MOST_ROWS:
        abort(400, f'"limit" must be from 1 to {_MOST_ROWS:,}.')
    return limit


def _body() -> tuple[Json, str | None]:
    """Its `host` comes apart from the rest."""
    body = request.get_json(force=True, silent=True)
    if not isinstance(body, dict) or not isinstance(host := body.pop("host", None), str | None):
        abort(400, 'Send a JSON object, such as {"host": "example.com", "delay": 5}.')
    return body, host
