"""Reads a document's passages for the query's words: how well each answers, and which words to show."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from functools import cache
from itertools import chain, pairwise

from crawlproject.outputs.search.bm25 import LENGTH_EFFECT, SATURATION
from crawlproject.outputs.search.query import Query
from crawlproject.outputs.search.words import parts_of, placed_words, terms_of, words_in
from crawlproject.store.search import Passage

_USUAL_LENGTH = 1000  # of a passage, in characters
_PAIR_WEIGHT = 0.5
_SNIPPET = re.compile(r"\S.{0,158}(?=\s|$)|\S.{0,158}")
_MARKUP = re.compile(
    r"^[ >]*(?:#{1,6} |```.*|[-*+] |\|[ :|-]+$)|(?<![\w\\*])\*+(?=[^\s*])|(?<=[^\s\\*])\*+(?![\w*])|`|\\(?=[^\w\s]|_)",
    re.M,
)


class Reader:
    """For one query, in one language."""

    def __init__(self, query: Query, language: str, rarities: Mapping[str, float]) -> None:
        self._query, self._language = query, language
        self._weights = {word: rarities[word] * query.weight(word, language) for word in query.words}
        self._by_term = query.words_by_term(language)
        self._pairs = set(pairwise(query.words))
        self._asked_in = cache(self._read_token)

    def _asked_for(self, word: str) -> tuple[str, ...]:
        """The query's words that a text's word stands for: one for each of its parts, with "" if there is none."""
        parts = parts_of(word)
        found = [self._asked_part(part) for part in parts]
        if parts != [word] or len(word) == 2:
            found += [character for character in word if character in self._by_term and not character.isascii()]
        return tuple(found)

    def _asked_part(self, part: str) -> str:
        return next((self._by_term[term] for term in terms_of(part, self._language) if term in self._by_term), "")

    def _read(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self._asked_in, text.split())))

    def _read_token(self, token: str) -> list[str]:
        return [asked for word in words_in(token) for asked in self._asked_for(word)]

    def worth(self, passage: Passage) -> float:
        """The BM25 of it and its headings, with more for words that follow one another as in the query."""
        found = self._read(passage.text)
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * len(passage.text) / _USUAL_LENGTH)
        counts = Counter(filter(None, found + self._read("\n".join([*passage.headings, *passage.headings[-1:]]))))
        total = sum(self._weights[word] * n * (SATURATION + 1) / (n + damping) for word, n in counts.items())
        return total + _PAIR_WEIGHT * self._worth_of_pairs(found)

    def worth_of_order(self, text: str) -> float:
        return self._worth_of_pairs(self._read(text))

    def _worth_of_pairs(self, found: list[str]) -> float:
        pairs = self._pairs.intersection(pairwise(found))
        weigh = min if self._query.is_question else max
        return sum(weigh(self._weights[first], self._weights[second]) for first, second in pairs)

    def snippet(self, text: str) -> str:
        """The line or two of a passage with most of the query's words, as plain text."""

        def worth(line: str) -> float:
            found = self._read(line)
            words = sum(self._weights[word] for word in set(found) if word) + self._worth_of_pairs(found)
            return (words + 0.01) * min(len(line), 80)  # a sentence says more than a heading

        lines = _SNIPPET.findall(_MARKUP.sub("", text))
        best = max(lines, key=worth, default="")
        is_question = best.endswith(("?", "？"))  # its answer follows
        return " ".join(lines[lines.index(best) :][:2]) if is_question else best

    def marks(self, text: str) -> list[tuple[int, int]]:
        """Where the query's words start and end in a text, but for those that only frame a question."""
        spans: list[tuple[int, int]] = []
        for start, end, word in placed_words(text):
            asked = [each for each in self._asked_for(word) if each and self._query.weight(each, self._language) == 1]
            if parts_of(word) == [word]:
                spans += [(start, end)] * bool(asked)
                continue
            for part in set(asked):
                spans += [found.span() for found in re.compile(re.escape(part)).finditer(text, start, end)]
        return _merged(sorted(spans))


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
