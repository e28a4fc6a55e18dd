"""Answers that both the browser and the crawl want, kept so that the server gives each once."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from cachetools import TTLCache
from scrapy.http import Response

from crawlproject.limits import KIB, MIB
from crawlproject.model import Capture

_MOST_BYTES = 64 * MIB
_KEPT_STATUSES = frozenset({200, 301, 302, 307, 308, 404, 410})
_FORBIDS_REUSE = re.compile(r"no-cache|no-store|max-age=0*(?!\d)", re.I).search


def capture_for_browser(response: Response) -> Capture:
    """Unlike a stored response it has its cookies, which a page's scripts may read."""
    headers = [
        (name.decode("latin-1"), value.decode("latin-1"))
        for name, values in response.headers.items()
        for value in values
    ]
    return Capture(response.status, headers, response.body)


@dataclass(slots=True)
class _Entry:
    capture: Capture
    size: int
    has_row: bool  # the URL's row has had it


class ResponseCache:
    """The least recently used go first."""

    def __init__(self, lifetime: float, most_bytes: int = _MOST_BYTES) -> None:
        self._entries: TTLCache[str, _Entry] = TTLCache(most_bytes, lifetime, getsizeof=lambda entry: entry.size)

    def keep(self, url: str, capture: Capture, has_row: bool) -> None:
        self._entries.pop(url, None)
        if capture.status not in _KEPT_STATUSES or _size(url, capture) > self._entries.maxsize // 2:
            return
        capture = replace(capture, headers=[header for header in capture.headers if header[0].lower() != "set-cookie"])
        self._entries[url] = _Entry(capture, _size(url, capture), has_row)

    def for_page(self, url: str, is_file: bool) -> Capture | None:
        """Data is shared between pages only if a browser's own cache might share it (RFC 9111 §4.2)."""
        if (entry := self._entries.get(url)) is None:
            return None
        return entry.capture if is_file or (_is_uniform(entry.capture) and _is_lasting(entry.capture)) else None

    def for_row(self, url: str) -> Capture | None:
        """Once, since a row's next turn is there to look for changes. The routes of one document share it."""
        document, route, _ = url.partition("#")
        if (entry := self._entries.get(document)) is None or not _is_uniform(entry.capture, "origin"):
            return None
        if route:
            return entry.capture
        had, entry.has_row = entry.has_row, True
        return None if had else entry.capture


def _size(url: str, capture: Capture) -> int:
    return len(capture.body) + len(url) + sum(len(name) + len(value) for name, value in capture.headers) + 2 * KIB


def _is_uniform(capture: Capture, *aside: str) -> bool:
    return {name.strip() for name in (capture.header("vary") or "").lower().split(",")} <= {
        "",
        "accept-encoding",
        *aside,
    }


def _is_lasting(capture: Capture) -> bool:
    control = capture.header("cache-control") or ""
    return not _FORBIDS_REUSE(control) and ("max-age" in control or capture.header("last-modified") is not None)
