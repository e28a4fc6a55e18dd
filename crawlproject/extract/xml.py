"""A forgiving reader of XML. It has no means to expand or fetch an entity, and keeps nothing but the current tag."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

# Every branch that can run to the end of the input also matches there, so no stretch is read twice.
_MARKUP = re.compile(
    r"""<(?:(/?)([^\s<>/!?]++)((?:[^<>"']++|"[^<"]*+"|'[^<']*+'|["'])*+)(?:>|(?=<)|\Z)
    |!\[CDATA\[(.*?)(?:\]\]>|\Z)
    |!--.*?(?:-->|\Z)
    |[!?](?:[^<>"']++|"[^"]*+"?|'[^']*+'?)*+>?)""",
    re.S | re.X,
)
_ATTRIBUTE = re.compile(r"""(?<![^\s"'])([^\s="']++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_REFERENCE = re.compile(r"&(?:#([0-9]{1,7})|#[xX]([0-9a-fA-F]{1,6})|([\w.:-]{1,100}));")
_PREDEFINED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_YEAR_OR_MONTH = re.compile(r"\d{4}(?:-\d\d)?").fullmatch
#: Stands for an entity that a document defines for itself. A value that holds one is not known, and is left out.
_UNKNOWN = "\ufffe"


class Tag(NamedTuple):
    text: str  # what stands between the tag before and this one, stripped
    closes: bool
    prefix: str
    name: str  # in lower case
    rest: str

    def attributes(self) -> dict[str, str]:
        """By their names without prefix."""
        pairs = ((name, _unescape(a or b or c, True)) for name, a, b, c in _ATTRIBUTE.findall(self.rest))
        return {name.rpartition(":")[2].lower(): value.strip() for name, value in pairs if _UNKNOWN not in value}


def tags(document: str) -> Iterator[Tag]:
    """Text after the last tag is dropped, since it may have been cut short."""
    has_entities = "<!ENTITY" in document
    pieces: list[str] = []
    position = 0
    for found in _MARKUP.finditer(document):
        start, end = found.span()
        if start > position:
            text = document[position:start]
            pieces.append(_unescape(text, has_entities) if "&" in text else text)
        position = end
        slash, name, rest, verbatim = found.groups()
        if verbatim:
            pieces.append(verbatim)
        elif name:
            text = "".join(pieces).strip()
            pieces.clear()
            prefix, _, name = name.lower().rpartition(":")
            yield Tag("" if _UNKNOWN in text else text, bool(slash), prefix, name, rest)


def _unescape(text: str, has_entities: bool) -> str:
    def replace(reference: re.Match[str]) -> str:
        if reference[3]:
            return _PREDEFINED.get(reference[3], _UNKNOWN if has_entities else reference[0])
        point = int(reference[1]) if reference[1] else int(reference[2], 16)
        return chr(point) if 0 < point < 0xD800 or 0xDFFF < point <= 0x10FFFF else "\ufffd"

    return _REFERENCE.sub(replace, text)


def read_time(text: str) -> float | None:
    """A W3C date or time. One that names no zone is in UTC."""
    if _YEAR_OR_MONTH(text):
        text = f"{text}-01-01"[:10]
    try:
        moment = datetime.fromisoformat(text.upper())
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None
