"""Which of several pages with one content is the document. When in doubt, both are kept."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection

from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from crawlproject.model import Page, UrlRow
from crawlproject.policy.text import overlap

_AGREEMENT = 0.8
_OWN_TRIPLES = 20  # two texts that each have more than this to themselves are two pages in one template
_SAMPLES = 8
_SAMPLE_LENGTH = 24
_LONGEST_COMPARED = 1_000_000  # characters. Comparing takes forty bytes for each


def digest_of(page: Page | None, body: bytes) -> str:
    """A hash of the title and the main content. A file with no text is known by its bytes."""
    if page is None or not page.readable or not (page.text or "html" in page.content_type):
        return xxh3_128_hexdigest(body)
    content = page.content if page.selectors else page.content or page.text
    lines = [page.title, content]
    if page.headings and page.headings[0]["text"][:20] not in content:  # a story's heading may stand outside it
        lines.insert(1, page.headings[0]["text"])
    return xxh3_128_hexdigest(b"\n".join(line.encode(errors="replace") for line in lines))


def digests_for(row: UrlRow, page: Page | None, body: bytes) -> tuple[str, str | None]:
    """The row's digest and its alias. One from an older release lasts until the content changes."""
    digest = digest_of(page, body)
    is_same = digest == row.digest_alias or (page is not None and page.known_as == row.digest)
    return (row.digest, digest) if is_same and row.digest and row.digest != digest else (digest, None)


def extras_of(page: Page) -> str | None:
    """A hash of what a document holds besides its content."""
    if page.redacted_by:  # the removal may lie outside its main text
        return xxh3_64_hexdigest(json.dumps([page.description, page.fields, page.text], default=str).encode())
    if page.license:
        return xxh3_64_hexdigest(json.dumps([page.description, page.fields, page.license], default=str).encode())
    if not (page.description or page.fields):
        return None
    return xxh3_64_hexdigest(json.dumps([page.description, page.fields], default=str).encode())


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
