"""One of Nutch's CrawlDatum records, as a row of our crawl database."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from crawlproject.model import Status, UrlRow, Via
from crawlproject.nutch.dates import moment_of
from crawlproject.policy.media import media_type
from crawlproject.policy.urls import key_of, normalize

#: In the order of Nutch's codes, from 1.
_STATUSES = {
    "db_unfetched": Status.UNFETCHED,
    "db_fetched": Status.FETCHED,
    "db_gone": Status.GONE,
    "db_redir_temp": Status.REDIRECTED,
    "db_redir_perm": Status.REDIRECTED,
    "db_notmodified": Status.NOTMODIFIED,
    "db_duplicate": Status.DUPLICATE,
    "db_orphan": Status.FETCHED,
    "db_parse_failed": Status.FAILED,
}
_BY_CODE = {str(code): status for code, status in enumerate(_STATUSES.values(), 1)}
_BOOKKEEPING = re.compile(r"_.*_|nutch\..*|Content-Type|fixedInterval").fullmatch
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_MOVED = re.compile(r"(?:temp_)?moved\(\d+\), lastModified=-?\d+(?:: |, args\[0\]=)(\S+?)(?:, args.*)?").fullmatch
_LARGEST = 2**31


def row_from(record: Mapping[str, Any], now: float) -> UrlRow:
    """The record's keys are those of Nutch's JSON, in lower case. Raises ValueError, saying what is wrong."""
    url = normalize(_text(record.get("url")))
    if url is None:
        raise ValueError(f'"{re.sub(r"//[^/]*@", "//", _text(record.get("url")))[:200]}" is not an http or https URL.')
    name, code = _text(record.get("statusname")).lower(), _text(record.get("statuscode"))
    status = _STATUSES.get(name) or _BY_CODE.get(code)
    if status is None:
        raise ValueError(f'the status is "{(name or code)[:50]}". Expected one such as db_fetched.')
    found = record.get("metadata")
    metadata = {_text(key): _text(value) for key, value in found.items()} if isinstance(found, dict) else {}
    row = UrlRow(key_of(url), url, status, score=_number(record, "score"))
    row.interval = _number(record, "retryintervalseconds") or None
    row.metadata = {key: value for key, value in metadata.items() if key and not _BOOKKEEPING(key)} or None
    if depth := int(_number(metadata, "_depth_")):  # from the plugin scoring-depth, for which a seed has depth 1
        row.depth, row.via = depth - 1, Via.SEED if depth == 1 else Via.LINK
    if status is not Status.UNFETCHED:
        _describe_fetch(row, _text(record.get("fetchtime")), metadata, now)
    return row


def _describe_fetch(row: UrlRow, fetch_time: str, metadata: Mapping[str, str], now: float) -> None:
    try:
        row.due = min(max(moment_of(fetch_time), 0.0), now + _LARGEST)  # in a crawldb it is the time of the next fetch
    except (ValueError, OverflowError):
        example = "Sat Jan 31 09:00:00 UTC 2026"
        raise ValueError(f'the fetch time is "{fetch_time[:50]}". Expected one such as {example}.') from None
    row.fetched_at = max(min(row.due - (row.interval or 0.0), now), 0.0)
    row.http_status = int(_number(metadata, "nutch.protocol.code")) or None
    row.content_type = media_type(metadata.get("Content-Type")) or None
    row.elapsed = _number(metadata, "_rs_") / 1000 or None
    answer = metadata.get("_pst_", "")
    if row.status is Status.REDIRECTED and (moved := _MOVED(answer)):
        row.redirect_to = normalize(moved[1], row.url)
    elif row.status is Status.GONE and answer.startswith("robots_denied"):
        row.status, row.fetched_at, row.due = Status.BLOCKED, None, 0.0  # our agent may be allowed
    elif row.status is Status.FAILED:
        row.reason, row.rule = "parse", "Nutch could not parse it"


def _text(value: object) -> str:
    return "" if value is None else _UNSTORABLE.sub("", str(value)).strip()


def _number(record: Mapping[str, Any], name: str) -> float:
    """0 if it is missing. Nutch's scores are sometimes NaN."""
    text = _text(record.get(name))
    try:
        number = float(text or 0)
    except ValueError:
        raise ValueError(f'"{text[:50]}" stands where a number such as 1.5 is expected.') from None
    return min(number, _LARGEST) if number > 0 else 0.0
