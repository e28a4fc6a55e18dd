"""Records as Parquet. A value whose shape differs from page to page is JSON text, which every reader can take."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, BinaryIO

import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from crawlproject.batching import sized_batches
from crawlproject.limits import MIB
from crawlproject.outputs.export.records import DELETED, Record

_GROUP_BYTES = 32 * MIB
_TIME = pa.timestamp("ms", "UTC")
_TEXTS = pa.list_(pa.string())
_USAGE = pa.struct([(use, pa.bool_()) for use in ("search", "ai_input", "ai_train")])
_HEADINGS = pa.list_(pa.struct([("level", pa.int8()), ("text", pa.string()), ("id", pa.string())]))

# Any other column is text.
DOCUMENT_TYPES = {
    "fetched_at": _TIME,
    "published": _TIME,
    "modified": _TIME,
    "depth": pa.int32(),
    "rendered": pa.bool_(),
    "headings": _HEADINGS,
    "usage": _USAGE,
}
CHUNK_TYPES = {"headings": _TEXTS, "usage": _USAGE, "vector": pa.list_(pa.float32())}


def row_types(kinds: dict[str, set[type]]) -> dict[str, Any]:
    """By the Python types that each column holds, apart from None. The last that fits wins."""
    known: list[tuple[set[type], Any]] = [
        ({list}, _TEXTS),
        ({bool}, pa.bool_()),
        ({int, float}, pa.float64()),
        ({int}, pa.int64()),
    ]
    return {column: kind for column, found in kinds.items() for held, kind in known if found and found <= held}


def write_parquet(file: BinaryIO, records: Iterable[Record], columns: Sequence[str], types: dict[str, Any]) -> None:
    types = {**types, DELETED: pa.bool_()}
    schema = pa.schema([(column, types.get(column, pa.string())) for column in columns])
    with ParquetWriter(file, schema, compression="zstd") as writer:
        for group in sized_batches(records, _size_of, _GROUP_BYTES):
            arrays = [_array([record.get(field.name) for record in group], field.type) for field in schema]
            writer.write_batch(pa.RecordBatch.from_arrays(arrays, schema=schema))


def _size_of(record: Record) -> int:
    return sum(map(_rough_bytes, record.values()))


def _rough_bytes(value: object) -> int:
    if isinstance(value, str):
        return 50 + len(value)
    return 50 + 32 * len(value) if isinstance(value, list | dict) else 32


def _array(values: list[Any], kind: Any) -> Any:
    if kind == _TIME:
        values = list(map(_time, values))
    elif kind == pa.string():
        values = list(map(_text, values))
    elif kind == _TEXTS:
        values = [items and list(map(_text, items)) for items in values]
    try:
        return pa.array(values, kind)
    except UnicodeEncodeError:  # a lone surrogate
        return pa.array(json.loads(json.dumps(values, ensure_ascii=False).encode(errors="replace")), kind)


def _text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _time(text: str | None) -> datetime | None:
    """One with no zone is taken as UTC."""
    try:
        moment = datetime.fromisoformat(text or "")
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
