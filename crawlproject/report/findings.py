"""The rows that templates/findings.html lists."""

from __future__ import annotations

from crawlproject.model import HostRecord, SkipReason, Status, UrlRow
from crawlproject.outputs.listings.records import host_errors
from crawlproject.policy.payment import PAYMENT
from crawlproject.report.charts import Counts
from crawlproject.report.survey import Survey
from crawlproject.run.summary import LEFT_OUT

KINDS = {
    **{str(reason): words for reason, words in LEFT_OUT.items()},
    "blocked": ("forbidden by robots.txt", None),
    PAYMENT: ("for sale, with HTTP 402", None),
}
#: To click on.
UNSAFE = (SkipReason.METHOD, SkipReason.TEMPLATE, SkipReason.EXCLUDE, SkipReason.PRIVATE, SkipReason.ACTION)
_UNSENT: dict[str | None, str] = {SkipReason.METHOD: "not sent", SkipReason.TEMPLATE: "has holes"}


def answer(row: UrlRow) -> str:
    answered = row.http_status and row.status not in (Status.SKIPPED, Status.BLOCKED)
    return str(row.http_status) if answered else _UNSENT.get(row.reason, row.reason) or row.status.value


def errors(host: HostRecord) -> int:
    return host_errors(host)


def sources(row: UrlRow) -> list[tuple[str, str]]:
    """Each page that links to it, with its first anchor."""
    found = {source: anchor for source, anchor in reversed(row.inlinks or [[row.referrer or "", ""]]) if source}
    return list(reversed(found.items()))


def endpoints(survey: Survey) -> list[UrlRow]:
    return sorted(survey.endpoints.items(), key=lambda row: (row.reason == SkipReason.SCOPE, row.url))


def other_hosts(survey: Survey) -> list[tuple[str, Counts]]:
    return [(host.name, {Status.SKIPPED.value: sum(host.counts.values())}) for host in survey.other_hosts.items()[:4]]
