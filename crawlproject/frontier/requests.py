"""A user's Scrapy requests, as they wait in the store."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from scrapy import Request, Spider
from xxhash import xxh3_64_hexdigest

from crawlproject.frontier.ticket import META_KEY, Ticket
from crawlproject.frontier.values import class_named, name_of, pack, unpack
from crawlproject.model import Link, Seed, UrlRow, Via
from crawlproject.policy.score import SEED_SCORE
from crawlproject.policy.urls import host_of, key_of, normalize, resolve

# What one download adds to `meta`, which a callback may pass on to the next request.
_NOT_KEPT = {META_KEY, "verbatim_url", "download_slot", "download_latency", "retry_times", "depth", "is_start_request"}


def as_seed(request: Request, spider: Spider) -> Seed:
    """Raises ValueError, saying why, if the request cannot be stored."""
    url, fields = _url(request), _fields(request, spider)
    stored = json.dumps(fields)
    special = request.dont_filter and any(name in fields for name in ("callback", "meta", "cb_kwargs", "cookies"))
    variant = _digest(stored) if special else _variant(request)
    return Seed(url, SEED_SCORE + request.priority, method=_method(request.method), request=stored, variant=variant)


def as_link(request: Request, spider: Spider, parent: UrlRow) -> Link:
    """Raises ValueError, saying why, if the request cannot be stored."""
    url, fields = _url(request), _fields(request, spider)
    stored, variant = json.dumps(fields), _variant(request)
    # Scrapy's filter never sees a start URL, so spiders may ask for it again with another callback.
    again = parent.via is Via.SEED and url == parent.url and fields.get("callback", "parse") != _callback(parent)
    if request.dont_filter or again:
        variant = _digest(parent.key + stored)  # the same each time, so that a crash does not double the request
    return Link(url, method=_method(request.method), score=request.priority or None, request=stored, variant=variant)


def redirected(row: UrlRow, target: str, status: int) -> Link:
    """The request that a redirect leads to, by the rules of the Fetch standard."""
    fields = unpack(json.loads(row.request or "{}"))
    method, dropped = fields.get("method", "GET"), set()
    if host_of(target) != row.host:
        dropped |= {"cookie", "authorization"}
        fields.pop("cookies", None)
    if (status == 303 and method != "HEAD") or (status in (301, 302) and method == "POST"):
        method, fields["method"], fields["body"] = "GET", "GET", b""
        dropped |= {"content-type", "content-length"}
    fields["headers"] = {
        name: value for name, value in fields.get("headers", {}).items() if name.lower() not in dropped
    }
    meta = fields.setdefault("meta", {})
    meta["redirect_urls"] = [*meta.get("redirect_urls", ()), row.url]
    meta["redirect_reasons"] = [*meta.get("redirect_reasons", ()), status]
    fields.pop("url", None)
    variant = _digest(row.key) if row.key != key_of(row.url) else ""  # as after a login, where the target has changed
    return Link(target, via=Via.REDIRECT, method=_method(method), request=json.dumps(pack(fields)), variant=variant)


def restore(ticket: Ticket, row: UrlRow, spider: Spider) -> Request:
    """Raises ValueError if the spider no longer has the callback."""
    fields = unpack(json.loads(row.request or "{}"))
    for name in fields.keys() & {"callback", "errback"}:
        if not callable(method := getattr(spider, fields[name], None)):
            raise ValueError(f"the spider {spider.name} has no method {fields[name]}")
        fields[name] = method
    if normalize(fields.get("url", "")) != row.url:
        fields["url"] = row.url
    fields["meta"] = {**fields.get("meta", {}), META_KEY: ticket, "verbatim_url": True, "depth": row.depth}
    kind = class_named(fields.pop("class", ""))
    kind = kind if kind and issubclass(kind, Request) else Request
    return kind(**{name: value for name, value in fields.items() if name in kind.attributes})


def _fields(request: Request, spider: Spider) -> dict[str, Any]:
    """Without those that are empty."""
    fields = {name: getattr(request, name) for name in request.attributes}
    fields["url"] = None if (url := resolve(request.url)) == normalize(request.url) else url
    fields["headers"] = {name.decode("latin-1"): values for name, values in request.headers.items()}
    fields["meta"] = {key: value for key, value in request.meta.items() if key not in _NOT_KEPT}
    fields["callback"], fields["errback"] = _name(request.callback, spider), _name(request.errback, spider)
    fields["class"] = None if type(request) is Request else name_of(type(request))
    packed: dict[str, Any] = pack({name: value for name, value in fields.items() if value})
    return packed


def _name(callback: Callable[..., Any] | None, spider: Spider) -> str | None:
    if callback is None:
        return None
    for name in (getattr(callback, "__name__", ""), *dir(type(spider))):
        if getattr(type(spider), name, None) is getattr(callback, "__func__", callback):
            return name
    raise ValueError("its callback and errback must be methods of the spider; pass values in cb_kwargs")


def _callback(row: UrlRow) -> str:
    return str(json.loads(row.request or "{}").get("callback", "parse"))


def _url(request: Request) -> str:
    if (url := normalize(request.url)) is None:
        raise ValueError("only http and https URLs are crawled")
    return url


def _method(method: str) -> str | None:
    return None if method == "GET" else method


def _variant(request: Request) -> str:
    plain = request.method == "GET" and not request.body
    return "" if plain else xxh3_64_hexdigest(request.method.encode() + b" " + request.body)


def _digest(text: str) -> str:
    return xxh3_64_hexdigest(text.encode())
