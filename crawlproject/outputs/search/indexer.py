"""Keeps the index behind `search` in step with the crawl."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from crawlproject.limits import MIB
from crawlproject.model import Document, UrlRow
from crawlproject.outputs.chunks.chunk import chunks_of
from crawlproject.outputs.index.target import Parcel, Rejections, anchors_of
from crawlproject.outputs.search.words import count_terms, count_words, language_of
from crawlproject.policy.urls import origin_of
from crawlproject.store.search import VERSION, Listing, Passage, SearchIndex, Terms

_LISTED_CHARACTERS = 2 * MIB  # of one document. Its later words find it, but give no passage


class Indexer:
    name = f"Search index {VERSION}"
    takes_anchors = True
    takes_markdown = True

    def __init__(self, index: SearchIndex) -> None:
        self._index = index

    def open(self) -> None:
        pass

    def count(self) -> None:
        return None

    def write(self, parcels: Sequence[Parcel]) -> Rejections:
        self._index.write({row.key: (_terms_of(row, document), _listing_of(document)) for row, document in parcels})
        return {}

    def delete(self, rows: Sequence[UrlRow]) -> Rejections:
        self._index.delete([row.key for row in rows])
        return {}

    def flush(self) -> None:
        self._index.drop_earlier_versions()


def _terms_of(row: UrlRow, document: Document) -> Terms:
    language = language_of(document.lang)
    extras = [document.description, document.author, *document.fields.values(), *document.metadata.values()]
    values = [str(value) for extra in extras for value in (extra if isinstance(extra, list) else [extra]) if value]
    body = count_words("\n".join([document.main_text, *values]))
    title = count_words(f"{document.title}\n{document.headline or ''}")
    hints = count_words("\n".join([unquote(row.url.removeprefix(origin_of(row.url))), *anchors_of(row)]))
    terms = count_terms(body, language)
    length = max(body.total(), terms.total() // 2)  # a run of an unspaced script is many words
    return Terms(terms, count_terms(title, language), count_terms(hints, language), length, language)


def _listing_of(document: Document) -> Listing:
    return Listing(
        document.url, document.title[:_LISTED_CHARACTERS], language_of(document.lang), [*_passages(document)]
    )


def _passages(document: Document) -> Iterator[Passage]:
    room = _LISTED_CHARACTERS
    for chunk in chunks_of(document):
        yield Passage(chunk.url.removeprefix(document.url), chunk.headings, chunk.text)
        room -= len(chunk.text) + sum(map(len, chunk.headings))
        if room < 0:
            return
