"""Bytes to text, by the WHATWG rules."""

from __future__ import annotations

from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding, read_bom


def decode(body: bytes, content_type: str | None, markup: bool = False) -> str:
    """A byte order mark beats the header, which beats `<meta>`. Undeclared text that is valid UTF-8 is UTF-8."""
    encoding, mark = read_bom(body)
    encoding = encoding or http_content_type_encoding(content_type)
    encoding = encoding or (html_body_declared_encoding(body) if markup else None)
    try:
        return body[len(mark or b"") :].decode(encoding or "utf-8", "replace" if encoding else "strict")
    except (ValueError, LookupError):
        return body.decode("cp1252", "replace")
