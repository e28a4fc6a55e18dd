"""A user's requests, values and items as JSON, in which form they wait in the store.

Nothing is pickled. Reading a value imports no module that it names, and builds only classes that are already loaded.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from itemadapter import ItemAdapter
from scrapy import Request, Spider
from xxhash import xxh3_64_hexdigest

from crawlproject.fetch.errors import FetchError
from crawlproject.fetch.responses import Hop, after_redirect
from crawlproject.fetch.state import META_KEY, RequestState
from crawlproject.model import Link, Seed, UrlRow, Via
from crawlproject.policy.credentials import credential_sites, is_among
from crawlproject.policy.score import SEED_SCORE
from crawlproject.policy.urls import key_of, normalize, resolve, without_fragment
from crawlproject.terminal import say

# What Scrapy's components add to `meta`. It does not tell one request from another, so it is stored apart.
_INCIDENTAL = {"verbatim_url", "download_slot", "download_latency", "retry_times", "depth", "is_start_request"}

_PAGE_METHOD = "scrapy_playwright.page:PageMethod"
_TAG = "$"
_AS_TEXT: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "bytes": (bytes, lambda value: value.decode("latin-1"), lambda text: text.encode("latin-1")),
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "timedelta": (timedelta, lambda value: str(value.total_seconds()), lambda text: timedelta(seconds=float(text))),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
}
_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}


class Notes(NamedTuple):
    """What a pass stores with a request."""

    identity: str | None = None
    shares_url: bool = False


class StoredForm:
    """Raises ValueError if it is no http or https request."""

    def __init__(self, request: Request, spider: Spider, jar_header: bytes | None = None) -> None:
        self.url, self.method, self.variant = _url(request), _method(request.method), _variant(request)
        self.obstacle: str | None = None  # why it cannot be stored
        self._request = request
        try:
            self.fields = _fields(request, spider, jar_header)
        except ValueError as why:
            self.obstacle, self.fields = str(why), {"in_memory": request.method}
        self.json = json.dumps(self.fields)

    @property
    def start_variant(self) -> str:
        is_special = not self.fields.keys().isdisjoint(("callback", "meta", "cb_kwargs", "cookies"))
        return digest(self.json) if self._request.dont_filter and is_special else self.variant

    def with_notes(self, notes: Notes) -> str:
        request, fields = self._request, {**self.fields, "notes": notes}
        if self.obstacle is None:
            fields["incidental"] = pack({key: request.meta[key] for key in _INCIDENTAL & request.meta.keys()})
            if request.url != self.url and "@" not in request.url.split("/", 3)[2]:
                fields["url"] = request.url
        return json.dumps(fields)


def notes_of(row: UrlRow) -> Notes:
    return Notes(*json.loads(row.request or "{}").get("notes", ()))


def as_seed(request: Request, spider: Spider) -> Seed:
    """For a subclass of the site spider. Raises ValueError, saying why, if the request cannot be stored."""
    form = _storable(request, spider)
    score = SEED_SCORE + request.priority
    return Seed(form.url, score, method=form.method, request=form.json, variant=form.start_variant)


def as_link(request: Request, spider: Spider, parent: UrlRow) -> Link:
    """For a subclass of the site spider. Raises ValueError, saying why, if the request cannot be stored."""
    form = _storable(request, spider)
    # Scrapy's filter never sees a start URL, so spiders may ask for it again with another callback.
    again = parent.via is Via.SEED and form.url == parent.url
    again = again and form.fields.get("callback", "parse") != _callback(parent)
    # The same each time, so that a crash does not double the request.
    variant = digest(parent.key + form.json) if request.dont_filter or again else form.variant
    return Link(form.url, method=form.method, score=request.priority or None, request=form.json, variant=variant)


def _storable(request: Request, spider: Spider) -> StoredForm:
    form = StoredForm(request, spider)
    if form.obstacle is not None:
        raise ValueError(form.obstacle)
    return form


def redirected(row: UrlRow, target: str, status: int) -> Link:
    """The request that a redirect leads to, by the rules of the Fetch standard."""
    fields = unpack(json.loads(row.request or "{}"))
    given = fields.get("headers", {})
    hop = Hop(row.url, target, status)
    method, headers, body = after_redirect(hop, fields.get("method", "GET"), given, fields.get("body", b""))
    if not is_among(target, credential_sites(row.host, [row.url])):
        fields.pop("cookies", None)
    elif "Cookie" in given:  # the spider's own, which no jar holds
        headers["Cookie"] = given["Cookie"]
    fields.update(method=method, headers=headers, body=body)
    meta = fields.setdefault("meta", {})
    meta["redirect_urls"] = [*meta.get("redirect_urls", ()), row.url]
    meta["redirect_reasons"] = [*meta.get("redirect_reasons", ()), status]
    fields.pop("url", None)
    variant = digest(row.key) if row.key != key_of(row.url) else ""  # as after a login, where the target has changed
    return Link(target, via=Via.REDIRECT, method=_method(method), request=json.dumps(pack(fields)), variant=variant)


def restore(state: RequestState, spider: Spider) -> Request:
    """The request for a row. Raises FetchError if it cannot be rebuilt, as when its callback has gone."""
    assert state.row is not None
    return state.request(state.row.url) if state.row.request is None else restore_row(state.row, spider)


def restore_row(row: UrlRow, spider: Spider) -> Request:
    try:
        return _restore(row, spider)
    except Exception as error:
        raise FetchError("callback", str(error) or repr(error)) from None


def names_row(url: str, row: UrlRow) -> bool:
    """It does not if a normaliser has given the row another URL."""
    return without_fragment(normalize(url) or "") == without_fragment(row.url)


def _restore(row: UrlRow, spider: Spider) -> Request:
    fields = unpack(json.loads(row.request or "{}"))
    if "in_memory" in fields:
        raise ValueError("its request waited in the memory of another process")
    for name in fields.keys() & {"callback", "errback"}:
        method = getattr(spider, fields[name], None)
        if not callable(method):
            raise ValueError(f"the spider {spider.name} has no method {fields[name]}")
        fields[name] = method
    if not names_row(fields.get("url", ""), row):
        fields["url"] = row.url
    meta = {**fields.get("meta", {}), "depth": row.depth, **fields.get("incidental", {})}
    request = _build(class_named(fields.pop("class", "")), {**fields, "meta": {**meta, "verbatim_url": True}})
    if "verbatim_url" not in meta:  # a copy of `meta` would pass it on, and with it another fingerprint
        del request.meta["verbatim_url"]
    return request


def _build(kind: type | None, fields: dict[str, Any]) -> Request:
    kind = kind if kind and issubclass(kind, Request) else Request
    try:
        return kind(**{name: value for name, value in fields.items() if name in kind.attributes})
    except Exception:  # a constructor of its own, with which `Request.replace` fails too
        request = Request(**{name: value for name, value in fields.items() if name in Request.attributes})
        _warn_once(name_of(kind))
        return request


@cache
def _warn_once(kind: str) -> None:
    say(f"{kind} cannot be built from its attributes, so its requests are sent as plain Requests.")


def _fields(request: Request, spider: Spider, jar_header: bytes | None) -> dict[str, Any]:
    """Without those that are empty."""
    fields = {name: getattr(request, name) for name in request.attributes}
    url = resolve(request.url)
    fields["url"] = None if url == normalize(request.url) else url
    fields["headers"] = {name.decode("latin-1"): values for name, values in request.headers.items()}
    if fields["headers"].get("Cookie") == [jar_header]:
        del fields["headers"]["Cookie"]
    fields["meta"] = {key: value for key, value in request.meta.items() if key != META_KEY and key not in _INCIDENTAL}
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
    raise ValueError("a stored callback and errback must be methods of the spider")


def _callback(row: UrlRow) -> str:
    return str(json.loads(row.request or "{}").get("callback", "parse"))


def _url(request: Request) -> str:
    url = normalize(request.url)
    if url is None:
        raise ValueError("only http and https URLs are crawled")
    return url


def _method(method: str) -> str | None:
    return None if method == "GET" else method


def _variant(request: Request) -> str:
    plain = request.method == "GET" and not request.body
    return "" if plain else xxh3_64_hexdigest(request.method.encode() + b" " + request.body)


def digest(text: str) -> str:
    return xxh3_64_hexdigest(text.encode())


def pack(value: Any) -> Any:
    """Gives plain JSON data. Raises ValueError for what cannot be stored."""
    try:
        return _pack(value)
    except RecursionError:
        raise ValueError("a value that contains itself cannot be stored") from None


def _pack(value: Any) -> Any:
    if isinstance(value, Enum):
        return {_TAG: "enum", "class": name_of(type(value)), "value": _pack(value.value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value) is list:
        return list(map(_pack, value))
    if isinstance(value, dict):
        if _TAG not in value and all(type(key) is str for key in value):
            return {key: _pack(item) for key, item in value.items()}
        return {_TAG: "dict", "value": [[_pack(key), _pack(item)] for key, item in value.items()]}
    for tag, (kind, write, _) in _AS_TEXT.items():
        if isinstance(value, kind):
            return {_TAG: tag, "value": write(value)}
    if type(value) in _COLLECTIONS.values():
        return {_TAG: type(value).__name__, "value": list(map(_pack, value))}
    if name_of(type(value)) == _PAGE_METHOD and isinstance(value.method, str):
        return {_TAG: "page_method", "value": _pack([value.method, list(value.args), value.kwargs])}
    if ItemAdapter.is_item(value):
        return {_TAG: "item", "class": name_of(type(value)), "value": _pack(dict(ItemAdapter(value)))}
    raise ValueError(f"a value of type {type(value).__name__} cannot be stored")


def unpack(data: Any) -> Any:
    if isinstance(data, list):
        return list(map(unpack, data))
    if not isinstance(data, dict):
        return data
    if _TAG not in data:
        return {key: unpack(item) for key, item in data.items()}
    tag, value = data[_TAG], unpack(data["value"])
    if tag in _AS_TEXT:
        return _AS_TEXT[tag][2](value)
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](value)
    if tag == "dict":
        return dict(value)
    if tag == "page_method":
        from scrapy_playwright.page import PageMethod

        method, args, kwargs = value
        return PageMethod(method, *args, **kwargs)
    kind = class_named(data["class"])
    if tag == "enum":
        return kind(value) if kind and issubclass(kind, Enum) else value
    return _item(kind, value)


def _item(kind: type | None, fields: Mapping[str, Any]) -> Any:
    """Its fields, as a dict, if its class has since gone or changed."""
    try:
        return kind(**fields) if kind and ItemAdapter.is_item_class(kind) else fields
    except (TypeError, KeyError, ValueError):
        return fields


def name_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def class_named(name: str) -> type | None:
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found if isinstance(found, type) else None
