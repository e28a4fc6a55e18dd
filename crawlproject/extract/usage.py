"""What a file's metadata says of its use, and what a stored response does."""

from __future__ import annotations

import re
from io import BytesIO

from crawlproject import limits
from crawlproject.extract.html.view import parse
from crawlproject.extract.relations import note_statement, obey, obey_header
from crawlproject.model import Capture, Page, Usage
from crawlproject.policy import media, office
from crawlproject.policy.usage import read_reservation

# As an element or an attribute of XMP, or as the `property` or `name` of an EPUB's `meta`.
_EMBEDDED = re.compile(rb"""tdm:reservation(?:\s*+=\s*+["']|[^<>]{0,200}?(?:>|content=["']))\s*+([01])\b""").search
_MAY_HAVE_TAG = re.compile(rb"noai|tdm-reservation|content-signal|content-usage", re.I).search


def note_embedded_reservation(page: Page, body: bytes) -> None:
    """Take in TDMRep's property from a PDF's XMP or an EPUB's package file."""
    if page.content_type == office.TYPES["epub"]:
        body = _package_file(body)
    elif page.content_type != media.PDF:
        return
    if found := _EMBEDDED(body):
        page.usage |= read_reservation(found[1].decode())


def _package_file(epub: bytes) -> bytes:
    from zipfile import ZipFile

    try:
        with ZipFile(BytesIO(epub)) as archive:
            name = next(name for name in archive.namelist() if name.endswith(".opf"))
            with archive.open(name) as file:
                return file.read(limits.MIB)
    except Exception:  # each decompressor has errors of its own, and the book's reader reports the damage
        return b""


def usage_in_response(capture: Capture, kind: str, agent: str) -> Usage:
    """What `Parser` finds out about usage, for a small part of its cost."""
    page, agent = Page("", kind), agent.lower()
    for name, value in capture.headers:
        if name.lower() == "x-robots-tag":
            obey_header(page, value, agent)
        note_statement(page, name.lower(), value)
    if kind in (media.HTML, media.XHTML) and _MAY_HAVE_TAG(capture.body):
        for tag in parse(capture.body).css("meta[content]"):
            about = tag.attributes
            name = (about.get("name") or about.get("http-equiv") or about.get("property") or "").strip().lower()
            if name in ("robots", "x-robots-tag", agent):
                obey(page, about["content"] or "")
            note_statement(page, name, about["content"] or "")
    note_embedded_reservation(page, capture.body)
    return page.usage
