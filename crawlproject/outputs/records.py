"""The rows that the listing commands print. Their fields are public: add to them, and never take one away."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from crawlproject.model import Status, UrlRow
from crawlproject.times import iso

if TYPE_CHECKING:
    from crawlproject.store.segments import Segment

URL_COLUMNS = (
    "url", "status", "reason", "http_status", "content_type", "depth", "referrer", "via", "method", "score",
    "fetched_at", "next_fetch", "interval", "redirect_to", "duplicate_of", "segment", "rule",
)  # fmt: skip
SEGMENT_COLUMNS = ("segment", "fetched", "generated", "counts", "created", "started", "finished")


def url_record(row: UrlRow) -> dict[str, Any]:
    record = {column: getattr(row, column, None) for column in URL_COLUMNS}
    scheduled = row.status is not Status.SKIPPED and row.due > 0
    return record | {"fetched_at": iso(row.fetched_at), "next_fetch": iso(row.due) if scheduled else None}


def segment_record(segment: Segment) -> dict[str, Any]:
    times = {name: iso(getattr(segment, name)) for name in ("created", "started", "finished")}
    counts = {"fetched": sum(segment.tally.values()), "generated": segment.generated, "counts": segment.tally}
    return {"segment": segment.name, **counts, **times}


def by_status(counts: Mapping[str, int]) -> dict[str, int]:
    """From counts by `UrlRow.state`. Every status is there, even if no URL has it."""
    total: Counter[str] = Counter()
    for state, count in counts.items():
        total[state.partition(":")[0]] += count
    return {status.value: total[status.value] for status in Status}


def by_skip_reason(counts: Mapping[str, int]) -> dict[str, int]:
    return {state.partition(":")[2]: count for state, count in sorted(counts.items()) if ":" in state}
