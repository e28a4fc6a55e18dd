"""Which of several pages with one content is the document. When in doubt, both are kept."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Collection

from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from crawlproject.model import Page, UrlRow

_AGREEMENT = 0.8


def digest_of(page: Page | None, body: bytes) -> str:
    """A hash of what a reader sees, menus and footers aside. What has no text is known by its bytes."""
    if page is None or not page.readable:
        return xxh3_128_hexdigest(body)
    return xxh3_128_hexdigest(f"{page.title}\n{page.content or page.text}".encode(errors="replace"))


def extras_of(page: Page) -> str | None:
    """A hash of what a document holds besides its content."""
    if not (page.description or page.fields):
        return None
    return xxh3_64_hexdigest(json.dumps([page.description, page.fields], default=str).encode())


def mostly_agree(one: str, other: str) -> bool:
    if min(len(one), len(other)) < _AGREEMENT * max(len(one), len(other)):
        return False
    ours, theirs = _triples(one), _triples(other)
    return len(ours & theirs) >= _AGREEMENT * len(ours | theirs) > 0


def _triples(text: str) -> set[int]:
    words = text.split()
    return set(map(hash, zip(words, words[1:], words[2:], strict=False)))


def elect(rows: Collection[UrlRow], agree: Callable[[UrlRow, UrlRow], bool]) -> dict[str, UrlRow]:
    """For each row's key, its original, which may be the row itself. An original is never a copy."""
    by_url = {row.url: row for row in rows}
    groups: defaultdict[str | None, list[UrlRow]] = defaultdict(list)
    for row in rows:
        groups[row.digest].append(row)

    def precedence(row: UrlRow) -> tuple[bool, int, str]:
        named = by_url.get(row.canonical or "")
        return named is not None and named.digest == row.digest, len(row.url), row.url

    originals = {digest: min(group, key=precedence) for digest, group in groups.items()}
    leaders = dict(originals)
    for digest, row in sorted(originals.items(), key=lambda item: precedence(item[1]), reverse=True):
        named = by_url.get(row.canonical or "")
        if named is not None and (leader := leaders[named.digest]).digest != digest and agree(row, leader):
            leaders.update({other: leader for other, current in leaders.items() if current is row})
    return {row.key: leaders[row.digest] for row in rows}
