"""A chunk in a search server's fields, which have the names that a page's have where they mean the same."""

from __future__ import annotations

import json
from typing import Any

from crawlproject.errors import CrawlError
from crawlproject.outputs.chunks.chunk import Chunk
from crawlproject.outputs.index.nutch_fields import ExtraFields
from crawlproject.policy.urls import hostname_of

VECTOR = "vector"


def chunk_fields(chunk: Chunk, extra: ExtraFields | None) -> dict[str, Any]:
    found = (extra.static_fields() if extra else {}) | {
        "id": chunk.id,
        "url": chunk.url,
        "host": hostname_of(chunk.url),
        "title": chunk.title,
        "headings": chunk.headings,
        "content": chunk.text,
        **{f"usage_{use}": json.dumps(may) for use, may in chunk.usage.items() if may is not None},
        "license": chunk.license,
        VECTOR: chunk.vector,
    }
    return {name: value for name, value in found.items() if value is not None and value != []}


def wrong_dimension(server: str, declared: int, given: int) -> CrawlError:
    """`declared` is 0 if the field is not for vectors at all."""
    found = f"is for vectors of dimension {declared}" if declared else "is not for vectors"
    return CrawlError(
        f'{server}: its field "{VECTOR}" {found}, and the model gives dimension {given}. Use a new core or index.'
    )
