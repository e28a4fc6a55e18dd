"""Bytes to text, by the WHATWG rules. w3lib has the label table, the decoders and the detector."""

from __future__ import annotations

import re

from w3lib.encoding import (
    html_body_declared_encoding,
    html_encoding,
    http_content_type_encoding,
    read_bom,
    resolve_encoding,
    to_unicode,
)

_DETECTED_BYTES = 64 * 1024  # the detector reads only a few megabytes a second
# w3lib knows labels such as `ANSI_X3.4-1968` and `ISO_8859-1:1987`, but does not find them in a header.
_CHARSET = re.compile(r"""charset\s*+=\s*+["']?([\w.:-]{1,40})""", re.I | re.A).search
_ASCII = bytes(range(128))
_LEADS = tuple(bytes([lead]) for lead in range(0xC2, 0xF5))


def decode(body: bytes, content_type: str | None, markup: bool = False, url: str | None = None) -> str:
    return decode_as(body, encoding_of(body, content_type, markup, url))


def decode_as(body: bytes, encoding: str) -> str:
    return to_unicode(body[len(read_bom(body)[1] or b"") :], encoding)


def encoding_of(body: bytes, content_type: str | None, markup: bool = False, url: str | None = None) -> str:
    """The name of a Python codec.

    A byte order mark beats the header, which beats a declaration in `markup`. Undeclared text that is valid UTF-8 is
    UTF-8. For the rest the encoding is guessed, from the bytes and the top-level domain of `url`.
    """
    return read_bom(body)[0] or _declared(body, content_type, markup) or _guess(body, url)


def _declared(body: bytes, content_type: str | None, markup: bool) -> str | None:
    encoding = http_content_type_encoding(content_type)
    if encoding is None and content_type and (label := _CHARSET(content_type)):
        encoding = resolve_encoding(label[1])
    if encoding or not markup:
        return encoding
    # w3lib's scanner panics, past any `except Exception`, if the input ends in `<meta`.
    return html_body_declared_encoding(body + b" " if body[-5:].lower() == b"<meta" else body)


def _guess(body: bytes, url: str | None) -> str:
    if body.isascii():
        return "iso2022_jp" if b"\x1b" in body and b"\x1b$B" in body else "utf-8"
    try:
        body.decode()
    except UnicodeDecodeError:
        # Only the stretches that hold more than ASCII tell anything, and without `<` none of them declares an encoding.
        telling = b"\n".join(stretch for stretch in body.split(b"<") if not stretch.isascii())
        start = max(len(telling) - len(telling.lstrip(_ASCII)) - 100, 0)
        sample = telling[start : start + _DETECTED_BYTES]
        return "utf-8" if _is_damaged_utf8(sample) else html_encoding(None, _whole_characters(sample), url=url)
    return "utf-8"


def _is_damaged_utf8(sample: bytes) -> bool:
    """A page in UTF-8 that is cut short, or has a stray byte from another source, is still in UTF-8."""
    text = sample.decode(errors="replace")
    errors = text.count("\ufffd") - sample.endswith(_LEADS)
    wide = len(text) - len(text.encode("ascii", "ignore"))
    return wide > 1 and wide >= 5 * errors + 1


def _whole_characters(sample: bytes) -> bytes:
    """The detector rules out a multi-byte encoding for one character that is cut in half."""
    if len(sample) < _DETECTED_BYTES:
        return sample + b"\n"
    return sample.rstrip(bytes(range(0x30, 0x100))) or sample
