"""Stored responses, each with what was parsed from it. A URL has one, and its earlier versions hang from that."""

from __future__ import annotations

import json
from collections.abc import Collection as Many
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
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
from crawlproject.store.cursors import find_by_keys
from crawlproject.store.versions import PackedPage, Step, Versions

_PART_BYTES = 4 * MIB  # MongoDB's limit for a document is 16
_BLOBS = ("content", "links")
_FACTS = (
    "title", "description", "lang", "fields", "rendered", "markdown", "headings", "headline", "author", "published",
    "modified", "canonical", "structured", "selectors", "doubtful_lines", "redacted_by", "rows", "usage", "license",
    "content_type", "choice",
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
    headings: list[Heading] | None = None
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
    content_type: str | None = None
    own_lines: str | None = None
    choice: list[int] | None = None
    edition: int = 0  # as in `Versioning`
    version: int = 0
    extractor: str | None = None  # a hash of the code and the options that parsed it
    editors: str = ""  # and of the user's classes that saw it

    @classmethod
    def of(cls, page: Page, capture: Capture, fetched_at: float) -> StoredPage:
        text, main_text = (page.text, page.main_text) if page.readable else ("", None)
        facts = {name: getattr(page, name) for name in _FACTS}
        return cls(capture, fetched_at, text=text, main_text=main_text, dom=page.dom, own_lines=page.own_lines, **facts)

    def as_page(self, url: str) -> Page:
        """For a page that gave a document. It lacks its links."""
        names = (*_FACTS, "text", "main_text", "dom", "own_lines")
        return Page(url, readable=True, **{name: value for name in names if (value := getattr(self, name)) is not None})

    @property
    def content(self) -> str:
        """A page that is all furniture has that as its content, unless the user's selectors say otherwise."""
        return self.text if self.main_text is None or not (self.main_text or self.selectors) else self.main_text


@dataclass(frozen=True, slots=True)
class PageWrite:
    key: str
    fetched_at: float
    capture: Capture
    page: Page | None
    links: Sequence[Link]
    notes: Mapping[str, Any] = field(default_factory=dict)  # further fields of its `StoredPage`
    replaces: PackedPage | None = None  # the stored one, if that is known
    archives: bool = False  # that one becomes an earlier version


class Pages:
    """`content` is one zstd frame of several pieces, so that the text costs little beside the body that it repeats.

    A blob too large for one document is split into parts, whose keys extend the page's.
    """

    def __init__(self, collection: Collection[Doc], versions: Collection[Doc]) -> None:
        self.collection = collection
        self.versions = Versions(versions)

    def write(self, pages: Sequence[PageWrite], now: float = 0.0) -> None:
        """Safe to repeat, and to cut short: a version is written before the page that it hangs from."""
        if not pages:
            return
        packed = [_packed(page) for page in pages]
        steps = [
            Step(page.replaces, new, page.archives) for page, new in zip(pages, packed, strict=True) if page.replaces
        ]
        obsolete = self.versions.write(steps, now)
        compress = zstandard.ZstdCompressor(level=1).compress
        writes: list[Any] = []
        replacements, clearing = [], []
        for page, new in zip(pages, packed, strict=True):
            doc = new.as_doc() | {"content": compress(new.content), "links": compress(new.links)}
            parts = [key for name in _BLOBS for key in self._split(doc, name)]
            replacements.append(ReplaceOne({"_id": page.key}, doc, upsert=True))
            writes.append(replacements[-1] if page.replaces else InsertOne(doc))
            if parts or (page.replaces and page.replaces.size > _PART_BYTES):
                clearing.append(DeleteMany({"_id": {"$gt": page.key, "$lt": f"{page.key}!", "$nin": parts}}))
        try:
            self.collection.bulk_write(writes, ordered=False)
        except BulkWriteError:  # a crash left a response that its row never heard of; any other cause will recur
            self.collection.bulk_write(replacements, ordered=False)
        if clearing:
            self.collection.bulk_write(clearing, ordered=False)
        self.versions.delete(obsolete)

    def delete(self, keys: Many[str]) -> None:
        """With all their versions."""
        ranges = [DeleteMany({"_id": {"$gte": key, "$lt": f"{key}!"}}) for key in keys]
        for collection in (self.versions.collection, self.collection) if ranges else ():
            collection.bulk_write(ranges, ordered=False)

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
        """Change some facts of a page that has no earlier version, and keep all else byte for byte."""
        for doc in self._read([key], ["content"]):
            size, *others = doc["sizes"]
            about = _encode(json.loads(doc["content"][:size]) | facts)
            content = zstandard.compress(about + doc["content"][size:])
            change = {"_id": key, "sizes": [len(about), *others], "content": content}
            self._split(change, "content")
            self.collection.update_one({"_id": change.pop("_id")}, {"$set": change})

    def get(self, key: str) -> StoredPage | None:
        return next((page for _, page in self.get_many([key])), None)

    def get_many(self, keys: Iterable[str]) -> Iterator[tuple[str, StoredPage]]:
        """In no set order, and unpacked one at a time."""
        return ((doc["_id"], unpacked(PackedPage.of(doc))) for doc in self._read(keys, ["content"]))

    def get_packed(self, keys: Iterable[str]) -> Iterator[PackedPage]:
        """With their links, as `write` and the versions need them."""
        return map(PackedPage.of, self._read(keys, _BLOBS))

    def get_version(self, key: str, version: int) -> PackedPage | None:
        """None if it is no longer kept."""
        for _ in range(2):  # the page may be replaced while we read
            for newest in self.get_packed([key]):
                for packed in self.versions.back_from(newest):
                    if packed.version == version:
                        return packed
        return None

    def links_of(self, keys: Iterable[str]) -> Iterator[tuple[str, list[Link]]]:
        return ((doc["_id"], links_in(doc["links"])) for doc in self._read(keys, ["links"]))

    def _read(self, keys: Iterable[str], names: Sequence[str]) -> Iterator[Doc]:
        """Their documents, with these blobs whole and decompressed."""
        others = {other: False for other in _BLOBS if other not in names} or None
        for doc in find_by_keys(self.collection, keys, projection=others):
            while doc and not all(self._join(doc, name) for name in names):  # it was replaced while we read
                newer = self.collection.find_one({"_id": doc["_id"]}, others)
                doc = newer if newer and newer["fetched_at"] != doc["fetched_at"] else {}
            if doc:
                yield doc | {name: zstandard.decompress(doc[name]) for name in names}

    def _join(self, doc: Doc, name: str) -> bool:
        """Put a blob together from its parts. False if one is missing."""
        if not isinstance(parts := doc[name], list):
            return True
        found = {part["_id"]: part["part"] for part in self.collection.find({"_id": {"$in": parts}})}
        doc[name] = b"".join(found.get(key, b"") for key in parts)
        return len(found) == len(parts)


def unpacked(packed: PackedPage) -> StoredPage:
    pieces = [packed.content[start:end] for start, end in pairwise([0, *accumulate(packed.sizes)])]
    about, body, dom, text, *main_text = pieces
    facts = json.loads(about) | {"main_text": main_text[0].decode() if main_text else None}
    capture = Capture(packed.status, [(name, value) for name, value in facts.pop("headers")], body)
    return StoredPage(
        capture, packed.fetched_at, text=text.decode(), dom=dom.decode() or None, version=packed.version,
        editors=packed.editors, **facts,
    )  # fmt: skip


def links_in(packed: bytes) -> list[Link]:
    return [Link(url, anchor, Via(via), Role(role), *rest) for url, anchor, via, role, *rest in json.loads(packed)]


def _packed(write: PageWrite) -> PackedPage:
    about: Doc = {"headers": write.capture.headers, **write.notes}
    version, editors = about.pop("version", 0), about.pop("editors", "")
    texts = ["", ""]
    if page := write.page:
        about |= {name: value for name in (*_FACTS, "own_lines") if (value := getattr(page, name)) is not None}
        texts = [page.dom or "", page.text if page.readable else ""]
        if page.readable and page.main_text is not None:
            texts.append(page.main_text)
    pieces = [_encode(about), write.capture.body, *(text.encode(errors="replace") for text in texts)]
    sizes, content = list(map(len, pieces)), b"".join(pieces)
    status = write.capture.status
    return PackedPage(write.key, status, write.fetched_at, sizes, content, _encode(write.links), version, editors)


def _encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value, enc_hook=str)
    except (UnicodeEncodeError, TypeError, OverflowError):  # a lone surrogate, or the like, which `json` can spell
        return json.dumps(value, default=str).encode()
