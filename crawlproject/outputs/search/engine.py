"""Search on the store alone. BM25 ranks the pages, the best are read for their passages, and vectors join in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from crawlproject.errors import CrawlError
from crawlproject.outputs.embed.embeddings import Embeddings, digest_of, embeddings_of
from crawlproject.outputs.index.follow import Reach, follow
from crawlproject.outputs.search.bm25 import Scorer, rarities_in
from crawlproject.outputs.search.indexer import Indexer
from crawlproject.outputs.search.passages import Reader
from crawlproject.outputs.search.query import Query, read_query
from crawlproject.progress import ProgressMeter
from crawlproject.store.crawls import Crawl
from crawlproject.store.search import Listing, SearchIndex
from crawlproject.store.vectors import Vector
from crawlproject.terminal import say

# These do not depend on the limit, so that each page of results goes on from the one before.
_BEST_BY_WORDS, _BEST_BY_MEANING = 30, 30
_READ_CHARACTERS = 300_000  # of one document
_PASSAGE_WEIGHT = 1.0  # of a page's best passage, beside the page as a whole
_MEANING_IN_A_QUESTION, _MEANING_IN_KEYWORDS = 0.6, 0.4  # its share. Under half, a page that has the keywords wins


@dataclass(frozen=True, slots=True)
class Hit:
    url: str
    title: str
    score: float
    snippet: str
    passage: str  # the best chunk's text
    passage_url: str
    crawl: str
    marks: list[tuple[int, int]]  # where the query's words start and end in `snippet`

    def marked_snippet(self) -> list[tuple[str, bool]]:
        """The snippet in pieces, each with whether it is a word of the query."""
        edges = [0, *chain.from_iterable(self.marks), len(self.snippet)]
        return [(self.snippet[start:end], number % 2 == 1) for number, (start, end) in enumerate(pairwise(edges))]


@dataclass(frozen=True, slots=True)
class Results:
    hits: list[Hit]
    total: int
    partial: bool = False  # no page has all the keywords, so these have some


@dataclass(slots=True)
class _Candidate:
    crawl: Crawl
    key: str
    listing: Listing
    score: float
    worths: list[float] = field(default_factory=list)  # of its passages, once they are read
    cosines: list[float] = field(default_factory=list)  # of its passages, if they have vectors

    def is_same(self, other: _Candidate) -> bool:
        return self.crawl is other.crawl and self.key == other.key

    def best_passage(self) -> int:
        worths = np.array(self.worths) / (max(self.worths) or 1.0)
        if self.cosines:
            worths += np.array(self.cosines) / (max(self.cosines) or 1.0)
        return int(np.argmax(worths))


class _Meaning(NamedTuple):
    embeddings: Embeddings
    vector: Vector  # of the query


def search(crawls: Sequence[Crawl], text: str, limit: int, offset: int = 0) -> Results:
    """Brings each crawl's index up to date first, so that crawling pays nothing for it."""
    for crawl in crawls:
        with ProgressMeter("Updating the search index", "document") as meter:
            follow(crawl, Indexer(SearchIndex(crawl)), Reach.RECENT, meter)
    query = read_query(text)
    return _Search(crawls, query).results(text, limit, offset) if query.words else Results([], 0)


class _Search:
    def __init__(self, crawls: Sequence[Crawl], query: Query) -> None:
        self._crawls, self._query = crawls, query
        scorers = [Scorer(SearchIndex(crawl), query) for crawl in crawls]
        rarities = rarities_in(scorers, query)
        self._reader = cache(lambda language: Reader(query, language, rarities))
        self._scores = [scorer.scores(rarities) for scorer in scorers]
        has_all = [scorer.has_all() for scorer in scorers]
        self._needs_all = not query.is_question and any(each.any() for each in has_all)
        if self._needs_all:
            self._scores = [scores * each for scores, each in zip(self._scores, has_all, strict=True)]

    def results(self, text: str, limit: int, offset: int) -> Results:
        total = sum(int(np.count_nonzero(scores)) for scores in self._scores)
        ranked = self._by_words(max(offset + limit, _BEST_BY_WORDS))
        best, rest = ranked[:_BEST_BY_WORDS], ranked[_BEST_BY_WORDS:]
        meanings = _meanings(self._crawls, text)
        near = self._by_meaning(meanings, best)
        total += sum(not candidate.score for candidate in near)
        rest = [each for each in rest if not any(each.is_same(other) for other in near)]
        best += near
        for candidate in best:
            self._score_passages(candidate)
        if meanings:
            share = _MEANING_IN_A_QUESTION if self._query.is_question else _MEANING_IN_KEYWORDS
            _add_meaning(best, rest, meanings, share)
        best.sort(key=lambda each: (len(each.listing.url), each.listing.url))  # for ties
        ranked = sorted(best + rest, key=lambda each: -each.score)
        hits = [self._hit(candidate) for candidate in ranked[offset : offset + limit]]
        return Results(hits, total, not (self._needs_all or self._query.is_question or meanings))

    def _by_words(self, limit: int) -> list[_Candidate]:
        found = []
        for crawl, scores in zip(self._crawls, self._scores, strict=True):
            best = np.argsort(-scores, kind="stable")[: min(limit, np.count_nonzero(scores))].tolist()
            keys = SearchIndex(crawl).slots.keys_of(best)
            found += _candidates(crawl, {keys[number]: scores[number] for number in best if number in keys})
        return sorted(found, key=lambda each: -each.score)

    def _by_meaning(self, meanings: Mapping[str, _Meaning], known: list[_Candidate]) -> list[_Candidate]:
        """The nearest documents that are not among `known`, each with its score by words."""
        found = []
        for crawl, scores in zip(self._crawls, self._scores, strict=True):
            if crawl.name in meanings:
                embeddings, vector = meanings[crawl.name]
                keys = embeddings.vectors.nearest_documents(vector, _BEST_BY_MEANING)
                numbers = SearchIndex(crawl).slots.numbers_of(set(keys) - {c.key for c in known if c.crawl is crawl})
                found += _candidates(crawl, {key: scores[n] for key, n in numbers.items() if n < len(scores)})
        return found

    def _score_passages(self, candidate: _Candidate) -> None:
        if candidate.score:
            self._read(candidate)
            title = self._reader(candidate.listing.language).worth_of_order(candidate.listing.title)
            candidate.score += _PASSAGE_WEIGHT * max(candidate.worths, default=0.0) + title

    def _read(self, candidate: _Candidate) -> None:
        if candidate.worths:
            return
        reader, room = self._reader(candidate.listing.language), _READ_CHARACTERS
        for passage in candidate.listing.passages:
            candidate.worths.append(reader.worth(passage) if room > 0 else 0.0)
            room -= len(passage.text)

    def _hit(self, candidate: _Candidate) -> Hit:
        self._read(candidate)
        url, title, language, passages = candidate.listing
        fragment = text = ""
        if passages:
            fragment, _, text = passages[candidate.best_passage()]
        reader = self._reader(language)
        snippet = reader.snippet(text)
        return Hit(
            url, title, candidate.score, snippet, text, url + fragment, candidate.crawl.name, reader.marks(snippet)
        )


def _candidates(crawl: Crawl, scores: Mapping[str, float]) -> list[_Candidate]:
    listings = SearchIndex(crawl).listings(scores)
    return [_Candidate(crawl, key, listings[key], float(score)) for key, score in scores.items() if key in listings]


def _meanings(crawls: Sequence[Crawl], text: str) -> dict[str, _Meaning]:
    """By the names of the crawls that have vectors. A model that fails does not stop the search."""
    found = {}
    for crawl in crawls:
        embeddings = embeddings_of(crawl)
        try:
            vector = embeddings.of_query(text) if embeddings else None
        except CrawlError as error:
            say(f"{error}\nThis search goes by words alone.")
            continue
        if embeddings and vector is not None:
            found[crawl.name] = _Meaning(embeddings, vector)
    return found


def _add_meaning(
    best: list[_Candidate], rest: list[_Candidate], meanings: Mapping[str, _Meaning], share: float
) -> None:
    """Gives each a score from 0 to 1, of which `share` is for its nearest passage. Only `best` are measured."""
    by_model = defaultdict(list)  # one model's cosines cannot be compared with another's
    for name, (embeddings, query) in meanings.items():
        own = [candidate for candidate in best if candidate.crawl.name == name]
        stored = embeddings.vectors.of_documents(candidate.key for candidate in own)
        for candidate in own:
            found = [
                stored[candidate.key].get(digest_of(each.headings, each.text)) for each in candidate.listing.passages
            ]
            if any(vector is not None for vector in found):
                candidate.cosines = [0.0 if vector is None else max(float(vector @ query), 0.0) for vector in found]
                by_model[embeddings.model].append(candidate)
    top = max((candidate.score for candidate in best), default=0.0) or 1.0
    for candidate in best:
        candidate.score *= (1 - share if candidate.cosines else 1) / top
    for candidate in rest:
        candidate.score *= (1 - share) / top
    for measured in by_model.values():
        nearest = np.array([max(candidate.cosines) for candidate in measured])
        for candidate, nearness in zip(measured, (nearest - nearest.min()) / (np.ptp(nearest) or 1.0), strict=True):
            candidate.score += share * float(nearness)
