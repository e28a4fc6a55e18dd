"""The URLs among the values of a JSON text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import repeat
from typing import Any

from crawlproject.extract.links import Links
from crawlproject.model import Role

_URL = re.compile(r"(?:https?://|//(?=[\w-]+\.\w)|\.{0,2}/(?=[\w~@%?{:\[-]|\.\w))[^\s<>\"\\^|`*]*+", re.I).fullmatch
_REFERENCE = re.compile(r"(?:\?\w|[\w.~%-]++[/?]|[\w~%-]++\.[a-z]{2,5}$)[^\s<>\"\\]*+").fullmatch
_LINK_KEYS = frozenset({"href", "url", "link", "next", "prev", "previous"})
# Under these keys a URL identifies something, or is only the start of other URLs.
_NO_LINK_KEY = re.compile(r"@type|@vocab|\$schema|\$id|xmlns|base_?(?:url|uri|path)?|.*(?:prefix|pattern|regex)", re.I)
_NO_LINK_PARTS = ("@context", "servers")  # JSON-LD's vocabulary, and OpenAPI's base URLs
_HOLE = re.compile(r"[{}]|/:[a-zA-Z]|/\[").search
_ASSET = re.compile(
    r"\.(?:png|jpe?g|gif|webp|avif|svg|ico|bmp|css|woff2?|ttf|otf|eot|mp[34]|m4[av]|webm|og[gv]|wav|mov)(?:[?#]|$)",
    re.I,
).search
_SCRIPT = re.compile(r"\.m?js(?:[?#]|$)").search
_STRING = re.compile(r'("(?:[^"\\\n]++|\\.)*+"?)(\s*+:)?')
_WRITES = ("POST", "PUT", "PATCH", "DELETE")

_Value = tuple[str, str, str | None]


def add_json_links(links: Links, text: str) -> None:
    """Values count if they are spelt like URLs. Nothing is seen to request them, so they are guesses."""
    for key, value, method in _values(text):
        if not (_URL(value) or (key in _LINK_KEYS and _REFERENCE(value))) or _NO_LINK_KEY.fullmatch(key[-40:]):
            continue
        if method:
            links.add(value, Role.WRITE, method=method)
        else:
            links.add(value, guess_role(value))


def guess_role(reference: str) -> Role:
    """For a URL whose use is not known."""
    if _HOLE(reference):
        return Role.TEMPLATE
    if _ASSET(reference):
        return Role.ASSET
    return Role.SCRIPT if _SCRIPT(reference) else Role.GUESS


def is_url(text: str) -> bool:
    return _URL(text) is not None


def _values(text: str) -> Iterable[_Value]:
    """Each string that may be a URL, with its key, and the method that writes to it if its object names one."""
    found: list[_Value] = []
    try:
        _gather([("", json.loads(text, strict=False, parse_int=float))], None, found)
    except (ValueError, RecursionError):
        return _loose_values(text)
    return found


def _gather(members: Iterable[tuple[str, Any]], method: str | None, found: list[_Value]) -> None:
    for key, value in members:
        if (kind := type(value)) is str:
            if ("/" in value or key in _LINK_KEYS) and key not in _NO_LINK_PARTS:
                found.append((key, value, method))
        elif kind is dict and key not in _NO_LINK_PARTS:
            named = value.get("method")
            is_write = type(named) is str and named.upper() in _WRITES
            _gather(value.items(), named.upper() if is_write else None, found)
        elif kind is list and key not in _NO_LINK_PARTS:
            _gather(zip(repeat(key), value), method, found)


def _loose_values(text: str) -> Iterator[tuple[str, str, None]]:
    """For JSON lines, and for JSON that is wrapped, cut short or nested too deeply."""
    key = ""
    for found in _STRING.finditer(text):
        if found[2]:
            key = found[1][1:-1]
        elif "/" in found[1] or key in _LINK_KEYS:
            with suppress(ValueError):
                yield key, json.loads(found[1]), None
            key = ""
