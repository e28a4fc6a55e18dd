"""Whether one version of a page is a change of another. The same rule tells copies, and drives the schedule.

An HTML page has `own_lines`, in which each line starts with a mark. Any other page says all of its text.
"""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple, Protocol
from urllib.parse import unquote

from xxhash import xxh3_128_hexdigest

from crawlproject.model import Page
from crawlproject.policy.urls import normalize

#: The marks: a passage of the page's own, one that may be its site's, and the target of a link or an image,
#: which has one of the other two next.
OWN, DOUBTFUL, TARGET = "=", "?", ">"
FEWEST_SHARING = 2  # other pages, for a line to be their site's

_LONGEST_MASKED = 160  # in a longer passage, "300 years ago" is prose
_NUMBER = r"\d[\d.,\u202f]*+ ?[kKM万]?"
_AMOUNT = (
    r"(?:(?:about|over|almost|less than|il y a|vor|hace|há) )?(?:\d{1,2}|an?|a few|one|une?|einer?|einem|una|uma?)"
)
_UNIT = (
    r"(?:(?:sec|min|hr|yr|mo|wk)s?\.?|[smhdwy]|(?:second|minute|hour|day|week|month|year|moment)s?"
    r"|(?:seconde|heure|jour|semaine|an|segundo|minuto|hora|d[ií]a|semana|a[ñn]o)s?|mois|mes(?:es)?|mês"
    r"|(?:Sekunde|Minute|Stunde|Woche)n?|(?:Tag|Monat|Jahr)(?:en)?)"
)
_SPAN = rf"{_AMOUNT} ?{_UNIT}(?:,? (?:and )?{_AMOUNT} ?{_UNIT})?"
_AGO = (  # in Italian, Dutch, Scandinavian languages, Polish, Russian and Turkish
    r"(?:\d{1,2} |un[ao]? |un['’]|een |en |ett? |bir )?(?:(?:second|minut|or|giorn|settiman|mes|ann)[aeio] fa"
    r"|(?:se[ck][ou]nd|minu|uur|uren|tim|dag|we+k|veck|uge|uke|ma+nd|mån|jaar|jaren|år)\w* (?:geleden|sedan|siden)"
    r"|(?:sekund|minut|godzin|dni|dzień|ty[dg]|miesi|rok|lat)\w* temu"
    r"|(?:сек|мин|час|день|дн|недел|месяц|год|лет)\w*\.? назад|(?:saniye|dakika|saat|gün|hafta|ay|yıl) önce)"
)
_VIEWS = (
    r"(?:(?:page ?)?views?|hits|visits|visitors|reads|Aufrufe|vues|visitas|visualizações|просмотр\w*|次?(?:浏览|阅读))"
)
_VOLATILE = re.compile(
    rf"\b(?:{_SPAN} ago|(?:vor|il y a|hace|há) {_SPAN}|just now|yesterday"
    rf"|today(?=,? (?:at )?\d)|last (?:week|month|year)"
    rf"|{_AGO}|{_NUMBER} ?{_VIEWS}(?! of\b)|{_VIEWS}:? ?{_NUMBER}|(?:viewed|read|accessed) {_NUMBER} ?times"
    rf"|{_NUMBER} (?:users?|guests?|people|members?|others) (?:are )?(?:currently )?(?:online|viewing)"
    rf"|(?:generated|rendered|loaded|processed) in {_NUMBER} ?\w+)\b"
    rf"|\d{{1,2}} ?(?:秒|分钟?|時間|小时|日|天|週間|周|か月|个月|年)前|\d{{1,2}}(?:초|분|시간|일|주|개월|달|년) 전",
    re.I,
).sub
#: A line that `_VOLATILE` matches has one of the first kind, or a digit and one of the second. These are quick to find.
_SIGNS_OF_AGE = (
    " ago", "vor ", "il y a", "hace ", "há ", "just now", "yesterday", "last week", "last month", "last year", " fa ",
    " fa.", " fa,", "geleden", "sedan", "siden", "temu", "назад", "önce",
)  # fmt: skip
_SIGNS_OF_COUNT = (
    "today", "view", "hits", "visit", "read", "aufrufe", "vues", "visual", "accessed", "online", "ed in ", "просмотр",
    "浏览", "阅读", "前", " 전",
)  # fmt: skip
_HAS_DIGIT = re.compile(r"\d").search
_PER_REQUEST = re.compile(
    r"token|csrf|xsrf|nonce|sig|expire|time|cache|request|trace|session|^(?:x-amz-.*|_|ts?)$", re.I
)
_RANDOM = re.compile(r"(?=[\w+/=%-]*\d)[\w+/=%-]{20,}|1\d{9}(?:\d{3})?|0\.\d{6,}", re.A).fullmatch
_HASH = re.compile(r"(?<=/)[0-9a-f]{40,64}(?=/|$)").sub


class Content(Protocol):
    """What is compared of a `Page`, or of a stored one."""

    @property
    def title(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def own_lines(self) -> str | None: ...
    @property
    def fields(self) -> dict[str, Any] | None: ...
    @property
    def rows(self) -> list[dict[str, Any]]: ...


#: Does most of the site have one of these lines?
IsShared = Callable[[Sequence[str]], bool]


def stable(text: str) -> str:
    """The text without the relative times and counters of views in its short lines."""
    lines = text.split("\n")
    short = {at: f"{line.lower()} " for at, line in enumerate(lines) if len(line) <= _LONGEST_MASKED}
    with_digits = {at: line for at, line in short.items() if _HAS_DIGIT(line)}
    for at in {*_having(_SIGNS_OF_AGE, short), *_having(_SIGNS_OF_COUNT, with_digits)}:
        lines[at] = _VOLATILE("…", lines[at])
    return "\n".join(lines)


def _having(signs: Iterable[str], lines: dict[int, str]) -> Iterator[int]:
    for sign in filter("".join(lines.values()).__contains__, signs):
        yield from (at for at, line in lines.items() if sign in line)


def stable_lines(marks: Iterable[str], passages: Iterable[str]) -> str:
    marked = zip(marks, passages, strict=True)
    return stable("\n".join([mark + passage.replace("\n", f"\n{mark}") for mark, passage in marked if mark]))


def stable_target(reference: str, own_target: str) -> str | None:
    """A link as it is written, less what differs by the request. None if it only repeats the page's own URL."""
    reference = reference.strip().partition("#")[0]
    if len(own_target) > 1 and (reference.endswith(own_target) or f"{own_target}?" in reference):
        return None
    if "?" not in reference and len(reference) < 40 and "\n" not in reference and ";" not in reference:
        return reference
    path, _, query = "".join(reference.split()).partition("?")
    pairs = [pair.partition("=") for pair in query.split("&")]
    if query and (not path or any(unquote(value).endswith(own_target) for _, _, value in pairs)):
        return None
    kept = "&".join(name + sign + value for name, sign, value in pairs if not _is_per_request(name, value))
    form = f"{_HASH('', path)}?{kept}"
    return normalize(form, "http://-/")


def _is_per_request(name: str, value: object) -> bool:
    return bool(_PER_REQUEST.search(name) or _RANDOM(str(value)))


def digest_of(page: Page | None, body: bytes) -> str:
    """A hash of all that `has_changed` looks at. A file with no text is known by its bytes."""
    if page is None or not page.readable or not (page.text or "html" in page.content_type):
        return xxh3_128_hexdigest(body)
    parts = [stable(page.title), page.text if page.own_lines is None else page.own_lines, _values(page)]
    return xxh3_128_hexdigest("\n".join(parts).encode(errors="replace"))


def _values(page: Content) -> str:
    return json.dumps([page.fields, page.rows], default=str) if page.fields or page.rows else ""


def metadata_of(page: Page) -> list[object]:
    """What a document holds besides its content, less the tokens that differ by the request."""
    structured = page.structured or {}
    meta = {name: value for name, value in structured.get("meta", {}).items() if not _is_per_request(name, value)}
    items = [structured.get("json_ld") or None, structured.get("microdata") or None]
    about = [page.description, page.lang, page.headline, page.author, page.published, page.modified, page.canonical]
    return [*about, page.usage, page.license, meta, items]


def has_changed(old: Content, new: Content, is_shared: IsShared = lambda _: False) -> bool:
    """Does the page say anything else? A line that is in both versions is no change, however it is marked."""
    if stable(old.title) != stable(new.title) or _values(old) != _values(new):
        return True
    if old.own_lines is None or new.own_lines is None:
        return old.text != new.text
    if old.own_lines == new.own_lines:
        return False
    before, after = _Lines(old), _Lines(new)
    edits: defaultdict[str | None, list[_Run]] = defaultdict(list)
    for run in (*before.runs_not_in(after), *after.runs_not_in(before)):
        edits[run.above].append(run)
    if not all(_is_sites(runs, is_shared) for runs in edits.values()):
        return True
    common = before.own_counts.keys() & after.own_counts.keys()
    common = {line for line in common if before.own_counts[line] == after.own_counts[line]}
    if before.own_among(common) != after.own_among(common):  # as when two prices change places
        return True
    edited = before.targets.keys() ^ after.targets.keys()
    if not edited or before.texts != after.texts:  # links come and go with their passages, which have been judged
        return False
    marks = before.targets | after.targets
    return any(marks[target] == OWN for target in edited) or not is_shared([TARGET + target for target in edited])


class _Run(NamedTuple):
    """Lines in a row that the other version lacks, and the lines around them."""

    lines: list[str]
    is_own: bool
    above: str | None
    below: str | None


def _is_sites(runs: list[_Run], is_shared: IsShared) -> bool:
    """Are the lines that came or went at one place the site's? So are lines that only appear amid the site's."""
    if any(run.is_own for run in runs):
        return False
    if is_shared([line for run in runs for line in run.lines]):
        return True
    neighbours = [line for line in (runs[0].above, runs[0].below) if line is not None]
    return len(runs) == 1 and bool(neighbours) and all(is_shared([line]) for line in neighbours)


class _Lines:
    def __init__(self, page: Content) -> None:
        lines = (page.own_lines or "").split("\n")
        self.passages = [(line[0], line[1:]) for line in lines if line and line[0] != TARGET]
        self.texts = [text for _, text in self.passages]
        self.targets = {line[2:]: line[1] for line in lines if line.startswith(TARGET)}
        self.counts = Counter(self.texts)
        self.own_counts = Counter(text for mark, text in self.passages if mark == OWN)
        self.counts_anywhere = Counter(stable(page.text).split("\n")) | self.counts

    def own_among(self, lines: set[str]) -> list[str]:
        return [text for mark, text in self.passages if mark == OWN and text in lines]

    def runs_not_in(self, other: _Lines) -> Iterator[_Run]:
        def is_lacking(at: int) -> bool:
            text = self.texts[at]
            return self.counts[text] > other.counts[text] and self.counts_anywhere[text] > other.counts_anywhere[text]

        for lacks, group in groupby(range(len(self.texts)), is_lacking):
            places = list(group)
            if lacks:
                above = self.texts[places[0] - 1] if places[0] else None
                below = self.texts[places[-1] + 1] if places[-1] + 1 < len(self.texts) else None
                is_own = any(self.passages[at][0] == OWN for at in places)
                yield _Run([self.texts[at] for at in places], is_own, above, below)


def lines_of(page: Content) -> set[str]:
    """All that `IsShared` may be asked about: every line of its text, and its targets."""
    targets = (TARGET + line[2:] for line in (page.own_lines or "").split("\n") if line.startswith(TARGET))
    return {*stable(page.text).split("\n"), *targets}


def is_in_most(lines: Sequence[str], pages: Sequence[set[str]]) -> bool:
    """Does each of half of the pages have one of the lines? During a run, some have the old one and some the new."""
    count = sum(not page.isdisjoint(lines) for page in pages)
    return count >= FEWEST_SHARING and 2 * count >= len(pages)


def own_lines_after_edit(own_lines: str, old_text: str, new_text: str) -> str:
    """For a page whose text a pipeline has changed. A line that it has written counts as the page's own."""
    lines = own_lines.split("\n")
    marks = dict.fromkeys(stable(old_text).split("\n"), "") | {line[1:]: line[:1] for line in lines}
    marked = ((marks.get(line, OWN), line) for line in stable(new_text).split("\n"))
    text = "\n".join(mark + line for mark, line in marked if mark not in ("", TARGET))
    return "\n".join([text, *(line for line in lines if line.startswith(TARGET))])
