"""How a sign-in URL, a sign-out URL and a sign-in form are recognised."""

from __future__ import annotations

import html
import re
from collections.abc import Container, Iterator

from crawlproject.policy import link_words as words
from crawlproject.policy.link_words import UrlParts, account_verb, joined, parts_of
from crawlproject.policy.urls import host_of, target_of

_NAMING_PARAMETERS = words.POSSIBLE_DISPATCHERS | {"title", "view", "route", "controller", "page"}
_SIGN_OUT = re.compile(r"(?<![a-z])(?:log|sign)[-_]?(?:out|off)(?![a-z])|sessions?/(?:destroy|end)\b", re.I).search
_PROVIDER_PAGES = ("sso", "saml", "saml2", "authorize")
_PROVIDER_HOSTS = ("login", "signin", "sso", "auth", "idp")
_PERMANENT = (301, 308)
_INPUTS = re.compile(
    rb"<!--.*?(?:-->|\Z)|<(script|template|textarea)\b.*?(?:</\1|\Z)|<input\b([^<>]{0,1000}+)", re.I | re.S
).finditer
_PASSWORD_TYPE = re.compile(rb"""\stype\s*=\s*["']?password\b""", re.I).search
_NAME = re.compile(rb"""\sname\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""", re.I).search


def is_sign_in_url(url: str) -> bool:
    """Does it name a sign-in page, or begin a sign-in by SAML or OAuth?"""
    parts = parts_of(url)
    names = {name.lower() for name, _ in parts.pairs}
    is_protocol = "samlrequest" in names or {"client_id", "redirect_uri"} <= names
    return is_protocol or not words.SIGN_IN.isdisjoint(_account_verbs(parts, _NAMING_PARAMETERS))


def is_sign_out_url(url: str) -> bool:
    """It errs towards yes, since a request for one ends the session."""
    return bool(_SIGN_OUT(target_of(url))) or not words.SIGN_OUT.isdisjoint(_account_verbs(parts_of(url)))


def _account_verbs(parts: UrlParts, parameters: Container[str] | None = None) -> Iterator[str | None]:
    values = (value for name, value in parts.pairs if parameters is None or name.lower() in parameters)
    return map(account_verb, (*(value for value in values if "/" not in value), *parts.segments[-1:]))


def redirects_to_sign_in(source: str, target: str, status: int | None) -> bool:
    """Does this redirect ask for a sign-in? A permanent one that names no page to return to is a move."""
    if is_sign_in_url(source):
        return False
    parts = parts_of(target)
    returns = any(joined(name) in words.RETURNS or value.startswith(("/", "http")) for name, value in parts.pairs)
    if status in _PERMANENT and not returns:
        return False
    if is_sign_in_url(target):
        return True
    if host_of(target) != host_of(source) and host_of(target).partition(".")[0] in _PROVIDER_HOSTS:
        return True
    is_placed_like_one = returns or len(parts.segments) == 1  # /docs/sso is a page of a manual
    return is_placed_like_one and "".join(parts.segments[-1:]).lower() in _PROVIDER_PAGES


def password_fields(markup: bytes) -> list[str | None]:
    """The name of each password input, or None for one that has no name."""
    if not _PASSWORD_TYPE(markup):
        return []
    names = (_NAME(found[2]) for found in _INPUTS(markup) if found[2] and _PASSWORD_TYPE(found[2]))
    return [html.unescape(b"".join(name.groups(b"")).decode(errors="replace")) if name else None for name in names]
