"""Where in a script to look. The search is loose and only saves time: the syntax tree decides."""

from __future__ import annotations

import re

from crawlproject.extract.js.folding import KEEP_TEXT
from crawlproject.extract.js.shapes import PAGE_ENDINGS
from crawlproject.extract.js.syntax import Place

# Each pattern starts with a fixed character or word, which `re` finds several times faster than a choice of words.
# The spot is the last byte of the match.
_STRINGS = [
    re.compile(rb"""["'`](?=\\?/[\w.~%@$\\/?:{\[\x80-\xff]|\.\.?\\?/|https?:\\?/|\\(?:u00|x)2[fF]|\#!?/)"""),
    re.compile(rb"\}/(?=[\w$])"),
    re.compile(rb"""\.(?:(?:%s)(?=["'`?\#])|js(?=["'`]))""" % PAGE_ENDINGS.encode()),
    re.compile(rb"""=(?:(?<=href=)|(?<=src=)|(?<=action=))\\?["']"""),
]
_USES = [
    re.compile(
        rb"\.(?:(?:post|put|patch|delete|open|ajax|getJSON|getScript|sendBeacon|register|addModule|request)\s*\("
        rb"|get\((?:(?<=\$.....)|(?<=(?:xios|uery|http|ient).....))|(?:href|src|action)\s*=(?!=))"
    ),
    re.compile(rb"etch\s*\("),
    re.compile(rb"import(?:Scripts)?\s*\("),
    re.compile(rb"location(?:\s*=(?!=)|\.(?:assign|replace)\s*\()"),
    re.compile(rb"new\s+(?:Worker|SharedWorker|Request|URL)\s*\("),
    re.compile(rb"axios\s*\("),
    re.compile(rb"""url["']?\s*:"""),
    re.compile(rb"""path["']?\s*:(?=\s*["'`])"""),
]
_ANY_GET = re.compile(rb"\.get\(")  # mostly a Map's, but a client with a base URL takes any word
_TEXTS = ("string", "template_string")
_WRAPPERS = ("parenthesized_expression", "template_substitution", "template_string")


def find_spots(source: bytes) -> tuple[list[int], list[int]]:
    """The offsets of strings that may be URLs, and those of calls and assignments that may take one."""
    uses = [*_USES, _ANY_GET] if b"baseURL" in source or b"prefixUrl" in source else _USES
    return _spots_of(_STRINGS, source), _spots_of(uses, source)


def _spots_of(patterns: list[re.Pattern[bytes]], source: bytes) -> list[int]:
    return sorted(match.end() - 1 for pattern in patterns for match in pattern.finditer(source))


def expressions_at(token: Place) -> list[Place]:
    parent = token.parent
    if parent is None:
        return []
    if parent.kind in _TEXTS or parent.kind == "template_substitution":
        return [parent]
    if parent.kind == "arguments":
        return parent.children()[:2]
    value = parent.field("right") if token.kind == "=" else parent.field("value") if token.kind == ":" else None
    return [value] if value else []


def whole_of(part: Place, climbed: set[int]) -> Place | None:
    """The largest expression whose text the part goes into. None if it has been reached before."""
    while part.id not in climbed:
        climbed.add(part.id)
        if (larger := _larger(part)) is None:
            return part
        part = larger
    return None


def _larger(part: Place) -> Place | None:
    parent = part.parent
    if parent is None or parent.kind in _WRAPPERS:
        return parent
    outer = parent.parent
    match parent.kind:
        case "binary_expression":
            joins = parent.operator in ("+", "||", "??") or (parent.operator == "&&" and part.fills("right"))
            return parent if joins else None
        case "ternary_expression":
            return None if part.fills("condition") else parent
        case "member_expression" if part.fills("object") and (parent.key == "concat" or parent.key in KEEP_TEXT):
            return outer if parent.fills("function") else parent
        case "arguments" if outer and (callee := outer.callee()):
            wraps = callee.key in KEEP_TEXT or callee.key in ("concat", "URL")
            return outer if wraps and not _is_array(callee.field("object")) else None
        case "array" if outer and outer.kind == "member_expression" and outer.key == "join":
            return outer.parent
    return None


def _is_array(place: Place | None) -> bool:
    return place is not None and place.kind == "array"
