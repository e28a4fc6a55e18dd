"""Stored responses, each with what was parsed from it. A URL has one, and a new one replaces it."""

from __future__ import annotations

import json
from collections.abc import Collection as Many
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import zstandard
from pymongo import DeleteMany, InsertOne, ReplaceOne
from pymongo.collection import Collection
from pymongo.errors import BulkWriteError
from xxhash import xxh3_64_hexdigest

from crawlproject.limits import MIB
from crawlproject.model import Capture, Heading, Link, Page, Role, Via
from crawlproject.store.connection import Doc

_PART_BYTES = 4 * MIB  # MongoDB's limit for a document is 16
_BLOBS = ("content", "links")
_FACTS = (
    "title", "description", "lang", "fields", "rendered", "markdown", "headings", "headline", "author", "published",
    "modified", "canonical", "structured", "selectors", "doubtful_lines", "redacted_by", "rows", "usage", "license",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class StoredPage:
    capture: Capture
    fetched_at: float
    title: str = ""
    text: str = ""
    description: str | None = None
    lang: str | None = None
    fields: dict[str, Any] | None = None
    dom: str | None = None  # the HTML after rendering
    rendered: bool = False
    main_text: str | None = None  # None if it is all of `text`
    markdown: str | None = None
    headings: list[Heading] | None = None  # None if it was stored before main content was extracted
    headline: str | None = None
    author: str | None = None
    published: str | None = None
    modified: str | None = None
    canonical: str | None = None
    structured: dict[str, Any] | None = None
    doubtful_lines: Sequence[int] | None = None
    selectors: Sequence[str | None] | None = None
    redacted_by: list[str] | None = None  # then its response holds what no output may show

    rows: list[dict[str, Any]] = field(default_factory=list)
    usage: dict[str, bool] = field(default_factory=dict)
    license: str | None = None

    @classmethod
    def of(cls, page: Page, capture: Capture, fetched_at: float) -> StoredPage:
        text, main_text = (page.text, page.main_text) if page.readable else ("", None)
        facts = {name: getattr(page, name) for name in _FACTS}
        return cls(capture, fetched_at, text=text, main_text=main_text, dom=page.dom, **facts)

    @property
    def content(self) -> str:
        """A page that is all furniture has that as its content, unless the user's selectors say otherwise."""
        return self.text if self.main_text is None or not (self.main_text or self.selectors) else self.main_text

    @property
    def predates_main_text(self) -> bool:
        return self.headings is None


@dataclass(frozen=True, slots=True)
class PageWrite:
    key: str
    fetched_at: float
    capture: Capture
    page: Page | None
    links: Sequence[Link]
    first: bool = False  # no response is known to be stored for it


class Pages:
    """`content` is one zstd frame of several pieces, so that the text costs little beside the body that it repeats.

    A blob too large for one document is split into parts, whose keys extend the page's.
    """

    def __init__(self, collection: Collection[Doc]) -> None:
        self.collection = collection

    def write(self, pages: Sequence[PageWrite], deleted: Many[str] = ()) -> None:
        compress = zstandard.ZstdCompressor(level=1).compress
        writes: list[Any] = [DeleteMany({"_id": {"$gte": key, "$lt": f"{key}!"}}) for key in deleted]
        replacements, clearing = [], []
        for page in pages:
            doc = _to_doc(page)
            for name in _BLOBS:
                doc[name] = compress(doc[name])
            parts = [key for name in _BLOBS for key in self._split(doc, name)]
            replacements.append(ReplaceOne({"_id": page.key}, doc, upsert=True))
            writes.append(InsertOne(doc) if page.first else replacements[-1])
            if parts or not page.first:
                clearing.append(DeleteMany({"_id": {"$gt": page.key, "$lt": f"{page.key}!", "$nin": parts}}))
        try:
            if writes:
                self.collection.bulk_write(writes, ordered=False)
        except BulkWriteError:  # a crash left a response that its row never heard of; any other cause will recur
            self.collection.bulk_write([*writes[: len(deleted)], *replacements], ordered=False)
        if clearing:
            self.collection.bulk_write(clearing, ordered=False)

    def _split(self, doc: Doc, name: str) -> list[str]:
        blob = doc[name]
        if len(blob) <= _PART_BYTES:
            return []
        prefix = f"{doc['_id']} {xxh3_64_hexdigest(blob)}"
        doc[name] = keys = []
        for start in range(0, len(blob), _PART_BYTES):
            keys.append(f"{prefix} {start}")
            self.collection.replace_one({"_id": keys[-1]}, {"part": blob[start : start + _PART_BYTES]}, upsert=True)
        return keys

    def amend(self, key: str, **facts: Any) -> None:
        """Change some facts of a stored page, and keep all else byte for byte."""
        for doc, content in self._read([key], "content"):
            size, *others = doc["sizes"]
            about = _encode(json.loads(content[:size]) | facts)
            change = {"_id": key, "sizes": [len(about), *others], "content": zstandard.compress(about + content[size:])}
            self._split(change, "content")
            self.collection.update_one({"_id": change.pop("_id")}, {"$set": change})

    def get(self, key: str) -> StoredPage | None:
        return next((page for _, page in self.get_many([key])), None)

    def get_many(self, keys: Iterable[str]) -> Iterator[tuple[str, StoredPage]]:
        """In no set order, and unpacked one at a time."""
        for doc, content in self._read(keys, "content"):
            pieces, start = [], 0
            for size in doc["sizes"]:
                pieces.append(content[start : start + size])
                start += size
            about, body, dom, text, *main_text = pieces
            facts = json.loads(about) | {"main_text": main_text[0].decode() if main_text else None}
            capture = Capture(doc["status"], [(name, value) for name, value in facts.pop("headers")], body)
            yield (
                doc["_id"],
                StoredPage(capture, doc["fetched_at"], text=text.decode(), dom=dom.decode() or None, **facts),
            )

    def links_of(self, keys: Iterable[str]) -> Iterator[tuple[str, list[Link]]]:
        for doc, packed in self._read(keys, "links"):
            links = json.loads(packed)
            yield (
                doc["_id"],
                [Link(url, anchor, Via(via), Role(role), *rest) for url, anchor, via, role, *rest in links],
            )

    def _read(self, keys: Iterable[str], name: str) -> Iterator[tuple[Doc, bytes]]:
        others = {other: False for other in _BLOBS if other != name}
        for doc in self.collection.find({"_id": {"$in": list(keys)}}, others):
            while doc and isinstance(parts := doc[name], list):
                found = {part["_id"]: part["part"] for part in self.collection.find({"_id": {"$in": parts}})}
                if len(found) == len(parts):
                    doc[name] = b"".join(found[key] for key in parts)
                else:  # it was replaced while we read
                    newer = self.collection.find_one({"_id": doc["_id"]}, others)
                    doc = newer if newer and newer[name] != parts else {}
            if doc:
                yield doc, zstandard.decompress(doc[name])


def _to_doc(write: PageWrite) -> Doc:
    about: Doc = {"headers": write.capture.headers}
    texts = ["", ""]
    if page := write.page:
        about |= {name: value for name in _FACTS if (value := getattr(page, name)) is not None}
        texts = [page.dom or "", page.text if page.readable else ""]
        if page.readable and page.main_text is not None:
            texts.append(page.main_text)
    pieces = [_encode(about), write.capture.body, *(text.encode(errors="replace") for text in texts)]
    return {
        "_id": write.key,
        "status": write.capture.status,
        "fetched_at": write.fetched_at,
        "sizes": list(map(len, pieces)),
        "content": b"".join(pieces),
        "links": _encode(write.links),
    }


def _encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value, enc_hook=str)
    except (UnicodeEncodeError, TypeError, OverflowError):  # a lone surrogate, or the like, which `json` can spell
        return json.dumps(value, default=str).encode()
