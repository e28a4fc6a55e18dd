"""Whether a page says anything that its host has not said before."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from urllib.parse import unquote

from crawlproject.policy.text import MONTHS, triples, words_of
from crawlproject.policy.urls import host_of

_FEW_TRIPLES = 3  # what one changed word makes
_LABEL_TRIPLES = 12
_SENTENCE = 5  # triples in a row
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


class News(IntEnum):
    """How much a page says that its host has not said before."""

    NOTHING = 0
    DETAIL = 1  # one word or figure in a long template
    LABELS = 2  # a few, such as a heading and a count
    FIGURES = 3  # many, but no sentence
    TEXT = 4


class Novelty:
    """Remembers records and word triples by their hashes, in bounded memory. To forget only makes a page look new."""

    def __init__(self) -> None:
        self._recent: set[int] = set()
        self._older: set[int] = set()

    def skim(self, url: str, text: str, anchors: Iterable[str] = ()) -> News:
        """Stops once the page is clearly new, which it calls TEXT. Dates, and the words of its own URL, are no news."""
        host, own = host_of(url), _own_words(url)
        passage = self._unseen_records(host, text, anchors)
        cut = passage.find(" ", _CHARACTERS_AT_ONCE) + 1 or 2 * _CHARACTERS_AT_ONCE
        unseen = len(self._unseen(_marks(host, passage[:cut], own)))
        if unseen <= _FEW_TRIPLES:  # it begins like an earlier page, so it is read, and learned, to its end
            unseen += len(self._unseen(_marks(host, passage[cut:], own)))
        return _grade(unseen, text, has_sentence=True)

    def read(self, url: str, text: str, anchors: Iterable[str] = (), known: str = "") -> News:
        """Reads all of it. `known` is no news either, though it may have passed unread."""
        host, own = host_of(url), _own_words(url)
        self._unseen(_marks(host, known[:_CHARACTERS_READ].replace("\n", " "), own))
        passage = self._unseen_records(host, text, anchors)
        unseen = self._unseen(_marks(host, passage, own))
        lines = text[:_CHARACTERS_READ].split("\n") if len(unseen) >= _SENTENCE else []
        return _grade(len(unseen), text, any(_is_sentence(host, line, own, unseen) for line in lines))

    def count_new(self, place: str, names: Iterable[str]) -> int:
        """How many of the names are new in that place, such as the items of a list."""
        return len(self._unseen({hash((place, name)) for name in names}))

    def _unseen_records(self, host: str, text: str, anchors: Iterable[str]) -> str:
        records = {hash((host, record)): record for record in _records(text[:_CHARACTERS_READ], anchors)}
        fresh = self._unseen(set(records))
        return "\n".join(record for mark, record in records.items() if mark in fresh)

    def _unseen(self, marks: set[int]) -> set[int]:
        if len(self._recent) > _MARKS_KEPT:
            self._older, self._recent = self._recent, set()
        unseen = marks - self._recent - self._older
        self._recent |= marks
        return unseen


def _grade(unseen: int, text: str, has_sentence: bool) -> News:
    words = len(text) / _CHARACTERS_A_WORD
    if not unseen:
        return News.NOTHING
    if unseen <= _FEW_TRIPLES and unseen * 10 <= words:
        return News.DETAIL
    if has_sentence:
        return News.TEXT
    return News.LABELS if unseen <= max(_LABEL_TRIPLES, words / 6) else News.FIGURES


def _marks(host: str, passage: str, own: set[str]) -> set[int]:
    if not passage:
        return set()
    records = _STAMP.sub(f" {_MASK} ", _DATE.sub(f" {_MASK} ", passage), _STAMPS_A_PAGE).split("\n")
    return {mark for record in records for mark in _triples(host, record, own)}


def _is_sentence(host: str, line: str, own: set[str], unseen: set[int]) -> bool:
    """Does the line have a run of unseen triples, all of plain words?"""
    words, run, salt = [_MASK if word in own else word for word in words_of(line)], 0, hash(host)
    for triple in zip(words, words[1:], words[2:], strict=False):
        run = run + 1 if hash(triple) ^ salt in unseen and "".join(triple).isalpha() else 0
        if run >= _SENTENCE:
            return True
    return False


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
