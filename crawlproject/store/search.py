"""The index behind `search`: which documents have each term, and the passages of each document.

MongoDB's own text index needs the text stored uncompressed, knows few languages and ranks without regard to how
rare a word is. This one can be made again from the pages at any time, so a new form needs only a new VERSION.
"""

from __future__ import annotations

import json
from collections.abc import Collection as Many
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import zstandard
from numpy.typing import NDArray
from pymongo import ReplaceOne
from xxhash import xxh3_64_intdigest

from crawlproject.store.crawls import Crawl
from crawlproject.store.slots import Filing, SlotIndex

VERSION = 2
_BUCKETS = 512
_MOST_TERMS = 200_000  # of one document, so that a bucket stays under MongoDB's 16 MB
_MOST_NAME_TERMS = 1000
_POSTING = np.dtype([("slot", "<u2"), ("code", "<u4"), ("count", "<u2"), ("places", "u1")])
_IN_TITLE, _IN_HINTS = 1, 2


@dataclass(frozen=True, slots=True)
class Terms:
    """What one document is found by."""

    body: Mapping[str, int]
    title: Many[str]
    hints: Many[str]  # from its URL and the links to it
    length: int  # of the body, in words
    language: str


class Passage(NamedTuple):
    fragment: str  # with its `#`
    headings: list[str]
    text: str


class Listing(NamedTuple):
    """What a result shows of a document. It is kept here because Markdown takes too long to make during a search."""

    url: str
    title: str
    language: str
    passages: list[Passage]


class Postings(NamedTuple):
    """Where one term is found, as parallel arrays."""

    numbers: NDArray[np.intp]
    counts: NDArray[np.uint16]
    in_title: NDArray[np.bool_]
    in_hints: NDArray[np.bool_]


class SearchIndex:
    def __init__(self, crawl: Crawl) -> None:
        self.slots = SlotIndex(crawl, f"search.{VERSION}", _BUCKETS)
        self._listings = crawl.collection(f"search.{VERSION}.listings")
        self._earlier = [crawl.collection(f"search.{version}") for version in range(1, VERSION)]

    def write(self, documents: Mapping[str, tuple[Terms, Listing]]) -> None:
        packed = {key: zstandard.compress(json.dumps(listing).encode(), 1) for key, (_, listing) in documents.items()}
        writes = [ReplaceOne({"_id": key}, {"listing": blob}, upsert=True) for key, blob in packed.items()]
        self._listings.bulk_write(writes, ordered=False)
        self.slots.write({key: _filing(terms) for key, (terms, _) in documents.items()})

    def delete(self, keys: Sequence[str]) -> None:
        self.slots.delete(keys)
        self.erase(keys)

    def erase(self, keys: Sequence[str]) -> None:
        """Deletes only their text, which is safe beside the index's writer."""
        self._listings.delete_many({"_id": {"$in": list(keys)}})

    def drop_earlier_versions(self) -> None:
        for collection in self._earlier:
            collection.drop()

    def postings(self, term: str) -> Postings:
        [code], [bucket] = _codes_and_buckets([term])
        numbers, parts = [np.empty(0, np.intp)], [np.empty(0, _POSTING)]
        for first, entries in self.slots.read(int(bucket), _POSTING):
            parts.append(entries.take(np.flatnonzero(entries["code"] == code)))
            numbers.append(parts[-1]["slot"].astype(np.intp) + first)
        found = np.concatenate(parts)
        places = found["places"]
        return Postings(np.concatenate(numbers), found["count"], places & _IN_TITLE > 0, places & _IN_HINTS > 0)

    def listings(self, keys: Iterable[str]) -> dict[str, Listing]:
        found = {}
        for doc in self._listings.find({"_id": {"$in": list(keys)}}):
            url, title, language, passages = json.loads(zstandard.decompress(doc["listing"]))
            found[doc["_id"]] = Listing(url, title, language, [Passage(*passage) for passage in passages])
        return found


def _codes_and_buckets(terms: Many[str]) -> tuple[NDArray[np.uint32], NDArray[np.uint16]]:
    hashes = np.fromiter(map(xxh3_64_intdigest, map(str.encode, terms)), np.uint64, len(terms))
    return (hashes >> np.uint64(32)).astype(np.uint32), (hashes % np.uint64(_BUCKETS)).astype(np.uint16)


def _filing(terms: Terms) -> Filing:
    places = dict.fromkeys(islice(terms.title, _MOST_NAME_TERMS), _IN_TITLE)
    for term in islice(terms.hints, _MOST_NAME_TERMS):
        places[term] = places.get(term, 0) | _IN_HINTS
    counts = {term: terms.body.get(term, 0) for term in chain(places, islice(terms.body, _MOST_TERMS))}
    entries = np.zeros(len(counts), _POSTING)
    entries["code"], buckets = _codes_and_buckets(counts)
    entries["count"] = np.minimum(list(counts.values()), np.iinfo(np.uint16).max)
    entries["places"][: len(places)] = list(places.values())
    return Filing(entries, buckets, terms.length + 1, terms.language)
