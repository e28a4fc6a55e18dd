"""The rows that the listing commands print. Their fields are public: add to them, and never take one away."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from crawlproject.model import HostRecord, Status, UrlRow
from crawlproject.times import iso

if TYPE_CHECKING:
    from crawlproject.store.segments import Segment

URL_COLUMNS = (
    "url", "status", "reason", "http_status", "content_type", "depth", "referrer", "via", "method", "score",
    "fetched_at", "next_fetch", "interval", "redirect_to", "duplicate_of", "segment", "rule",
)  # fmt: skip
SEGMENT_COLUMNS = ("segment", "fetched", "generated", "counts", "created", "started", "finished")
CHANGE_COLUMNS = ("url", "change", "status", "at", "reason")
HISTORY_COLUMNS = ("at", "change", "digest", "reason")
LINK_COLUMNS = ("source", "target", "anchor", "via")
BROKEN_LINK_COLUMNS = (*LINK_COLUMNS, "status", "http_status", "error", "ends_at")
HOST_COLUMNS = (
    "host", "counts", "skipped", "delay", "robots", "robots_error", "robots_fetched_at", "requests", "response_time",
    "errors", "last_error", "paused", "paused_until", "traps", "suspect", "suspect_since", "failed_requests",
)  # fmt: skip
#: What the progress line, the summary, `hosts` and the report count as an error.
ERRORS = (Status.GONE, Status.RETRY, Status.FAILED)


def count_errors(counts: Mapping[str, int]) -> int:
    """From counts of URLs by status."""
    return sum(counts.get(status, 0) for status in ERRORS)


def host_errors(host: HostRecord) -> int:
    """Until one of its pages is requested there are only failed requests to count, as for robots.txt."""
    return host.health.errors if host.visited_at is None else count_errors(host.counts)


def url_record(row: UrlRow) -> dict[str, Any]:
    record = {column: getattr(row, column, None) for column in URL_COLUMNS}
    scheduled = row.status is not Status.SKIPPED and row.due > 0
    return record | {"fetched_at": iso(row.fetched_at), "next_fetch": iso(row.due) if scheduled else None}


def segment_record(segment: Segment) -> dict[str, Any]:
    times = {name: iso(getattr(segment, name)) for name in ("created", "started", "finished")}
    counts = {"fetched": sum(segment.tally.values()), "generated": segment.generated, "counts": segment.tally}
    return {"segment": segment.name, **counts, **times}


def is_crawled(host: HostRecord) -> bool:
    """Every host that is linked to has a record, but most have only skipped rows."""
    return any(not state.startswith(Status.SKIPPED) for state in host.counts)


def host_record(host: HostRecord, now: float) -> dict[str, Any]:
    health, paused = host.health, host.paused is not None and host.ready > now
    return {
        "host": host.name,
        "counts": by_status(host.counts),
        "skipped": by_skip_reason(host.counts),
        "delay": health.delay if health.requests else None,
        "robots": _robots_state(host),
        "robots_error": health.robots_error,
        "robots_fetched_at": iso(max((file.fetched_at for file in host.robots), default=None)),
        "requests": health.requests,
        "response_time": round(health.seconds / health.requests, 4) if health.requests else None,
        "errors": host_errors(host),
        "last_error": health.last_error,
        "paused": host.paused if paused else None,
        "paused_until": iso(host.ready) if paused else None,
        "traps": host.traps,
        "suspect": host.suspect and host.suspect.reason,
        "suspect_since": iso(host.suspect.since if host.suspect else None),
        "failed_requests": health.errors,
    }


def _robots_state(host: HostRecord) -> str:
    if host.health.robots_error:
        return "unreachable"
    if any(200 <= file.http_status < 300 for file in host.robots):
        return "found"
    return "none" if host.robots else "unread"


def by_status(counts: Mapping[str, int]) -> dict[str, int]:
    """From counts by `UrlRow.state`. Every status is there, even if no URL has it."""
    total: Counter[str] = Counter()
    for state, count in counts.items():
        total[state.partition(":")[0]] += count
    return {status.value: total[status.value] for status in Status}


def by_skip_reason(counts: Mapping[str, int]) -> dict[str, int]:
    return {state.partition(":")[2]: count for state, count in sorted(counts.items()) if ":" in state}
