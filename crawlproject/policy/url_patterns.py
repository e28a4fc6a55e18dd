"""The patterns that a URL belongs to. Whatever is learned, is learned about one of these. They are stored, and shown.

`#` stands for a figure, a month or a token, `*` for the name of the page that links to the URL, and `**` for folders.
From /wiki/Tea, a link to /index.php?title=Tea&oldid=7 has the shape /index.php?title=*&oldid=#.
"""

from __future__ import annotations

import re
from collections import Counter
from enum import Enum, auto
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from crawlproject.model import Role, UrlRow, Via
from crawlproject.policy import link_words as words
from crawlproject.policy.link_words import joined, page_names, parts_of, words_in
from crawlproject.policy.text import MONTHS
from crawlproject.policy.urls import host_of, path_and_query, path_of

_NAME_LENGTH = 300
_MOST_PARAMETERS = 12
_LOADED = (Role.SCRIPT, Role.ASSET)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_PIECE = re.compile(r"%[0-9A-F]{2}|[A-Za-z0-9]+")  # an escape spells a letter, whatever digits it has
_TOKEN = re.compile(r"(?=.{8})(?:[0-9a-fA-F]+|.*\d[A-Za-z]+\d.*)|.{20,}").fullmatch
_HASH = re.compile(r"/(?=\d*[a-f])(?=[a-f]*\d)(?:[0-9a-f]{12}|[0-9a-f]{40}|[0-9a-f]{64})(?![^/.?])").search
_SLUG = re.compile(r"\w+[-_][\w-]+").fullmatch
_FIRST_PAGE = re.compile(r"(?:^|&)((?:page|paged|pg|seite|pagina)=1|(?:start|offset|skip)=0)(?:&|$)").search
_ITEM_OF_LIST = re.compile(r"\*/[^/?]*#[^/?]*/?$").search
_PAIRS = re.compile(r"(?<![^?&])[^?&=]+=[^?&]+").findall
_LETTERS = re.compile(r"[A-Za-z]+")
_DIGITS = re.compile(r"\d+")


class Kind(Enum):
    FAMILY = auto()  # example.com/cal/#?day: the path, and the names in the query
    WIDER = auto()  # example.com/shop?* or example.com/wiki/*, for traps whose URLs share no family
    SHAPE = auto()  # /wiki/*/print or **/raw/*: how the URL is made from that of the page that links to it
    PARAMETER = auto()  # ?sort, which a link adds to its page's own URL, on any path
    QUERY = auto()  # /commit/#?files, or on any path **?files: a query that makes no difference
    FOLDER = auto()  # /repo/tree/#/**, which holds revisions
    GUESS = auto()  # /js/*.js (guessed): what scripts seem to name


class Pattern(NamedTuple):
    name: str
    kind: Kind

    @property
    def is_first_page(self) -> bool:
        """As in **?page=1, which most sites answer with the list's own first page."""
        return self.kind is Kind.QUERY and "=" in self.name

    @property
    def is_query_on_any_path(self) -> bool:
        return self.kind is Kind.QUERY and self.name.startswith("**") and not self.is_first_page


def trap_patterns(row: UrlRow) -> list[Pattern]:
    """The widest first. A wider family holds only URLs that were reached through enough barren pages."""
    if row.role in _LOADED:
        return []
    family = family_of(row.url)
    wider = [name for name, hops in reversed(wider_families(family)) if row.barren_hops >= hops]
    if wider and _has_only_page_number(row.url):
        wider = []  # a plain list's pages are not lost with its filters, though a filter may find them first
    return [*(Pattern(name, Kind.WIDER) for name in wider), Pattern(own_family(row, family), Kind.FAMILY)]


def own_family(row: UrlRow, family: str) -> str:
    """URLs found on real pages are judged apart from those that a trap makes, so that they are not lost with it."""
    return family if row.barren_hops else f"{family} (empty pages)"


def view_patterns(row: UrlRow) -> tuple[Pattern, ...]:
    """Those that a few samples can decide, the widest first. Pagination and translations have none."""
    if row.referrer is None or row.via is Via.REDIRECT or row.role is Role.ASSET:
        return ()
    guessed = _guessed_patterns(row.url) if row.via is Via.JS and row.role in (Role.GUESS, Role.SCRIPT) else ()
    if row.role is Role.SCRIPT:
        return guessed
    return guessed + _view_patterns(row.url, row.referrer, is_from_data(row), row.barren_hops > 0)


def carried_patterns(row: UrlRow) -> list[Pattern]:
    """All the parameters of a barren page's link to its own path. It may be a filter that another filter has found."""
    path, _, query = row.url.partition("?")
    if not (query and row.barren_hops and (row.referrer or "").partition("?")[0] == path):
        return []
    names = [name for name, value in parts_of(row.url).pairs if value and not words.is_paging(name)]
    return [Pattern(f"?{masked(name)}", Kind.PARAMETER) for name in names[:_MOST_PARAMETERS]]


def folder_patterns(path: str) -> list[Pattern]:
    """One for each folder above the path, and then its own."""
    segments = [f"/{masked(segment)}" for segment in path[:_NAME_LENGTH].split("/")[1:]]
    return [Pattern(f"{folder}/**", Kind.FOLDER) for folder in accumulate(segments)]


def family_of(url: str) -> str:
    """The host, the path and the names in the query, with `#` for each figure, month and session token."""
    path, query = path_and_query(url)
    names = "&".join(sorted({masked(pair.partition("=")[0]) for pair in query.split("&")})) if query else ""
    return host_of(url) + (masked_path(path) + ("?" if query else "") + names)[:_NAME_LENGTH]


def wider_families(family: str) -> list[tuple[str, int]]:
    """The wider families that hold this one.

    With each comes the number of barren pages in a row by which a URL must have been reached, to be left with it.
    A wider family needs more, since a mirror of a manual is barren too, but only for a few levels.
    """
    path, mark, _ = family.partition("?")
    host, folder, *rest = path.split("/")
    queries = [(f"{path}?*", 1)] if mark else []
    return [*queries, *([(f"{host}/{folder}/*", 3)] if rest else []), (f"{host}/*", 3)]


def masked_path(path: str) -> str:
    return "/".join(map(masked, path.split("/")))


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


def is_from_data(row: UrlRow) -> bool:
    """Was it a value in JSON or the like, which nothing is seen to request?"""
    return row.role is Role.GUESS and row.via is Via.LINK


def is_about_referrer(row: UrlRow) -> bool:
    """Does the URL hold the name of the page that links to it?"""
    shapes = [pattern.name for pattern in view_patterns(row) if pattern.kind is Kind.SHAPE]
    return any("*" in shape and not _ITEM_OF_LIST(shape) for shape in shapes)


def has_hash(url: str) -> bool:
    """Is a segment of the URL or path a hash, such as version control gives to a revision?"""
    return _HASH(url) is not None


def names_a_view(text: str) -> bool:
    """`text` is a pattern's name, or a link's label."""
    return any(not words.VIEW_WORDS.isdisjoint(words_in(part)) for part in re.split("[/?&=]", text))


def list_of(url: str) -> str | None:
    """The URL without its page number, if it has one. All the pages of a list give the same."""
    parts = parts_of(url)
    pairs = [pair for pair in parts.pairs if not words.is_paging(pair[0])]
    segments = parts.segments
    if len(segments) > 1 and segments[-1].isdigit() and segments[-2].lower() in ("page", "seite", "pagina"):
        segments = segments[:-2]
    elif len(pairs) == len(parts.pairs):
        return None
    return "/".join((host_of(url), *segments)) + "".join(f"&{name}={value}" for name, value in sorted(pairs))


def _has_only_page_number(url: str) -> bool:
    pairs = parts_of(url).pairs
    return len(pairs) == 1 and words.is_paging(pairs[0][0])


def _guessed_patterns(url: str) -> tuple[Pattern, ...]:
    """Guesses that differ only in figures or hashes are a family, and so are a folder's other files of one type."""
    name = masked_path(path_of(url)[:_NAME_LENGTH])
    folder, _, file = name.rpartition("/")
    if "." in file and "#" not in file:
        name = f"{folder}/*.{file.rpartition('.')[2]}"
    return (Pattern(f"{name} (guessed)", Kind.GUESS),) if "*" in name or "#" in name else ()


@lru_cache(2048)  # a row is asked about when it is queued, sent and stored
def _view_patterns(url: str, referrer: str, from_data: bool, is_barren: bool) -> tuple[Pattern, ...]:
    path, query = path_and_query(url)
    if len(path) + len(query) > _NAME_LENGTH:
        return ()
    found = [Pattern(f"?{name}", Kind.PARAMETER) for name in _added_names(url, referrer, is_barren)] if query else []
    if first_page := _FIRST_PAGE(query):
        found.insert(0, Pattern(f"**?{first_page[1]}", Kind.QUERY))
    shape = _shape(path, query, referrer, from_data)
    if query and not (found or from_data) and _may_ignore_query(url):
        family = family_of(url).partition("/")[2]
        found = [Pattern(f"**?{family.partition('?')[2]}", Kind.QUERY), Pattern(f"/{family}", Kind.QUERY)]
    elif shape is not None and "*" in shape and not query:
        wider = _wider_shape(path, path_and_query(referrer)[0])
        found = [Pattern(wider, Kind.SHAPE)] if wider else []
    return (*found, Pattern(shape, Kind.SHAPE)) if shape else tuple(found)


def _may_ignore_query(url: str) -> bool:
    parts = parts_of(url)
    is_translation = any(joined(name) in words.LANGUAGE for name, _ in parts.pairs)
    return parts.has_named_path and not is_translation and list_of(url) is None


def _added_names(url: str, referrer: str, is_barren: bool) -> list[str]:
    """The parameters by which the URL varies the page that links to it, or a list above that page.

    Another value in the same place names another page, such as the next day, unless the page was barren.
    The next page of a barren list varies the plain list by all its parameters.
    """
    ours, theirs = parts_of(url), parts_of(referrer)
    is_above = ours.has_named_path and theirs.segments[: len(ours.segments)] == ours.segments
    if not (is_above or ours[:2] == theirs[:2]):
        return []
    pairs = [(name, value) for name, value in ours.pairs if value and not words.is_paging(name)]
    if list_of(url) is not None and is_barren:
        added = [name for name, _ in pairs]
    elif list_of(url) is not None and set(pairs) <= set(theirs.pairs):
        added = []
    else:
        more = Counter(name for name, _ in pairs) - Counter(name for name, value in theirs.pairs if value)
        new = [(name, value) for name, value in pairs if (name, value) not in theirs.pairs]
        added = [name for name, value in new if name in more or (is_barren and not _DIGITS.fullmatch(value))]
    if any(joined(name) in words.LANGUAGE for name in added):
        return []
    return list(dict.fromkeys(map(masked, added)))[:_MOST_PARAMETERS]


def _shape(path: str, query: str, referrer: str, from_data: bool) -> str | None:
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


def _wider_shape(path: str, referrer_path: str) -> str | None:
    """Only what the link changes in its page's path, so that one lesson serves all folders."""
    ours, theirs = path.strip("/").split("/"), referrer_path.strip("/").split("/")
    start = _count_shared(ours, theirs)
    end = _count_shared(ours[start:][::-1], theirs[start:][::-1])
    own = ours[start : len(ours) - end]
    if not own or not masked(own[0]).strip("#") or not (end or start == len(theirs)):
        return None
    if not end:  # a page below it
        return "/".join(["**", "*", *map(masked, own)]) if start > 1 else None
    return "/".join(["**" if start else "", *map(masked, own), "*"])


def _count_shared(ours: list[str], theirs: list[str]) -> int:
    """How many segments the two begin with."""
    same = [first == second for first, second in zip(ours, theirs, strict=False)]
    return [*same, False].index(False)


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
    return any("#" in value and words.is_paging(name) for name, value in named)


def repeats_segments(url: str) -> bool:
    """Has a relative link kept growing the path? Figures may repeat, as in `/1/1/1/1`, but not without end."""
    if url.count("/") < 6:
        return False
    segments = path_of(url).split("/")
    if len(segments) - len(set(segments)) < 3:
        return False
    counts = Counter(filter(None, segments))
    return any(count >= (8 if len(segment) < 3 or segment.isdigit() else 4) for segment, count in counts.items())


def repeats_query(url: str) -> bool:
    """Has a link kept adding to its own query, or wrapping it in a parameter of the next?"""
    if "?" not in url:
        return False
    pairs = Counter(_PAIRS(url.partition("?")[2]))
    return "%252525" in url or any(count >= 3 and "[" not in unquote(pair) for pair, count in pairs.items())
