"""The patterns of a URL: its families, which traps are counted in, and its shape, which views are.

In both, `#` stands for a figure. In a shape, `*` stands for the name of the page that links to the URL. From /wiki/Tea,
a link to /index.php?title=Tea&oldid=7 has the shape /index.php?title=*&oldid=#. Patterns are stored, and shown.
"""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import pairwise
from urllib.parse import unquote_plus

from crawlproject.model import Role, UrlRow, Via
from crawlproject.policy import link_words as words
from crawlproject.policy.link_words import joined, page_names
from crawlproject.policy.text import MONTHS
from crawlproject.policy.urls import host_of, path_and_query

_NAME_LENGTH = 300
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_PIECE = re.compile(r"%[0-9A-F]{2}|[A-Za-z0-9]+")  # an escape spells a letter, whatever digits it has
_TOKEN = re.compile(r"(?=.{8})(?:[0-9a-fA-F]+|.*\d[A-Za-z]+\d.*)|.{20,}").fullmatch
_SLUG = re.compile(r"\w+[-_][\w-]+").fullmatch
_LETTERS = re.compile(r"[A-Za-z]+")
_DIGITS = re.compile(r"\d+")


def family_of(url: str) -> str:
    """The host, the path and the names in the query, with `#` for each figure, month and session token."""
    path, query = path_and_query(url)
    names = "&".join(sorted({masked(pair.partition("=")[0]) for pair in query.split("&")})) if query else ""
    return host_of(url) + ("/".join(map(masked, path.split("/"))) + ("?" if query else "") + names)[:_NAME_LENGTH]


def wider_families(family: str) -> list[tuple[str, int]]:
    """The wider families that hold this one, for traps whose URLs share no narrow pattern.

    With each comes the number of stale pages in a row by which a URL must have been reached, to be left with it.
    A wider family needs more, since a mirror of a manual is stale too, but only for a few levels.
    """
    path, mark, _ = family.partition("?")
    host, folder, *rest = path.split("/")
    wider_runs = [(f"{path}?*", 1)] if mark else []
    return [*wider_runs, *([(f"{host}/{folder}/*", 3)] if rest else []), (f"{host}/*", 3)]


@lru_cache(4096)
def _masked_short(segment: str) -> str:
    return _PIECE.sub(_masked_piece, _UUID.sub("#", segment) if len(segment) >= 36 else segment)


def masked(segment: str) -> str:
    return _masked_short(segment[:_NAME_LENGTH])


def _masked_piece(match: re.Match[str]) -> str:
    piece = match[0]
    if piece.isalpha():
        return "#" if piece.lower() in MONTHS else piece
    if piece[0] == "%":
        return piece
    if piece.isdigit() or _TOKEN(piece):
        return "#"
    return _DIGITS.sub("#", _LETTERS.sub(_masked_piece, piece))


def shape_of(row: UrlRow) -> str | None:
    """The URL's shape, or None if nothing may be learned about it, as for pagination."""
    if row.referrer is None or row.via is Via.REDIRECT or row.role in (Role.SCRIPT, Role.ASSET):
        return None
    return _shape(row.url, row.referrer, is_from_data(row))


def is_from_data(row: UrlRow) -> bool:
    """Was it a value in JSON or the like, which nothing is seen to request?"""
    return row.role is Role.GUESS and row.via is Via.LINK


@lru_cache(2048)  # a row is asked about when it is selected, sent and stored
def _shape(url: str, referrer: str, from_data: bool) -> str | None:
    path, query = path_and_query(url)
    if len(path) + len(query) > _NAME_LENGTH:
        return None
    names = set() if from_data else page_names(referrer)
    segments = [_segment(segment, names) for segment in path.split("/")]
    if from_data and len(segments) > 3 and _SLUG(path.rpartition("/")[2]):
        segments[-1] = "#"
    pairs = [_pair(pair, names, referrer) for pair in query.split("&")] if query else []
    shape = "/".join(segments) + ("?" if pairs else "") + "&".join(name + value for name, value in pairs)
    if "*" not in shape and "#" not in shape:
        return None
    if not from_data and (_is_paged(segments, pairs) or any(joined(name) in words.LANGUAGE for name, _ in pairs)):
        return None
    return shape


def _segment(segment: str, names: set[str]) -> str:
    stem, dot, extension = segment.rpartition(".")
    if unquote_plus(segment) in names:
        return "*"
    return f"*.{extension}" if dot and unquote_plus(stem) in names else masked(segment.replace("*", "%2A"))


def _pair(pair: str, names: set[str], referrer: str) -> tuple[str, str]:
    name, equals, value = pair.replace("*", "%2A").partition("=")
    plain = unquote_plus(value)
    is_referrer = plain in names or ("/" in plain[:-1] and unquote_plus(referrer).endswith(plain))
    return masked(name), equals + ("*" if is_referrer else masked(value))


def _is_paged(segments: list[str], pairs: list[tuple[str, str]]) -> bool:
    named = [*pairwise(segments), *pairs, *((each, each) for each in segments)]
    return any("#" in value and joined(name) in words.PAGING for name, value in named)


def pattern_of(shape: str) -> str:
    """A regular expression for the URLs that may have the shape, whatever links to them."""
    path, mark, query = (re.escape(part) for part in shape.partition("?"))
    return "^https?://[^/]+" + re.sub(r"\\[*#]", "[^/?]*", path) + mark + re.sub(r"\\[*#]", "[^&]*", query) + "$"
