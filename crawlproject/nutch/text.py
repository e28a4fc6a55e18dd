"""The text of a file, however an editor or a shell saved it."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from crawlproject.errors import UsageError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
#: White space, the marks that come with pasted or joined files, and DOS's end of file.
BLANKS = " \t\r\n\f\v\xa0\u200b\ufeff\x1a"


def encoding_of(start: bytes) -> str:
    for mark, name in _MARKS.items():
        if start.startswith(mark):
            return name
    for name, high_bytes in (("utf-16-le", start[1:200:2]), ("utf-16-be", start[:200:2])):
        if high_bytes.count(0) > len(high_bytes) / 2:
            return name
    return "utf-8-sig"


def lines_of(content: bytes) -> list[str]:
    try:
        text = content.decode(encoding_of(content))
    except UnicodeDecodeError:
        text = content.decode("cp1252", "replace")
    return re.split(r"\r*\n|\r", text)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
