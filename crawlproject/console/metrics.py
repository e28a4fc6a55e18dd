"""/metrics, in Prometheus's text format."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from flask import Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from crawlproject.console.backend import Backend
from crawlproject.console.live import Snapshot
from crawlproject.model import Status
from crawlproject.store.browse import HostFilter, find_hosts
from crawlproject.store.crawls import Crawl

_PATIENCE_SECONDS = 4.0  # Prometheus allows 10 for the whole of it
_TROUBLES = (HostFilter.SLOW, HostFilter.PAUSED, HostFilter.SUSPECT)
#: Each metric's help and its labels besides `crawl`.
_METRICS = {
    "documents": ("Current documents.", []),
    "urls": ("URLs in the crawl database.", ["status"]),
    "requests_total": ("URLs that the current or last run has requested, by their outcome.", ["status"]),
    "workers": ("Processes that are running the crawl.", []),
    "paused": ("1 while the run is paused.", []),
    "queued_urls": ("URLs in the workers' queues.", []),
    "requests_in_flight": ("Requests that wait for a response.", []),
    "troubled_hosts": ("Hosts that are slow, paused or suspect.", ["kind"]),
    "run_start_time_seconds": ("When the current or last run began.", []),
    "last_success_time_seconds": ("When a run last came to its end without an error.", []),
}


class Metrics(Collector):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def metrics(self) -> Response:
        return Response(generate_latest(self), content_type=CONTENT_TYPE_LATEST)

    def collect(self) -> Iterable[Metric]:
        families = {
            name: (CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily)(
                f"crawlproject_{name}", text, labels=["crawl", *labels]
            )
            for name, (text, labels) in _METRICS.items()
        }
        for crawl in self._backend.crawls():
            for name, value, *labels in self._samples(crawl):
                if value is not None:
                    families[name].add_metric([crawl.name, *labels], value)
        return families.values()

    def _samples(self, crawl: Crawl) -> Iterator[tuple[str, float | None, *tuple[str, ...]]]:
        def count_troubled() -> dict[str, int]:
            return {kind: find_hosts(crawl, kind, "", 0, 1)[1] for kind in _TROUBLES}

        now = Snapshot(crawl, self._backend)
        yield "documents", self._backend.documents(crawl, patience=_PATIENCE_SECONDS)
        yield from (("urls", count, status) for status, count in now.counts.items())
        yield from (("requests_total", now.tally[status], status.value) for status in Status if status != "unfetched")
        yield "workers", len(now.workers)
        yield "paused", now.state == "paused"
        yield "queued_urls", sum(worker.report.queued for worker in now.workers)
        yield "requests_in_flight", sum(worker.report.in_flight for worker in now.workers)
        troubled = self._backend.slowly(crawl, "troubled counts", count_troubled, patience=_PATIENCE_SECONDS) or {}
        yield from (("troubled_hosts", count, str(kind)) for kind, count in troubled.items())
        yield "run_start_time_seconds", now.started
        yield "last_success_time_seconds", now.entry.succeeded_at
