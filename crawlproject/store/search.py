"""The index behind `search`: one record for each document, found through a multikey index of its terms.

MongoDB's own text index needs the text stored uncompressed, knows few languages and ranks without regard to how
rare a word is. This one can be made again from the pages at any time, so a new form needs only a new VERSION.
"""

from __future__ import annotations

from collections.abc import Collection as Many
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from pymongo import IndexModel, ReplaceOne
from xxhash import xxh3_64_intdigest

from crawlproject.store.connection import Doc
from crawlproject.store.crawls import Crawl

VERSION = 1
_MOST_TERMS = 200_000  # a record must stay under MongoDB's 16 MB
_SATURATION, _LENGTH_EFFECT = 1.2, 0.6  # BM25's k1 and b
_TITLE_WEIGHT, _HINT_WEIGHT = 1.5, 0.75


@dataclass(frozen=True, slots=True)
class Terms:
    """What one document is found by."""

    key: str
    body: Mapping[str, int]
    title: Many[str]
    hints: Many[str]  # from its URL and the links to it


def _code(term: str) -> int:
    return xxh3_64_intdigest(term.encode()) >> 1


class SearchIndex:
    def __init__(self, crawl: Crawl) -> None:
        self._records = crawl.collection(f"search.{VERSION}")
        self._totals = crawl.collection("search")

    def write(self, documents: Sequence[Terms]) -> None:
        writes = [ReplaceOne({"_id": terms.key}, _record(terms), upsert=True) for terms in documents]
        self._records.bulk_write(writes, ordered=False)

    def delete(self, keys: Iterable[str]) -> None:
        self._records.delete_many({"_id": {"$in": list(keys)}})

    def finish(self) -> None:
        """Call it after changes. A first build is indexed only here, in bulk, which costs far less than key by key."""
        self._records.create_indexes([IndexModel("terms"), IndexModel("length")])
        sums = {"_id": VERSION, "documents": {"$sum": 1}, "length": {"$avg": "$length"}}
        found = self._records.aggregate([{"$match": {"length": {"$gte": 0}}}, {"$group": sums}])
        self._totals.replace_one({"_id": VERSION}, next(found, {}), upsert=True)

    def totals(self) -> tuple[int, float]:
        """How many documents there are, and their mean length."""
        doc = self._totals.find_one({"_id": VERSION}) or {}
        return doc.get("documents", 0), doc.get("length") or 1.0

    def count(self, term: str) -> int:
        return self._records.count_documents({"terms": _code(term)})

    def best(self, weights: Mapping[str, float], every: bool, limit: int) -> tuple[dict[str, float], int]:
        """The best BM25 scores by key, and how many documents have `every` one of the terms, or else any."""
        codes = [_code(term) for term in sorted(weights, key=weights.__getitem__, reverse=True)]  # the rarest leads
        stretch = {"$multiply": ["$length", _SATURATION * _LENGTH_EFFECT / self.totals()[1]]}
        damping = {"$add": [_SATURATION * (1 - _LENGTH_EFFECT), stretch]}
        score = {"$add": [{"$multiply": [weight, _worth(_code(term), damping)]} for term, weight in weights.items()]}
        steps: list[Doc] = [
            {"$match": {"terms": {"$all" if every else "$in": codes}}},
            {"$project": {"score": score}},
            {"$facet": {"best": [{"$sort": {"score": -1, "_id": 1}}, {"$limit": limit}], "all": [{"$count": "n"}]}},
        ]
        found = next(self._records.aggregate(steps))
        return {doc["_id"]: doc["score"] for doc in found["best"]}, sum(doc["n"] for doc in found["all"])


def _record(terms: Terms) -> Doc:
    title, hints = (list(islice(part, 1000)) for part in (terms.title, terms.hints))
    counts = {term: terms.body.get(term, 0) for term in chain(title, hints, islice(terms.body, _MOST_TERMS))}
    return {
        "terms": list(map(_code, counts)),
        "counts": [*counts.values(), 0],  # a term that is absent has the index -1
        "title": list(map(_code, title)),
        "hints": list(map(_code, hints)),
        "length": sum(terms.body.values()),
    }


def _worth(code: int, damping: Doc) -> Any:
    times = {"$arrayElemAt": ["$counts", {"$indexOfArray": ["$terms", code]}]}
    saturated = {"$divide": [{"$multiply": ["$$times", _SATURATION + 1]}, {"$add": ["$$times", damping]}]}
    return {
        "$add": [
            {"$let": {"vars": {"times": times}, "in": saturated}},
            {"$cond": [{"$in": [code, "$title"]}, _TITLE_WEIGHT, 0]},
            {"$cond": [{"$in": [code, "$hints"]}, _HINT_WEIGHT, 0]},
        ]
    }
