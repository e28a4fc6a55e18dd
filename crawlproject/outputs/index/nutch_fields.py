"""A document in the fields that Nutch's indexing plugins give it."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Container
from enum import Enum, auto
from typing import Any, NamedTuple

from crawlproject.model import Document, UrlRow
from crawlproject.outputs.index.target import Parcel, anchors_of
from crawlproject.policy.urls import hostname_of, key_of


class Kind(Enum):
    WORD = auto()  # matched whole
    WORDS = auto()
    TEXT = auto()
    TEXTS = auto()
    DATE = auto()
    NUMBER = auto()


FIELDS = {
    "id": Kind.WORD,
    "url": Kind.TEXT,
    "host": Kind.WORD,
    "title": Kind.TEXT,
    "content": Kind.TEXT,
    "description": Kind.TEXT,
    "anchor": Kind.TEXTS,
    "tstamp": Kind.DATE,
    "digest": Kind.WORD,
    "segment": Kind.WORD,
    "boost": Kind.NUMBER,
    "lang": Kind.WORD,
    "type": Kind.WORDS,
}
_TAKEN = {*FIELDS, "text", "score"}  # Nutch's catch-all field, and Solr's name for relevance


class ExtraFields(NamedTuple):
    """The options `index_meta` and `index_static`."""

    meta: tuple[str, ...] = ()
    static: tuple[str, ...] = ()

    def of(self, document: Document) -> dict[str, Any]:
        tags = document.structured.get("meta", {})
        names = (name.lower().removeprefix("metatag.") for name in self.meta)
        found: dict[str, Any] = {f"metatag.{name}": tags.get(name) for name in names}
        return found | self.static_fields()

    def static_fields(self) -> dict[str, Any]:
        """A name that is given several times has several values."""
        static = defaultdict(list)
        for name, _, value in (pair.partition("=") for pair in self.static):
            static[_free_name(name, "static", ())].append(value)
        return {name: values if len(values) > 1 else values[0] for name, values in static.items()}


def _free_name(given: str, prefix: str, used: Container[str]) -> str:
    name = re.sub(r"\W", "_", given)  # a dot would make an object in Elasticsearch
    while name in _TAKEN or name in used or not name[:1].isalpha():
        name = f"{prefix}_{name}"
    return name


def id_of(row: UrlRow) -> str:
    """The URL. Other requests for it, such as a spider's POSTs, each add a mark of their own."""
    return row.url if row.key == key_of(row.url) else f"{row.url}#{row.key.partition(' ')[2]}"


def nutch_fields(parcel: Parcel, extra: ExtraFields | None = None) -> dict[str, Any]:
    row, document = parcel
    media = document.content_type
    found: dict[str, Any] = {
        "id": id_of(row),
        "url": row.url,
        "host": hostname_of(row.url),
        "title": document.title,
        "content": document.main_text,
        "description": document.description,
        "anchor": anchors_of(row),
        "tstamp": document.fetched_at,
        "digest": document.digest,
        "segment": row.segment,
        "boost": row.score,
        "lang": document.lang,
        "type": media and [media, *media.split("/")],
        **(extra.of(document) if extra else {}),
    }
    for prefix, extras in (("field", document.fields), ("meta", document.metadata)):
        for given, value in extras.items():
            name = _free_name(given, prefix, found)
            found[name] = [_text(item) for item in value if item is not None] if type(value) is list else _text(value)
    found = _about(document) | found  # a user's field of the same name was there first
    return {name: value for name, value in found.items() if value is not None and value != []}


def _about(document: Document) -> dict[str, Any]:
    """All are text, like a user's fields, with which they may share a name in an existing index."""
    items = {name: document.structured[name] for name in ("json_ld", "microdata") if document.structured.get(name)}
    return {
        "headline": document.headline,
        "author": document.author,
        "published": document.published,
        "modified": document.modified,
        "canonical": document.canonical,
        "headings": [heading["text"] for heading in document.headings],
        "structured": _text(items or None),
        "license": document.license,
        **{f"usage_{use}": _text(is_allowed) for use, is_allowed in document.usage.items()},
    }


def _text(value: object) -> str | None:
    """Never an object, which Solr would take for an order to change the stored document."""
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
