"""Whether a page says anything that its host has not said before."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from crawlproject.policy.text import MONTHS, triples, words_of
from crawlproject.policy.urls import host_of

_FEW_TRIPLES = 3  # what one changed word makes
_CHARACTERS_READ = 200_000
_CHARACTERS_AT_ONCE = 1000
_CHARACTERS_A_WORD = 6
_LONG_LINE = 40
_MARKS_KEPT = 75_000  # in each of two generations

_MASK = "0"
_FIGURE = re.compile(r"\d+")
_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?T?|\d\d?([-/.])\d\d?\2\d{4}|\d+\s?[年月日년월일]")
_STAMP = re.compile(
    r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?|\b\d+(?:\.\d+)? ?(?:ms|seconds)\b|\b[0-9a-f]{8}[0-9a-f-]{8,}", re.I
)
_STAMPS_A_PAGE = 4  # any more are its subject, as in a timetable


class Novelty:
    """Remembers records and word triples by their hashes, in bounded memory. To forget only makes a page look new."""

    def __init__(self) -> None:
        self._recent: set[int] = set()
        self._older: set[int] = set()

    def is_new(self, url: str, text: str, anchors: Iterable[str] = ()) -> bool:
        """Dates, and the words and figures of the page's own URL, are no news."""
        if len(self._recent) > _MARKS_KEPT:
            self._older, self._recent = self._recent, set()
        host = host_of(url)
        records = {hash((host, record)): record for record in _records(text[:_CHARACTERS_READ], anchors)}
        fresh = self._unseen(set(records))
        if not fresh:
            return False
        passage = "\n".join(record for mark, record in records.items() if mark in fresh)
        cut, own = passage.find(" ", _CHARACTERS_AT_ONCE) + 1 or 2 * _CHARACTERS_AT_ONCE, _own_words(url)
        unseen = self._unseen_triples(host, passage[:cut], own)
        if unseen <= _FEW_TRIPLES:  # it begins like an earlier page, so it is read, and learned, to its end
            unseen += self._unseen_triples(host, passage[cut:], own)
        return unseen > _FEW_TRIPLES or unseen * 10 > len(text) / _CHARACTERS_A_WORD

    def is_new_name(self, name: str) -> bool:
        return bool(self._unseen({hash(name)}))

    def _unseen_triples(self, host: str, passage: str, own: set[str]) -> int:
        records = _STAMP.sub(f" {_MASK} ", _DATE.sub(f" {_MASK} ", passage), _STAMPS_A_PAGE).split("\n")
        return len(self._unseen({mark for record in records for mark in _triples(host, record, own)}))

    def _unseen(self, marks: set[int]) -> set[int]:
        unseen = marks - self._recent - self._older
        self._recent |= marks
        return unseen


def _records(text: str, anchors: Iterable[str]) -> Iterator[str]:
    """A long line or a link, with the short lines after it. A listing in another order has the same records.

    The cells of a table run together, since its figures are news only in combination.
    """
    starts = {first for anchor in anchors if (first := anchor.partition(" ")[0])[:1].isalpha()}
    record: list[str] = []
    for line in text.split("\n"):
        if record and (len(line) >= _LONG_LINE or line.partition(" ")[0] in starts):
            yield " ".join(record)
            record = []
        record.append(line)
    yield " ".join(record)


def _own_words(url: str) -> set[str]:
    target = unquote(url[url.index("/", 8) :])
    figures = {figure.lstrip("0") for figure in _FIGURE.findall(target)}
    return {*words_of(target), *figures, *(f"0{figure}" for figure in figures)}


def _triples(host: str, record: str, own: set[str]) -> Iterator[int]:
    words = ["", "", *words_of(record), "", ""]
    if not MONTHS.keys().isdisjoint(words):
        for at in [at for at, word in enumerate(words) if word in MONTHS]:
            words[at - 2 : at + 3] = [_undated(word) for word in words[at - 2 : at + 3]]
    words = [_MASK if word in own else word for word in words]
    return map(hash(host).__xor__, triples(words))


def _undated(word: str) -> str:
    return _MASK if word in MONTHS or (word[:1].isdigit() and len(word) <= 4) else word
