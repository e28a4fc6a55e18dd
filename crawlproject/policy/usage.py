"""What owners say their pages may be used for: Content-Signal, Content-Usage, TDMRep and `noai`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from crawlproject.model import Status, UrlRow, Usage

USES = ("search", "ai_input", "ai_train")
#: TDMRep's word on training. It is kept apart, since a page's own word replaces its site's, and is not added to it.
TDM = "tdm"
TDMREP_PATH = "/.well-known/tdmrep.json"
#: The headers, and meta tags, that `read_statement` knows.
STATEMENTS = frozenset({"content-signal", "content-usage", "tdm-reservation"})

_SIGNAL_USES = {"search": "search", "ai-input": "ai_input", "ai-train": "ai_train"}
_SIGNAL_VALUES = {"yes": True, "no": False, "allow": True, "disallow": False}
_SIGNAL = re.compile(r"(?<![\w-])([\w-]++)\s*+=\s*+[\"']?(\w++)")
_AIPREF_USES = {"search": "search", "ai-use": "ai_input", "train-ai": "ai_train"}
_AIPREF_VALUES = {"y": True, "n": False}
_RESERVATIONS = {"0": True, "1": False}
_FLAT_OBJECT = re.compile(r"\{[^{}]*+\}")


def strictest(*usages: Mapping[str, bool]) -> Usage:
    """Combine statements so that any "no" wins."""
    combined: Usage = {}
    for usage in usages:
        for use, is_allowed in usage.items():
            combined[use] = is_allowed and combined.get(use, True)
    return combined


def read_content_signal(value: str) -> Usage:
    """Cloudflare's form, as in `search=yes, ai-train=no`."""
    pairs = _SIGNAL.findall(value.lower())
    known = [(key, word) for key, word in pairs if key in _SIGNAL_USES and word in _SIGNAL_VALUES]
    return strictest(*({_SIGNAL_USES[key]: _SIGNAL_VALUES[word]} for key, word in known))


def read_content_usage(value: str) -> Usage:
    """The IETF's form, as in `train-ai=n`. A value that is no RFC 9651 dictionary says nothing."""
    import http_sf

    try:
        members = http_sf.parse(value.strip().encode(), tltype="dictionary")
    except ValueError:
        return {}
    assert isinstance(members, dict)
    usage: Usage = {}
    for key, use in _AIPREF_USES.items():
        member = members.get(key)
        word = member[0] if isinstance(member, tuple) else None
        if isinstance(word, http_sf.Token) and str(word) in _AIPREF_VALUES:
            usage[use] = _AIPREF_VALUES[str(word)]
    return usage


def read_reservation(value: object) -> Usage:
    """TDMRep's `tdm-reservation`. Any value but 0 and 1 says nothing."""
    is_allowed = _RESERVATIONS.get(str(value).strip())
    return {} if is_allowed is None else {TDM: is_allowed}


def read_statement(usage: Usage, name: str, value: str) -> Usage:
    """Add a header or a meta tag, whose name is among `STATEMENTS`, to what a response has said so far."""
    if name == "tdm-reservation":
        return usage | read_reservation(value)  # a meta tag overrides a header
    return strictest(usage, read_content_signal(value) if name == "content-signal" else read_content_usage(value))


def read_tdmrep(body: bytes) -> Iterator[tuple[str, Usage]]:
    """Each rule's pattern and statement, in order. Rules are read one by one, so a stray comma lifts none of them."""
    text = body.decode(json.detect_encoding(body), "replace")
    for source in _FLAT_OBJECT.findall(text):
        with suppress(ValueError, RecursionError):
            rule = json.loads(source)
            location = rule.get("location")
            if isinstance(location, str) and location.strip():
                yield location.strip(), read_reservation(rule.get("tdm-reservation"))


def combine(of_site: Usage | None, of_page: Usage | None) -> Usage:
    """The uses that a page's owner has spoken of, from its site's files and its own response."""
    site, page = dict(of_site or {}), dict(of_page or {})
    may_mine = page.pop(TDM, site.pop(TDM, None))
    return strictest(site, page, {} if may_mine is None else {"ai_train": may_mine})


def usage_of(row: UrlRow) -> Usage:
    return combine(row.site_usage, row.own_usage)


def apply_purpose(row: UrlRow, purpose: str, obeys_page: bool) -> None:
    """Note whether the row's owner forbids the purpose. Nothing is dropped, so another purpose brings it back."""
    if row.site_usage is None and row.own_usage is None:
        row.opted_out = False
        return
    own = {use: is_allowed for use, is_allowed in (row.own_usage or {}).items() if is_allowed or obeys_page}
    usage = combine(row.site_usage, own)
    row.opted_out = usage.get(purpose.replace("-", "_")) is False
    if row.opted_out:
        row.duplicate_of = None
        row.status = Status.FETCHED if row.status is Status.DUPLICATE else row.status
