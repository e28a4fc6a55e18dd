"""A user's Scrapy requests, as they wait in the store. They are kept as JSON, never as pickles."""

from __future__ import annotations

import json
from typing import Any

from scrapy import Request, Spider
from scrapy.utils.request import request_from_dict
from xxhash import xxh3_64_hexdigest

from crawlproject.frontier.ticket import META_KEY, Ticket
from crawlproject.model import Link, Seed, UrlRow, Via
from crawlproject.policy.urls import host_of, key_of, normalize

_NOT_KEPT = (META_KEY, "verbatim_url", "download_slot", "download_latency", "retry_times")


def as_seed(request: Request, spider: Spider) -> Seed:
    """Raises ValueError, saying why, if the request cannot be stored."""
    url, stored = _url(request), _dump(request, spider)
    return Seed(url, method=_method(request.method), request=stored, variant=_variant(request.method, request.body))


def as_link(request: Request, spider: Spider, parent: UrlRow) -> Link:
    """Raises ValueError, saying why, if the request cannot be stored."""
    url, stored = _url(request), _dump(request, spider)
    # The same parent gives the same variant again, so that a crash does not double the request.
    variant = _digest(parent.key + stored) if request.dont_filter else _variant(request.method, request.body)
    return Link(url, method=_method(request.method), request=stored, variant=variant)


def redirected(row: UrlRow, target: str, status: int) -> Link:
    """The request that a redirect leads to, by the rules of the Fetch standard."""
    fields = json.loads(row.request or "{}")
    method, dropped = fields["method"], {"cookie", "authorization"} if host_of(target) != row.host else set()
    if (status == 303 and method != "HEAD") or (status in (301, 302) and method == "POST"):
        fields["method"], fields["body"] = "GET", ""
        dropped |= {"content-type", "content-length"}
    fields["headers"] = {name: values for name, values in fields["headers"].items() if name.lower() not in dropped}
    variant = _digest(row.key) if row.key != key_of(row.url) else ""
    return Link(target, via=Via.REDIRECT, method=_method(fields["method"]), request=json.dumps(fields), variant=variant)


def restore(ticket: Ticket, row: UrlRow, spider: Spider) -> Request:
    """Raises ValueError if the spider no longer has the callback."""
    fields = json.loads(row.request or "{}")
    fields["url"], fields["body"] = row.url, fields["body"].encode("latin-1")
    fields["headers"] = {name: [v.encode("latin-1") for v in values] for name, values in fields["headers"].items()}
    fields["meta"] |= {META_KEY: ticket, "verbatim_url": True, "depth": row.depth}
    return request_from_dict(fields, spider=spider)


def _dump(request: Request, spider: Spider) -> str:
    fields: dict[str, Any] = request.to_dict(spider=spider)
    del fields["url"]
    fields.pop("_class", None)
    fields["body"] = request.body.decode("latin-1")
    fields["headers"] = {
        name.decode("latin-1"): [value.decode("latin-1") for value in values]
        for name, values in request.headers.items()
    }
    fields["meta"] = {key: value for key, value in request.meta.items() if key not in _NOT_KEPT}
    try:
        return json.dumps(fields)
    except TypeError as error:
        raise ValueError(f"its meta and cb_kwargs must be plain data: {error}") from None


def _url(request: Request) -> str:
    if (url := normalize(request.url)) is None:
        raise ValueError("only http and https URLs are crawled")
    return url


def _method(method: str) -> str | None:
    return None if method == "GET" else method


def _variant(method: str, body: bytes) -> str:
    return "" if method == "GET" and not body else xxh3_64_hexdigest(method.encode() + b" " + body)


def _digest(text: str) -> str:
    return xxh3_64_hexdigest(text.encode())
