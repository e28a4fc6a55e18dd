"""Sends each change of a crawl to a URL, at least once, signed as Standard Webhooks specifies."""

from __future__ import annotations

import hmac
import os
import threading
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote

import urllib3

from crawlproject.batching import batches, sized_batches
from crawlproject.errors import CrawlError, UsageError
from crawlproject.http.tls import client_context
from crawlproject.limits import KIB, MIB
from crawlproject.model import Change, Revision, UrlRow
from crawlproject.outputs.history import History, last_run_start
from crawlproject.outputs.index.follow import COMMIT_SECONDS, Tally, check_stop
from crawlproject.outputs.index.server import TRANSIENT_STATUSES, encode
from crawlproject.policy.urls import origin_of, resolve
from crawlproject.store.crawls import Crawl
from crawlproject.store.deliveries import Deliveries, Delivery, Fate, Position
from crawlproject.times import precise

SECRET_VARIABLE = "CRAWLPROJECT_WEBHOOK_SECRET"
_MOST_CHANGES, _MOST_BYTES = 100, MIB  # in one request
_LONGEST_DIFF = 256 * KIB
_RETRIES = 3


class _Entry(NamedTuple):
    key: str
    at: float
    change: dict[str, Any]


class Webhook:
    """Its URL may hold a secret, so neither the store nor a message has more of that than its origin."""

    def __init__(self, crawl: Crawl, url: str, ca_file: str | None) -> None:
        self.name = f"The webhook at {origin_of(resolve(url) or url)}"
        self._crawl = crawl
        self._url = resolve(url) or url
        self._key = _signing_key()
        self._headers = {"Content-Type": "application/json", "User-Agent": "crawlproject"}
        if auth := urllib3.util.parse_url(url).auth:
            self._headers |= urllib3.make_headers(basic_auth=unquote(auth))
        tls = client_context(ca_file) if self._url.startswith("https:") else None
        self._pool = urllib3.PoolManager(timeout=30.0, ssl_context=tls)
        self._deliveries = Deliveries(crawl, f"webhook {sha256(f'{crawl.id} {url}'.encode()).hexdigest()[:16]}")
        if self._deliveries.position().since is None:  # a new one hears of this run, and not of the whole past
            self._deliveries.save(Position(since=last_run_start(crawl)))

    def deliver(self, stop: threading.Event) -> Tally:
        """Send the changes that it has not accepted yet. Raises CrawlError if it does not take them."""
        tally, deliveries = Tally(), self._deliveries
        with deliveries.locked(partial(check_stop, stop, 0.2)):
            since, began = deliveries.position().since or 0.0, self._crawl.store.now()
            margin = COMMIT_SECONDS if deliveries.crawl_has_writer() else 0.0
            for entries in sized_batches(self._unsent(since), _size_of, _MOST_BYTES, _MOST_CHANGES):
                check_stop(stop)
                self._post([entry.change for entry in entries])
                deliveries.record({entry.key: Delivery(Fate.HELD, repr(entry.at)) for entry in entries})
                gone = sum(entry.change["change"] == Change.GONE for entry in entries)
                tally.sent, tally.deleted = tally.sent + len(entries) - gone, tally.deleted + gone
            deliveries.save(Position(since=max(since, began - margin)))
        return tally

    def _unsent(self, since: float) -> Iterator[_Entry]:
        history = History(self._crawl)
        for rows in batches(self._crawl.urls.revised_since(since)):
            sent = self._deliveries.get_many(row.key for row in rows)
            for row in rows:
                last_sent = float(sent[row.key].stamp) if row.key in sent else 0.0
                for earlier, revision in pairwise([None, *(row.log or ())]):
                    if revision and revision.change and revision.at >= since and revision.at > last_sent:
                        yield _Entry(row.key, revision.at, _described(history, row, earlier, revision))

    def _post(self, changes: list[dict[str, Any]]) -> None:
        body = encode({"crawl": self._crawl.name, "changes": changes})
        headers = self._headers | (signature_headers(self._key, body, time.time()) if self._key else {})
        retries = urllib3.Retry(
            total=_RETRIES, allowed_methods=None, status_forcelist=TRANSIENT_STATUSES, backoff_factor=0.5,
            raise_on_status=False, respect_retry_after_header=False,
        )  # fmt: skip
        try:
            response = self._pool.request(
                "POST", self._url, body=body, headers=headers, retries=retries, redirect=False, preload_content=False
            )
        except urllib3.exceptions.HTTPError as error:  # its message quotes the URL
            cause = type(getattr(error, "reason", None) or error).__name__
            raise CrawlError(f"{self.name} cannot be reached ({cause}).") from None
        response.close()
        if not 200 <= response.status < 300:
            raise CrawlError(f"{self.name} answered HTTP {response.status}.")


def _described(history: History, row: UrlRow, earlier: Revision | None, revision: Revision) -> dict[str, Any]:
    old, new = (one if one and one.change != Change.GONE else None for one in (earlier, revision))
    page = history.page(row, new or old) if history.may_show(row) else None
    diff = history.diff(row, old, new)
    if diff and len(diff) > _LONGEST_DIFF:
        diff = diff[:_LONGEST_DIFF].rpartition("\n")[0] + "\n\\ The rest is left out.\n"
    about = {"at": precise(revision.at), "reason": revision.reason}
    return {"url": row.url, "change": revision.change, "title": page.title if page else None, "diff": diff, **about}


def _size_of(entry: _Entry) -> int:
    return len(entry.change["diff"] or "")


def _signing_key() -> bytes | None:
    """The standard's secrets are `whsec_` and base64. Its libraries also take the base64 alone."""
    secret = os.environ.get(SECRET_VARIABLE, "").strip().removeprefix("whsec_")
    try:
        return b64decode(secret + "=" * (-len(secret) % 4), validate=True) if secret else None
    except ValueError:
        raise UsageError(f"{SECRET_VARIABLE} must be whsec_ and base64, as from: openssl rand -base64 32") from None


def signature_headers(key: bytes, body: bytes, now: float) -> dict[str, str]:
    """A request that is sent again has the same id, by which a receiver can tell."""
    identifier, timestamp = f"msg_{sha256(body).hexdigest()[:32]}", str(int(now))
    signature = b64encode(hmac.digest(key, f"{identifier}.{timestamp}.".encode() + body, "sha256")).decode()
    return {"webhook-id": identifier, "webhook-timestamp": timestamp, "webhook-signature": f"v1,{signature}"}
