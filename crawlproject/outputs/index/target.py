"""What `follow` needs of anything that is kept in step with a crawl's documents."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from crawlproject.model import Document, UrlRow


class Parcel(NamedTuple):
    row: UrlRow
    document: Document


#: Why each was rejected, by its row's key.
Rejections = Mapping[str, str]


class Target(Protocol):
    """Its methods are safe to repeat, and raise CrawlError if it cannot go on.

    It may also have:
    - `takes_markdown = True`, if it reads the documents' Markdown, which costs a parse.
    - `version`, a string that names its settings. When that changes, a comparison sends it everything again.
    - `doubt()`, which is called before it is sent everything again because it may have lost some.
    """

    name: str  # its state is stored under this
    takes_anchors: bool

    def open(self) -> None:
        """Begin a pass."""

    def count(self) -> int | None:
        """The documents in it, whoever sent them. None if it cannot tell."""

    def write(self, parcels: Sequence[Parcel]) -> Rejections:
        """Once this returns, those that were not rejected outlive a crash."""

    def delete(self, rows: Sequence[UrlRow]) -> Rejections: ...

    def flush(self) -> bool | None:
        """Let its readers see what was written. False if it will do that only in its own time."""


def anchors_of(row: UrlRow) -> list[str]:
    return sorted({anchor for _, anchor in row.inlinks or () if anchor})
