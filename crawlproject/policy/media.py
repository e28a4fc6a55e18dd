"""Media types: what a response says that it is, and what it turns out to be."""

from __future__ import annotations

import mimetypes
import re
from collections.abc import Collection
from email.message import Message

from crawlproject.policy.urls import path_of

HTML, XHTML, PLAIN, PDF = "text/html", "application/xhtml+xml", "text/plain", "application/pdf"
XML, JSON, GZIP, BINARY = "application/xml", "application/json", "application/gzip", "application/octet-stream"

_ASSETS = (
    "image/", "video/", "audio/", "font/", "text/css", "application/font-", "application/x-font-",
    "application/vnd.ms-fontobject", "application/ogg",
)  # fmt: skip
_ZIP = "application/zip"
#: The types of archives, packages and installers, each with the endings of its files.
_ARCHIVES = {
    _ZIP: ".zip .whl .nupkg .vsix .xpi .ipa .msix .appx", "application/x-zip-compressed": "", "application/x-zip": "",
    "application/x-tar": ".tar", "application/x-gtar": "", "application/x-compressed-tar": ".tar.gz .tgz",
    "application/x-bzip2": ".bz2 .tbz2", "application/x-xz": ".xz .txz", "application/zstd": ".zst",
    "application/x-7z-compressed": ".7z", "application/vnd.rar": ".rar", "application/x-rar-compressed": "",
    "application/x-rar": "", "application/vnd.ms-cab-compressed": ".cab", "application/java-archive": ".jar .war",
    "application/x-java-archive": "", "application/vnd.android.package-archive": ".apk",
    "application/vnd.debian.binary-package": ".deb", "application/x-debian-package": "", "application/x-deb": "",
    "application/x-rpm": ".rpm", "application/x-redhat-package-manager": "", "application/x-apple-diskimage": ".dmg",
    "application/x-xar": ".pkg", "application/x-iso9660-image": ".iso", "application/x-cd-image": ".img",
    "application/x-msi": ".msi", "application/vnd.microsoft.portable-executable": ".exe",
    "application/x-msdos-program": "", "application/x-dosexec": "", "application/x-executable": ".appimage",
}  # fmt: skip
_ARCHIVE_ENDINGS = {ending: media for media, endings in _ARCHIVES.items() for ending in endings.split()}
_VAGUE = frozenset({
    BINARY, "binary/octet-stream", "application/binary", "application/unknown", "unknown/unknown", "*/*",
    "application/download", "application/x-download", "application/force-download",
})  # fmt: skip
_ALIASES = {"application/x-pdf": PDF, "application/acrobat": PDF, "application/x-gzip": GZIP, "text/x-html": HTML}
_MAGIC = {
    b"%PDF-": PDF, b"\x1f\x8b\x08": GZIP, b"PK\x03\x04": _ZIP, b"\x89PNG\r\n": "image/png",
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


def named_type(media: str, disposition: str) -> str:
    """A vague label gives way to the name in `Content-Disposition`, if that is an archive's or an asset's."""
    if not disposition or not _says_little(media or BINARY):
        return media
    header = Message()
    header["Content-Disposition"] = disposition
    name = (header.get_filename() or "").lower()
    archive = _archive_named(name)
    guessed = mimetypes.types_map.get(name[name.rfind(".") :], "")
    return archive or (guessed if is_asset(guessed) else media)


def _says_little(media: str) -> bool:
    """So does gzip, which may hold a sitemap, and x-msdownload, which download scripts put on anything."""
    return media in _VAGUE or _ALIASES.get(media, media) in (GZIP, "application/x-msdownload")


def _archive_named(name: str) -> str:
    return next((kind for ending, kind in _ARCHIVE_ENDINGS.items() if name.endswith(ending)), "")


def is_unread_archive(media: str | None, url: str, parsed: Collection[str]) -> bool:
    """Is it an archive or an installer, of none of the `parsed` types? A vague label leaves it to the URL."""
    if media is None or media in parsed:
        return False
    if _says_little(media):
        path = path_of(url).lower()
        media = _archive_named(path)
        # `sniff` would hand these to a parser by their first bytes.
        if (GZIP in parsed and path.endswith("gz")) or (_ZIP in parsed and path.endswith((".jar", ".war", ".apk"))):
            return False
    return media in _ARCHIVES and media not in parsed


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
