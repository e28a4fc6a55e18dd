"""A document's chunks, and what names them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any
from urllib.parse import quote

from xxhash import xxh3_128_hexdigest

from crawlproject.model import Document
from crawlproject.outputs.chunks.seams import is_name, pieces_of
from crawlproject.outputs.chunks.sections import HEADING, Section, sections_of, shortened, without_links

CHUNK_SIZE = 2000
SMALLEST_CHUNK_SIZE = 20
_LONGEST_TITLE = 1000  # every chunk repeats it


@dataclass(frozen=True, slots=True)
class Chunk:
    id: str
    url: str
    title: str
    headings: list[str]
    text: str
    usage: dict[str, bool | None]
    license: str | None
    vector: list[float] | None = None

    def record(self) -> dict[str, Any]:
        """Its fields by name, with `vector` only if it has one."""
        return {name: getattr(self, name) for name in CHUNK_FIELDS if name != "vector" or self.vector is not None}


CHUNK_FIELDS = tuple(field.name for field in fields(Chunk))


def chunks_of(document: Document, size: int = CHUNK_SIZE) -> Iterator[Chunk]:
    """An id is a hash of the page's URL, the headings and the text. It holds wherever in the page the chunk moves."""
    seen: Counter[str] = Counter()
    title = shortened(document.title, _LONGEST_TITLE)
    for section in _with_substance(document):
        url = address_of(document.url, section)
        names = [heading["text"] for heading in section.headings]
        for text in pieces_of(section.blocks, size):
            identity = "\0".join([document.url, *names, text])
            seen[identity] += 1
            digest = xxh3_128_hexdigest(f"{identity}\0{seen[identity]}".encode(errors="replace"))
            yield Chunk(digest, url, title, names, text, document.usage, document.license)


def address_of(url: str, section: Section) -> str:
    """The URL that leads to a section of a page."""
    fragments = [heading["id"] for heading in section.headings if heading["id"]]
    if section.page is not None:
        return f"{url}#page={section.page}"
    return f"{url}#{quote(fragments[-1], errors='replace')}" if fragments and "#" not in url else url


def _with_substance(document: Document) -> list[Section]:
    """The sections, less their links' URLs. One that is only a name joins the next, or else the last."""
    kept: list[Section] = []
    bare: list[Section] = []
    for section in sections_of(document):
        section.blocks = list(filter(str.strip, map(without_links, section.blocks)))
        if _is_bare(section):
            bare.append(section)
        else:
            section.blocks[:0] = _names_before(section, bare)
            kept.append(section)
            bare = []
    names = [block for section in bare for block in section.blocks]
    if kept:
        kept[-1].blocks += names
    elif names:
        kept.append(Section(bare[0].headings, bare[0].page, names))
    return kept


def _is_bare(section: Section) -> bool:
    """Whether it is a heading with nothing under it, or a name above the first heading."""
    blocks = section.blocks
    if section.headings or section.page is not None:
        return all(HEADING(block) and is_name(block) for block in blocks)
    return len(blocks) <= 2 and all(map(is_name, blocks))


def _names_before(section: Section, bare: list[Section]) -> list[str]:
    """The blocks of the bare sections, but for the headings that this one is under."""
    return [block for each in bare if not _is_above(each, section) for block in each.blocks]


def _is_above(outer: Section, inner: Section) -> bool:
    return bool(outer.headings) and len(outer.blocks) == 1 and outer.headings == inner.headings[: len(outer.headings)]
