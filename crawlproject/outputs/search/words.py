"""Cuts text into the terms that `search` matches."""

from __future__ import annotations

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, filterfalse

import regex
from Stemmer import Stemmer

# Written without spaces, or with endings joined on. They are matched by pairs of characters.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = rf"[[{_UNSPACED}]&&[\p{{L}}\p{{M}}\p{{N}}]]+"
_SIGN = r"(?:(?<![a-z0-9][a-z0-9])(?<=[a-z])(?:\+\+|#(?![a-z0-9])))?"  # C++ and C# are not C
_NUMBER = r"[0-9]+(?:\.[0-9]+)+"  # 3.11 is not 11.3
_WORD = regex.compile(rf"{_NUMBER}|{_RUN}|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+{_SIGN}", regex.V1)
_ASCII_WORD = re.compile(rf"{_NUMBER}|[a-z0-9]+{_SIGN}")
_IS_RUN = regex.compile(_RUN, regex.V1).fullmatch
_WORD_AS_WRITTEN = regex.compile(_WORD.pattern, regex.V1 | regex.I)
# What people leave out when they type: accents, Hebrew and Arabic vowel signs, and invisible characters inside words.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u0655]")
_INVISIBLE = re.compile("[\u00ad\u200c\u200d\u2060\ufe00-\ufe0f]")
_PLAIN_LETTERS = (("ı", "i"), ("ø", "o"), ("ł", "l"), ("đ", "d"), ("æ", "ae"), ("œ", "oe"))
# Unicode's stream-safe limit (UAX #15). Normalising a longer run takes quadratic time.
_SPARE_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+")
_LONGEST_STEMMED = 40
_HAS_STEMMER = re.compile(
    "ar|ca|cs|da|de|el|en|eo|es|et|eu|fa|fi|fr|ga|hi|hu|hy|id|it|lt|ne|nl|no|pl|pt|ro|ru|sr|st|sv|ta|tr|yi"
).fullmatch
_ALIASES = {"nb": "no", "nn": "no", "hr": "sr", "bs": "sr"}
_STEMMING = threading.Lock()  # a stemmer is not for two threads at once


def language_of(tag: str | None) -> str:
    """The language whose stemmer reads a page. English stands in, since its words turn up in any text."""
    code = primary_language(tag)
    code = _ALIASES.get(code, code)
    return code if _HAS_STEMMER(code) else "en"


def primary_language(tag: str | None) -> str:
    return re.split("[-_]", tag or "")[0].strip().lower()


def words_in(text: str) -> list[str]:
    """In order and without case. A run of an unspaced script is one word."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text = _INVISIBLE.sub("", text)
    folded = unicodedata.normalize("NFKC", _SPARE_MARKS.sub(r"\1", text)).casefold()
    words: list[str] = _WORD.findall(unicodedata.normalize("NFKC", folded))
    return words


def parts_of(word: str) -> list[str]:
    """The word itself, or its pairs of characters if its script is unspaced."""
    if word.isascii() or not _IS_RUN(word):
        return [word]
    return [word[start : start + 2] for start in range(max(len(word) - 1, 1))]


def plain(word: str) -> str:
    """Without accents."""
    if word.isascii():
        return word
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
    for letter, plain_letter in _PLAIN_LETTERS:
        bare = bare.replace(letter, plain_letter)
    return unicodedata.normalize("NFC", bare)


@lru_cache(maxsize=200_000)
def terms_of(part: str, language: str) -> tuple[str, ...]:
    """Its plain form, and its stem if that differs. A query that leaves out accents may miss the stem alone."""
    if len(part) > _LONGEST_STEMMED:
        return (plain(part),)
    with _STEMMING:
        stem = _stemmer(language).stemWord(part)
    return tuple(filter(None, dict.fromkeys([plain(part), plain(stem)])))


@cache
def _stemmer(language: str) -> Stemmer:
    return Stemmer(language, 0)


def count_words(text: str) -> Counter[str]:
    chunks = text.split()  # most are ASCII even where the text is not, and that way is far quicker
    ascii_text, other = " ".join(filter(str.isascii, chunks)), " ".join(filterfalse(str.isascii, chunks))
    return Counter(chain(words_in(ascii_text), words_in(other)))


def count_terms(words: Counter[str], language: str) -> Counter[str]:
    """What a page of these words is found by: their terms, and each character of an unspaced script alone."""
    counts: Counter[str] = Counter()
    for word, times in words.items():
        for term in _found_by(word, language):
            counts[term] = counts.get(term, 0) + times
    return counts


def _found_by(word: str, language: str) -> Sequence[str]:
    if word.isascii() or len(word) == 1 or not _IS_RUN(word):
        return terms_of(word, language)
    return [*parts_of(word), *word]


def placed_words(text: str) -> Iterator[tuple[int, int, str]]:
    """Each word with where it starts and ends in the text."""
    for found in _WORD_AS_WRITTEN.finditer(text):
        for word in words_in(found[0]):
            yield found.start(), found.end(), word
