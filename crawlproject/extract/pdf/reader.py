"""A PDF's content, title and links. PDFium is not thread-safe and can hang or crash, so this runs in a worker."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from crawlproject.extract.errors import UnreadableError
from crawlproject.extract.html.text import one_line
from crawlproject.extract.links import Links
from crawlproject.extract.pdf.drawings import Drawings, form_values, read_drawings
from crawlproject.extract.pdf.grids import take_tables
from crawlproject.extract.pdf.layout import phrases_of
from crawlproject.extract.pdf.shapes import Sheet
from crawlproject.extract.pdf.tags import take_tagged_tables
from crawlproject.extract.pdf.words import SPELLINGS, WordReader
from crawlproject.extract.pdf.writer import write_content
from crawlproject.limits import TEXT_CHARACTERS
from crawlproject.model import Page

_STUDIED_CHARACTERS = 600_000  # later sheets are read a line at a time, so that a long book keeps to its CPU time


def read_pdf(page: Page, links: Links, body: bytes) -> None:
    try:
        document = pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY)
        raise UnreadableError("unreadable", f"the PDF {'needs a password' if locked else 'is damaged'}") from None
    with closing(document):
        page.title = _about(document, b"Title")
        page.description = _about(document, b"Subject") or None
        document.init_forms()
        sheets, length = [], 0
        for number in range(len(document)):
            try:
                with closing(document[number]) as sheet, closing(sheet.get_textpage()) as text:
                    length += text.count_chars()
                    if length > TEXT_CHARACTERS:
                        raise UnreadableError("too_large", f"the PDF has more than {TEXT_CHARACTERS} characters")
                    # A URL in the text may be cut by the end of its line, so the author's own links are preferred.
                    for reference in list(_linked(document, sheet)) or list(_spelt_out(text)):
                        links.add(reference)
                    sheets.append(_read_sheet(document, sheet, text, number + 1, is_quick=length > _STUDIED_CHARACTERS))
            except pypdfium2.PdfiumError:
                continue  # the other sheets may be sound
    if not sheets:
        raise UnreadableError("unreadable", "the PDF is damaged")
    write_content(page, sheets)
    page.readable = True


def _read_sheet(document: Any, sheet: Any, text: Any, number: int, is_quick: bool) -> Sheet:
    reader = WordReader(text)
    values = list(form_values(document, sheet, reader.frame))
    words = [*reader.words(whole_lines=is_quick), *values]
    drawings = read_drawings(sheet, reader.frame) if words and not is_quick else Drawings()
    tables, words = take_tables(words, drawings.rules)
    if not (is_quick or values or reader.frame.is_mirrored):  # no tag holds a value, or a line that was read as one
        tagged, words = take_tagged_tables(sheet, words, reader.mark_of)
        tables += tagged
    box = reader.frame.box(*sheet.get_bbox())
    return Sheet(number, box.top, box.bottom, phrases_of(words, drawings.dots), tables, reader.sideways())


def _linked(document: Any, sheet: Any) -> Iterator[str]:
    position, link = ctypes.c_int(0), pdfium.FPDF_LINK()
    while pdfium.FPDFLink_Enumerate(sheet, position, link):
        action = pdfium.FPDFLink_GetAction(link)
        kind = pdfium.FPDFAction_GetType(action) if action else None
        if kind == pdfium.PDFACTION_URI:
            reference = _fetch(partial(pdfium.FPDFAction_GetURIPath, document, action)).decode(errors="replace")
            yield f"http://{reference[:-1]}" if reference.startswith("www.") else reference[:-1]
        elif kind == pdfium.PDFACTION_REMOTEGOTO:
            yield _fetch(partial(pdfium.FPDFAction_GetFilePath, action)).decode(errors="replace")[:-1]


def _spelt_out(words: Any) -> Iterator[str]:
    """The URLs in the text, which viewers make into links."""
    found = pdfium.FPDFLink_LoadWebLinks(words)
    try:
        for index in range(pdfium.FPDFLink_CountWebLinks(found)):
            buffer = (ctypes.c_ushort * pdfium.FPDFLink_GetURL(found, index, None, 0))()
            pdfium.FPDFLink_GetURL(found, index, buffer, len(buffer))
            yield bytes(buffer).decode("utf-16-le", "replace").rstrip("\0.,;:'’”»")
    finally:
        pdfium.FPDFLink_CloseWebLinks(found)


def _about(document: Any, key: bytes) -> str:
    value = _fetch(partial(pdfium.FPDF_GetMetaText, document, key)).decode("utf-16-le", "replace")
    return one_line(value.translate(SPELLINGS))


def _fetch(fill: Callable[[Any, int], int]) -> bytes:
    """PDFium gives a string in two calls: one for its size, and one to fill a buffer."""
    buffer = ctypes.create_string_buffer(fill(None, 0))
    fill(buffer, len(buffer))
    return buffer.raw
