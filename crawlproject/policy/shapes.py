"""The shape of a URL, and what a fetched sample says about the other URLs of its shape.

In a shape, `*` stands for the name of the page that links to the URL, and `#` for a figure. From /wiki/Tea, a link to
/index.php?title=Tea&oldid=7 has the shape /index.php?title=*&oldid=#. Shapes are stored, and shown to the user.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from enum import StrEnum
from functools import lru_cache
from itertools import pairwise
from urllib.parse import unquote_plus

from crawlproject.model import LinkMark, Role, Status, UrlRow, Via
from crawlproject.policy import link_words as words
from crawlproject.policy.link_words import joined, page_names, words_in
from crawlproject.policy.traps.families import masked, path_and_query
from crawlproject.policy.traps.words import words_of

SAMPLES = 5  # each from another page
DATA_SAMPLES = 10
_LONGEST = 300
_SLUG = re.compile(r"\w+[-_][\w-]+").fullmatch
_REPEATED = 0.9
_FEW_TRIPLES = 30
_DENIED = (401, 403, 405)


class Evidence(StrEnum):
    """What a sample turned out to be, in the words of `why`."""

    NOINDEX = "marked noindex"
    COPY = "copies"
    CANONICAL = "canonical elsewhere"
    RETURNS = "redirects back"
    DATA = "data"


def shape_of(row: UrlRow) -> str | None:
    """None if nothing may be learned about the URL, as for pagination."""
    if row.referrer is None or row.via is Via.REDIRECT or row.role in (Role.SCRIPT, Role.ASSET):
        return None
    return _shape(row.url, row.referrer, is_from_data(row))


def is_from_data(row: UrlRow) -> bool:
    """Was it a value in JSON or the like, which nothing is seen to request?"""
    return row.role is Role.GUESS and row.via is Via.LINK


@lru_cache(2048)  # a row is asked about when it is selected, sent and stored
def _shape(url: str, referrer: str, from_data: bool) -> str | None:
    path, query = path_and_query(url)
    if len(path) + len(query) > _LONGEST:
        return None
    names = set() if from_data else page_names(referrer)
    segments = [_segment(segment, names) for segment in path.split("/")]
    if from_data and len(segments) > 3 and _SLUG(path.rpartition("/")[2]):
        segments[-1] = "#"
    pairs = [_pair(pair, names, referrer) for pair in query.split("&")] if query else []
    shape = "/".join(segments) + ("?" if pairs else "") + "&".join(name + value for name, value in pairs)
    if "*" not in shape and "#" not in shape:
        return None
    if not from_data and (_is_paged(segments, pairs) or any(joined(name) in words.LANGUAGE for name, _ in pairs)):
        return None
    return shape


def _segment(segment: str, names: set[str]) -> str:
    stem, dot, extension = segment.rpartition(".")
    if unquote_plus(segment) in names:
        return "*"
    return f"*.{extension}" if dot and unquote_plus(stem) in names else masked(segment.replace("*", "%2A"))


def _pair(pair: str, names: set[str], referrer: str) -> tuple[str, str]:
    name, equals, value = pair.replace("*", "%2A").partition("=")
    plain = unquote_plus(value)
    is_referrer = plain in names or ("/" in plain[:-1] and unquote_plus(referrer).endswith(plain))
    return masked(name), equals + ("*" if is_referrer else masked(value))


def _is_paged(segments: list[str], pairs: list[tuple[str, str]]) -> bool:
    named = [*pairwise(segments), *pairs, *((each, each) for each in segments)]
    return any("#" in value and joined(name) in words.PAGING for name, value in named)


def pattern_of(shape: str) -> str:
    """A regular expression for the URLs that may have the shape, whatever links to them."""
    path, mark, query = (re.escape(part) for part in shape.partition("?"))
    return "^https?://[^/]+" + re.sub(r"\\[*#]", "[^/?]*", path) + mark + re.sub(r"\\[*#]", "[^&]*", query) + "$"


def names_a_view(shape: str) -> bool:
    return any(not words.VIEW_WORDS.isdisjoint(words_in(part)) for part in re.split("[/?&=]", shape))


def is_sample(row: UrlRow, shape: str) -> bool:
    """Could its answer count against the shape? Pages that only share a pattern, such as `/item/#`, must be copies."""
    return is_from_data(row) or "*" in shape or row.mark == LinkMark.NOFOLLOW or _is_referrer_again(row)


def _is_referrer_again(row: UrlRow) -> bool:
    return row.referrer in (row.duplicate_of, row.redirect_to)


def has_answered(row: UrlRow) -> bool:
    """An error, or a redirect to somewhere else, says nothing about the other URLs."""
    if is_from_data(row) and row.http_status in _DENIED:
        return True
    return row.digest is not None or (row.status is Status.REDIRECTED and row.redirect_to == row.referrer)


def evidence_of(row: UrlRow, shape: str, repeats_referrer: Callable[[UrlRow], bool]) -> Evidence | None:
    """None if the sample is a page or a file in its own right."""
    kind = row.content_type or ""
    if row.status is Status.REDIRECTED:
        return Evidence.RETURNS
    if not row.readable:
        if row.noindex or ("html" in kind and row.digest is not None):
            return None if is_from_data(row) else Evidence.NOINDEX
        is_data = row.digest is None or (kind.endswith(("json", "xml")) and row.via not in (Via.JS, Via.DOM))
        return Evidence.DATA if is_data else None
    is_named = names_a_view(shape)
    if is_from_data(row) or (
        shape.rstrip("/").rpartition("/")[2].startswith("*") and "?" not in shape and not is_named
    ):
        return None  # the same name in another folder may be a translation or a version, of which a few pages differ
    if row.duplicate_of is not None:
        return Evidence.COPY
    if is_named and row.canonical == row.referrer:
        return Evidence.CANONICAL
    return Evidence.COPY if "*" in shape and (is_named or "#" not in shape) and repeats_referrer(row) else None


def repeats(text: str, original: str) -> bool:
    """Is the text nearly all in the original, and a good part of it? A print view lacks only the menus."""
    ours, theirs = (set(zip(each, each[1:], each[2:], strict=False)) for each in map(words_of, (text, original)))
    return len(ours) >= max(_FEW_TRIPLES, len(theirs) / 3) and len(ours & theirs) >= _REPEATED * len(ours)
