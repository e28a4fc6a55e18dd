"""What a crawl's methods give. The fields are those of the commands of the same names, and times are ISO 8601."""

from __future__ import annotations

from dataclasses import dataclass

from crawlproject.model import Change, Status, Via


@dataclass(frozen=True, slots=True)
class UrlRecord:
    url: str
    status: Status
    reason: str | None
    http_status: int | None
    content_type: str | None
    depth: int
    referrer: str | None
    via: Via
    method: str | None
    score: float
    fetched_at: str | None
    next_fetch: str | None
    interval: float | None
    redirect_to: str | None
    duplicate_of: str | None
    segment: str | None
    rule: str | None


@dataclass(frozen=True, slots=True)
class LinkRecord:
    """Only a broken link has the last four, which describe the URL that it `ends_at`."""

    source: str
    target: str
    anchor: str
    via: Via
    status: Status | None = None
    http_status: int | None = None
    error: str | None = None
    ends_at: str | None = None


@dataclass(frozen=True, slots=True)
class ChangeRecord:
    url: str
    change: Change
    status: Status
    at: str
    reason: str | None = None
    diff: str | None = None


@dataclass(frozen=True, slots=True)
class VersionRecord:
    at: str
    change: str  # new, changed, gone or metadata
    digest: str | None
    reason: str | None


@dataclass(frozen=True, slots=True)
class CrawlStatus:
    crawl: str
    urls: int
    counts: dict[str, int]  # by status
    skipped: dict[str, int]  # by reason
    running: bool
    last_run: str | None
    next_due: str | None
