"""Stored responses as WARC 1.1 (ISO 28500:2017)."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from http.client import responses
from importlib.metadata import version
from io import BytesIO
from typing import BinaryIO

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from crawlproject.batching import batches
from crawlproject.config.sources import last_options
from crawlproject.crawldb.stored_robots import StoredRobots
from crawlproject.model import Capture, Status, UrlRow
from crawlproject.policy.urls import without_fragment
from crawlproject.progress import ProgressMeter
from crawlproject.store.crawls import Crawl
from crawlproject.store.pages import StoredPage
from crawlproject.terminal import counted, say

# Servers echo credentials, and hand out new ones, under many names.
_SECRET = re.compile(r"cookie|authorization|authentication|token|secret|password|session|api-?key|[cx]srf|jwt", re.I)
_FRAMING = ("content-length", "content-encoding", "transfer-encoding")
_LINE_BREAKS = re.compile(r"[\r\n\0]+")


class _VerbatimHeaders(StatusAndHeaders):  # type: ignore[misc]
    """warcio percent-encodes a whole value for one byte that is not ASCII, which breaks a `Location`."""

    def compute_headers_buffer(self, header_filter: object = None) -> None:
        self.headers_buff = self.to_str().encode("latin-1", "replace") + b"\r\n"


def write_warc(
    file: BinaryIO, crawl: Crawl, rows: Iterable[UrlRow], meter: ProgressMeter, name: str, gzip: bool
) -> None:
    """With `gzip` each record is a member of its own, so that readers can seek to it."""
    writer = WARCWriter(file, gzip=gzip, warc_version="1.1")
    about = {
        "software": f"crawlproject/{version('crawlproject')}",
        "format": "WARC File Format 1.1",
        "isPartOf": crawl.name,
        "description": "Bodies are decoded. Cookies and other credentials are left out of the headers.",
    }
    info = writer.create_warcinfo_record(_LINE_BREAKS.sub(" ", name.encode(errors="replace").decode()), about)
    writer.write_record(info)
    robots, redacted = StoredRobots(crawl, last_options(crawl.entry().options).agent), 0
    for batch in batches((row for row in rows if not _is_kept_out(row, robots)), 100):
        urls = {row.key: row.url for row in batch}
        for key, page in crawl.pages.get_many(urls):
            if page.redacted_by:
                redacted += 1
            else:
                _write_page(writer, urls[key], page, info.rec_headers["WARC-Record-ID"])
                meter.add()
    if redacted:
        say(f"Left out {counted(redacted, 'response')} that a pipeline has dropped or removed text from.")


def _is_kept_out(row: UrlRow, robots: StoredRobots) -> bool:
    was_withdrawn = row.opted_out or (row.noindex and row.revised is not None)
    return row.status in (Status.SKIPPED, Status.BLOCKED) or was_withdrawn or bool(robots.rule_against(row.url))


def _write_page(writer: WARCWriter, url: str, page: StoredPage, info_id: str) -> None:
    date = datetime.fromtimestamp(page.fetched_at, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    common = {"WARC-Date": date, "WARC-Warcinfo-ID": info_id}
    body = page.capture.body
    response = writer.create_warc_record(
        without_fragment(url), "response", BytesIO(body), len(body),
        warc_headers_dict=common, http_headers=_http_headers(page.capture),
    )  # fmt: skip
    writer.write_record(response)
    if page.dom:
        dom = page.dom.encode()
        refers = {**common, "WARC-Refers-To": response.rec_headers["WARC-Record-ID"]}
        kind = "text/html; charset=utf-8"
        # Under the page's own URL, pywb would take it for a capture, and replay it in place of the response.
        target = f"urn:rendered:{url}"
        writer.write_record(writer.create_warc_record(target, "conversion", BytesIO(dom), len(dom), kind, refers))


def _http_headers(capture: Capture) -> StatusAndHeaders:
    headers = [
        (_LINE_BREAKS.sub("", name), _LINE_BREAKS.sub(" ", value))
        for name, value in capture.headers
        if name.lower() not in _FRAMING and not _SECRET.search(name)
    ]
    status = f"{capture.status} {responses.get(capture.status, 'Unknown')}"
    return _VerbatimHeaders(status, [*headers, ("Content-Length", str(len(capture.body)))], "HTTP/1.1")
