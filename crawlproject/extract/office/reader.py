"""The text, Markdown and links of an office file. It runs in a worker."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress

import anydoc

from crawlproject import limits
from crawlproject.extract.decode import decode
from crawlproject.extract.errors import UnreadableError
from crawlproject.extract.html.text import one_line
from crawlproject.extract.links import Links
from crawlproject.extract.office.workbooks import is_large_workbook, read_workbook
from crawlproject.extract.office.writer import markdown_of
from crawlproject.extract.xml import tags
from crawlproject.model import Heading, Page
from crawlproject.policy import media, office

_PROPERTIES = ("docProps/core.xml", "meta.xml")  # EPUB's is the package file, *.opf


def read_office(page: Page, links: Links, body: bytes) -> None:
    if page.content_type == office.UNKNOWN:
        kind = anydoc.format_from_bytes(body)
        if kind not in office.TYPES:  # other programs use the same containers
            page.content_type = media.sniff("", body)
            return
        page.content_type = office.TYPES["xls" if kind == "xlsx" and body.startswith(office.OLE) else kind]
    if is_large_workbook(page.content_type, body):
        read_workbook(page, body)
    else:
        _read_document(page, links, body)
    about = _properties(body)
    page.title = about.get("title") or (page.headings[0]["text"] if page.headings else "")
    page.author, page.description = about.get("creator"), about.get("description")
    page.lang, page.readable = about.get("language"), True


def _read_document(page: Page, links: Links, body: bytes) -> None:
    try:
        document = anydoc.to_document(body)
    except anydoc.EncryptedError:
        raise UnreadableError("unreadable", "the file needs a password") from None
    except anydoc.ResourceLimitError as error:
        raise UnreadableError("too_large", f"the file unpacks to too much ({error.limit})") from None
    except anydoc.ConvertError:
        raise UnreadableError("unreadable", "the file is damaged") from None
    reader = _Reader(links)
    page.text = "\n".join(reader.lines([*document.blocks, *(b for note in document.notes for b in note.blocks)]))
    if len(page.text) > limits.TEXT_CHARACTERS:
        raise UnreadableError("too_large", f"the file has more than {limits.TEXT_CHARACTERS} characters of text")
    page.markdown = markdown_of(document)
    page.headings = [
        Heading(level=block.level or 1, text=text, id=None)
        for block in document.blocks
        if block.kind == "heading" and (text := one_line(reader.words(block.content)))
    ]


class _Reader:
    def __init__(self, links: Links) -> None:
        self._links = links

    def lines(self, blocks: Iterable[anydoc.Block]) -> Iterator[str]:
        for block in blocks:
            yield from filter(None, map(one_line, self.words(block.content).split("\n")))
            yield from (block.text or "").splitlines()
            yield from self.lines(block.blocks or ())
            for item in block.list.items if block.list else ():
                yield from self.lines(item.blocks)
            for row in block.table.grid if block.table else ():
                cells = (" ".join(self.lines(slot.cell.blocks)) if slot.cell else "" for slot in row)
                yield from filter(None, ["\t".join(cells).rstrip()])

    def words(self, inlines: Iterable[anydoc.Inline] | None) -> str:
        parts = []
        for inline in inlines or ():
            parts.append("\n" if inline.kind == "line_break" else inline.text or self.words(inline.content))
            if inline.target and inline.target.kind == "external":
                self._links.add(inline.target.value, anchor=one_line(parts[-1])[: limits.ANCHOR_LENGTH])
        return "".join(parts)


def _properties(body: bytes) -> dict[str, str]:
    """The Dublin Core properties that zipped formats hold, by name."""
    with suppress(Exception), zipfile.ZipFile(io.BytesIO(body)) as archive:  # they are not worth the document
        name = next(name for name in archive.namelist() if name in _PROPERTIES or name.endswith(".opf"))
        with archive.open(name) as file:
            found = [(tag.name, one_line(tag.text)) for tag in tags(decode(file.read(limits.MIB), None)) if tag.closes]
        return {name: text for name, text in reversed(found) if text}
    return {}
