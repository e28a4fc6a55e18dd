"""Scores all of a crawl's documents for a query, by BM25 with more weight for titles, paths and anchors."""

from __future__ import annotations

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from crawlproject.outputs.search.query import Query
from crawlproject.outputs.search.words import plain, terms_of
from crawlproject.store.search import Postings, SearchIndex

SATURATION, LENGTH_EFFECT = 1.2, 0.6  # BM25's k1 and b
_TITLE_WEIGHT, _HINT_WEIGHT = 1.5, 0.75
_NAMES_IN_A_QUESTION = 0.5  # of those weights. Keywords often name a page, and a question describes it
_OTHER_FORM_WEIGHT = 0.8  # of a word that only shares the stem


class Scorer:
    """It reads a crawl's postings first, so that several crawls can be scored with the same rarities."""

    def __init__(self, index: SearchIndex, query: Query) -> None:
        self._query = query
        self._postings = cache(index.postings)
        self._sizes, self._labels, self._languages = index.slots.census()
        self._is_live = self._sizes > 0
        self.size = int(self._is_live.sum())
        mean = self._sizes.sum() / self.size if self.size else 1.0
        self._damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * self._sizes / mean)
        self._worths = {word: self._worth_of(word) for word in dict.fromkeys(query.words)}

    def count(self, word: str) -> int:
        """How many documents have it."""
        return int(np.count_nonzero(self._worths[word]))

    def scores(self, rarities: dict[str, float]) -> NDArray[np.float64]:
        """By the documents' numbers, with 0 for those that have none of the words that name the subject."""
        total = np.zeros(len(self._sizes))
        is_on_subject, is_all_framing = np.zeros(len(total), bool), np.ones(len(total), bool)
        for word, worth in self._worths.items():
            weights = np.array([self._query.weight(word, language) for language in self._languages])[self._labels]
            total += rarities[word] * weights * worth
            is_on_subject |= (weights == 1) & (worth > 0)
            is_all_framing &= weights < 1
        return total * (is_on_subject | is_all_framing)

    def has_all(self) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = np.all([worth > 0 for worth in self._worths.values()], axis=0)
        return found

    def _worth_of(self, word: str) -> NDArray[np.float64]:
        exact = self._worth_of_term(self._postings(plain(word)))
        stems = [terms_of(word, language)[-1] if language else "" for language in self._languages]
        stemmed = np.zeros(len(self._sizes))
        for stem in set(filter(None, stems)):
            is_its_language = np.array([each == stem for each in stems])[self._labels]
            stemmed += self._worth_of_term(self._postings(stem)) * is_its_language
        gain: NDArray[np.float64] = np.maximum(stemmed - exact, 0)
        return exact + _OTHER_FORM_WEIGHT * gain

    def _worth_of_term(self, postings: Postings) -> NDArray[np.float64]:
        is_known = postings.numbers < len(self._sizes)  # another process may be adding a block
        numbers, counts, in_title, in_hints = (part[is_known] for part in postings)
        in_names = _TITLE_WEIGHT * in_title + _HINT_WEIGHT * in_hints
        worth = np.zeros(len(self._sizes))
        worth[numbers] = counts * (SATURATION + 1) / (counts + self._damping[numbers])
        worth[numbers] += in_names * (_NAMES_IN_A_QUESTION if self._query.is_question else 1)
        return worth * self._is_live


def rarities_in(scorers: list[Scorer], query: Query) -> dict[str, float]:
    """BM25's IDF of each word, over all these crawls."""
    size = sum(scorer.size for scorer in scorers)
    counts = {word: sum(scorer.count(word) for scorer in scorers) for word in query.words}
    return {word: math.log(1 + (size - count + 0.5) / (count + 0.5)) for word, count in counts.items()}
