"""What a fetched sample says about the other URLs of its shape."""

from __future__ import annotations

import re
from collections.abc import Callable
from enum import StrEnum

from crawlproject.model import LinkMark, Status, UrlRow, Via
from crawlproject.policy import link_words as words
from crawlproject.policy.link_words import words_in
from crawlproject.policy.text import overlap
from crawlproject.policy.url_patterns import is_from_data

SAMPLES = 5  # each from another page
DATA_SAMPLES = 10
_REPEATED = 0.9
_FEW_TRIPLES = 30
_DENIED = (401, 403, 405)


class ViewEvidence(StrEnum):
    """What a sample turned out to be, in the words of `why`."""

    NOINDEX = "marked noindex"
    COPY = "copies"
    CANONICAL = "canonical elsewhere"
    RETURNS = "redirects back"
    DATA = "data"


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


def evidence_of(row: UrlRow, shape: str, repeats_referrer: Callable[[UrlRow], bool]) -> ViewEvidence | None:
    """None if the sample is a page or a file in its own right."""
    kind = row.content_type or ""
    if row.status is Status.REDIRECTED:
        return ViewEvidence.RETURNS
    if not row.readable:
        if row.noindex or ("html" in kind and row.digest is not None):
            return None if is_from_data(row) else ViewEvidence.NOINDEX
        is_data = row.digest is None or (kind.endswith(("json", "xml")) and row.via not in (Via.JS, Via.DOM))
        return ViewEvidence.DATA if is_data else None
    is_named = names_a_view(shape)
    if is_from_data(row) or (
        shape.rstrip("/").rpartition("/")[2].startswith("*") and "?" not in shape and not is_named
    ):
        return None  # the same name in another folder may be a translation or a version, of which a few pages differ
    if row.duplicate_of is not None:
        return ViewEvidence.COPY
    if is_named and row.canonical == row.referrer:
        return ViewEvidence.CANONICAL
    return ViewEvidence.COPY if "*" in shape and (is_named or "#" not in shape) and repeats_referrer(row) else None


def repeats(text: str, original: str) -> bool:
    """Is the text nearly all in the original, and a good part of it? A print view lacks only the menus."""
    shared, ours, theirs = overlap(text, original)
    return ours >= max(_FEW_TRIPLES, theirs / 3) and shared >= _REPEATED * ours
