"""Which of several pages with one content is the document. When in doubt, both are kept."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

from crawlproject.model import UrlRow, Via
from crawlproject.policy.media import PLAIN
from crawlproject.policy.text import overlap
from crawlproject.policy.urls import path_of

_AGREEMENT = 0.8
_OWN_TRIPLES = 20  # two texts that each have more than this to themselves are two pages in one template
_MARKDOWN_EXTRAS = re.compile(r"\A---\n.{0,2000}?\n---|\]\([^()\s]*+\)|^```\w+|^ *\d+\. ", re.S | re.M).sub
_SAMPLES = 8
_SAMPLE_LENGTH = 24
_LONGEST_COMPARED = 1_000_000  # characters. Comparing takes forty bytes for each


def mostly_agree(one: str, other: str) -> bool:
    """Is one text the other with little added?"""
    shorter, longer = sorted((len(one), len(other)))
    if longer > _LONGEST_COMPARED:
        return one == other
    if shorter < _AGREEMENT * longer or not _shares_samples(one, other):
        return False
    shared, ours, theirs = overlap(one, other)
    apart = min(ours, theirs) - shared
    return shared >= _AGREEMENT * (ours + theirs - shared) > 0 and apart <= max(_OWN_TRIPLES, shared // 100)


def _shares_samples(one: str, other: str) -> bool:
    """A quick no, for sites that call one page canonical everywhere."""
    step = len(one) // _SAMPLES
    return step < 10 * _SAMPLE_LENGTH or any(
        one[start : start + _SAMPLE_LENGTH] in other for start in range(step, len(one) - step, step)
    )


def elect(rows: Collection[UrlRow], agree: Callable[[UrlRow, UrlRow], bool]) -> dict[str, UrlRow]:
    """For each row's key, its original, which may be the row itself. An original is never a copy.

    A row gives way to the one that it names as canonical, if they agree and that one names no other. Of the rest,
    the shortest URL stands for each digest. So the documents do not depend on the order in which pages arrive.
    """
    by_url = {row.url: row for row in rows}
    digests: dict[str, str | None] = {}
    originals: dict[str | None, UrlRow] = {}
    for row in sorted(rows, key=lambda row: (len(row.url), row.url, row.key)):
        named = by_url.get(row.canonical or "")
        if named and named.canonical is None and (named.digest == row.digest or agree(row, named)):
            digests[row.key] = named.digest
        else:
            digests[row.key] = row.digest
            originals.setdefault(row.digest, row)
    return {key: originals[digest] for key, digest in digests.items()}


def page_showing(row: UrlRow) -> str | None:
    """For a Markdown file: the page that may show it. That is the one that links to it, or else the one of its name."""
    path = path_of(row.url)
    if "markdown" not in (row.content_type or "") and not (row.content_type == PLAIN and path.endswith(".md")):
        return None
    if row.referrer and row.via in (Via.LINK, Via.DOM) and not path_of(row.referrer).endswith((".txt", ".md")):
        return row.referrer
    return row.url.removesuffix(".md").removesuffix("index.html") if row.url.endswith(".md") else None


def shows_source(source: str, shown: str) -> bool:
    """Does a page's text hold nearly all of this Markdown, and not far more?"""
    if len(source) + len(shown) > 2 * _LONGEST_COMPARED:
        return False
    shared, ours, theirs = overlap(_MARKDOWN_EXTRAS(" ", source), shown)
    return shared >= _AGREEMENT * ours > 0 and theirs <= 3 * ours + 10 * _OWN_TRIPLES
