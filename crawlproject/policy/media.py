"""Media types: what a response says that it is, and what it turns out to be."""

from __future__ import annotations

import re

HTML, XHTML, PLAIN, PDF = "text/html", "application/xhtml+xml", "text/plain", "application/pdf"
XML, JSON, GZIP, BINARY = "application/xml", "application/json", "application/gzip", "application/octet-stream"

_ASSETS = (
    "image/", "video/", "audio/", "font/", "text/css", "application/font-", "application/x-font-",
    "application/vnd.ms-fontobject", "application/ogg",
)  # fmt: skip
_VAGUE = frozenset({
    BINARY, "binary/octet-stream", "application/binary", "application/unknown", "unknown/unknown", "*/*",
    "application/download", "application/x-download", "application/force-download",
})  # fmt: skip
_ALIASES = {"application/x-pdf": PDF, "application/acrobat": PDF, "application/x-gzip": GZIP, "text/x-html": HTML}
_MAGIC = {
    b"%PDF-": PDF, b"\x1f\x8b\x08": GZIP, b"PK\x03\x04": "application/zip", b"\x89PNG\r\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg", b"GIF87a": "image/gif", b"GIF89a": "image/gif", b"OggS\0": "application/ogg",
    b"wOFF\0": "font/woff", b"wOF2\0": "font/woff2", b"ID3\x03": "audio/mpeg", b"ID3\x04": "audio/mpeg",
    b"\x1aE\xdf\xa3": "video/webm",
}  # fmt: skip
_SNIFFED_BYTES = 1445  # https://mimesniff.spec.whatwg.org/#reading-the-resource-header
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]").search
_ROOT = re.compile(rb"(?:\s|<\?[^>]*>|<!--.*?-->)*+<(?:!doctype\s+)?(?:[\w.-]+:)?([\w.-]+)", re.I | re.S).match
_LISTINGS = frozenset(b"rss feed rdf urlset sitemapindex".split())
_HTML_STARTS = frozenset(
    b"html head body title meta link base script style iframe frameset h1 h2 h3 div font table a b br p span ul form "
    b"img center pre main nav header section article".split()
)
_JSON = re.compile(rb'\s*(?:\{\s*"|\[\s*[\[{"])').match


def media_type(content_type: str | None) -> str:
    """`TEXT/HTML; charset=x` gives `text/html`."""
    return (content_type or "").partition(";")[0].partition(",")[0].strip().lower()[:100]


def is_asset(media: str | None) -> bool:
    """Is it an image, a style sheet, a font, sound or video?"""
    return media is not None and media.startswith(_ASSETS)


def is_xml(media: str) -> bool:
    return media.endswith(("/xml", "+xml"))


def is_json(media: str) -> bool:
    return media.endswith(("/json", "+json", "/x-json", "/x-ndjson", "/jsonl"))


def is_script(media: str) -> bool:
    return media.endswith(("javascript", "ecmascript", "/jscript"))


def sniff(declared: str, body: bytes) -> str:
    """The body's media type. The labels that servers give by default are doubted, and the others believed."""
    declared = _ALIASES.get(declared, declared)
    if declared == HTML and body.startswith((b"<!DOCTYPE html", b"<!doctype html")):
        return HTML
    vague = declared in _VAGUE or "/" not in declared
    if not (vague or declared in (HTML, PLAIN, PDF) or is_xml(declared)):
        return declared
    start = body[:_SNIFFED_BYTES]
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        start = start.decode("utf-16", "ignore").encode()
    start = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    found = _ROOT(start)
    root = found[1].lower() if found else None
    if root == b"html":
        if is_xml(declared):
            return XHTML if declared == XHTML or b"/1999/xhtml" in start else HTML
        return HTML
    if root in _LISTINGS:
        return declared if is_xml(declared) and declared != XHTML else XML
    if signed := next((media for magic, media in _MAGIC.items() if start.startswith(magic)), None):
        return signed
    if declared == PDF or is_xml(declared):
        return declared
    if _JSON(start) and body[-100:].rstrip().endswith((b"}", b"]")):
        return JSON
    if declared == HTML:
        return HTML
    if _BINARY(start):
        # A declared text file may hold a stray control character, or be UTF-16 with no mark.
        return PLAIN if declared == PLAIN and not _is_noise(start) else BINARY
    if declared == PLAIN:
        return PLAIN
    if root in _HTML_STARTS or start.startswith(b"<!--"):
        return HTML
    return XML if start.startswith(b"<?xml") else PLAIN


def _is_noise(start: bytes) -> bool:
    """Compressed or random bytes, of which one in ten is a control character."""
    return 20 * len(re.findall(rb"[\x01-\x08\x0e-\x1a]", start)) > len(start)
