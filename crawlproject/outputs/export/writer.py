"""A crawl's documents or responses, in the format that was asked for."""

from __future__ import annotations

import codecs
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from gzip import GzipFile
from pathlib import Path
from typing import BinaryIO, TypeVar, cast

from crawlproject.errors import UsageError
from crawlproject.model import Document, UrlRow
from crawlproject.outputs.chunks.chunk import CHUNK_FIELDS, CHUNK_SIZE
from crawlproject.outputs.documents import documents_of
from crawlproject.outputs.embed.embeddings import embeddings_of
from crawlproject.outputs.export.folder import write_folder
from crawlproject.outputs.export.records import (
    DELETED,
    DOCUMENT_COLUMNS,
    Record,
    Update,
    chunk_records,
    document_records,
    row_records,
)
from crawlproject.outputs.extras import require_extra
from crawlproject.outputs.files import output_file
from crawlproject.outputs.history import History, differences_since, documents_at
from crawlproject.outputs.listings.formats import write_listing
from crawlproject.policy.history import state_at
from crawlproject.progress import ProgressMeter
from crawlproject.store.crawls import Crawl
from crawlproject.terminal import counted, inform, say

T = TypeVar("T")

_SUFFIXES = {".csv": "csv", ".warc": "warc", ".parquet": "parquet"}
#: Endings that promise a format which is not written. Any other gives JSON lines.
_IS_OTHER_FORMAT = re.compile(
    r"\.(?:xml|xlsx?|ods|tsv|arrow|avro|html?|pdf|docx|ya?ml|sqlite3?|db|pickle|md|wacz|arc|zip|tar|tgz|bz2|xz|zst|7z)"
).fullmatch
# Excel's cells hold 32,767 UTF-16 units. It spills a longer one into new rows, where a line could run as a formula.
_CELL_UNITS = 32_000


@dataclass(frozen=True, slots=True)
class Choice:
    """The flags of `export` that say what it holds, beyond the host and the segment."""

    chunk_size: int = CHUNK_SIZE
    rows: bool = False
    lang: str | None = None
    at: float | None = None
    since: float | None = None


def export(
    crawl: Crawl,
    output: str | None,
    form: str | None,
    host: str | None,
    segment: str | None,
    choice: Choice | None = None,
) -> None:
    choice = choice or Choice()
    name = Path(output).name if output and output != "-" else ""
    form = form or _format_by_name(name)
    unit = "chunk" if form == "chunks" else "row" if choice.rows else "response" if form == "warc" else "document"
    _check(form, choice)
    if form == "chunks":
        form = "parquet" if name.lower().endswith(".parquet") else "jsonl"
    for moment in (choice.at, choice.since):
        if moment is not None:
            History(crawl).check_reach(moment)  # before a header is written
    source = _Source(crawl, host, segment, choice)
    count = _export_folder(source, output) if form == "markdown" else _export_file(source, output, name, form, unit)
    if name:
        inform(f"Wrote {counted(count, unit)} to {output}, as {form}.")
    elif not count and choice.since is None:
        is_narrowed = host or segment or choice.lang or choice.at is not None
        cure = " They come from a profile's [rows]." if choice.rows else ""
        say(f'The crawl "{crawl.name}" has no {"such " if is_narrowed else ""}{unit}.{cure}')


def _format_by_name(name: str) -> str:
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if _IS_OTHER_FORMAT(suffix):
        raise UsageError(
            f"{suffix} names a format that `export` does not write. End the name in .parquet, or in .jsonl, .csv or "
            ".warc with or without .gz, or give --format (markdown writes a folder)."
        )
    return _SUFFIXES.get(suffix, "jsonl")


def _check(form: str, choice: Choice) -> None:
    if choice.at is not None and choice.since is not None:
        raise UsageError("Give --at or --since, and not both.")
    if choice.rows and form in ("warc", "markdown", "chunks"):
        raise UsageError(f"--rows does not go with the format {form}. Use jsonl, csv or parquet.")
    if choice.since is not None and form in ("warc", "markdown"):
        raise UsageError(f"--since does not go with the format {form}. Use jsonl, csv, parquet or chunks.")
    if choice.at is not None and form == "warc":
        raise UsageError("--at does not go with the format warc, which holds the latest responses.")


@dataclass(frozen=True, slots=True)
class _Source:
    """The part of a crawl that was asked for."""

    crawl: Crawl
    host: str | None
    segment: str | None
    choice: Choice

    def rows(self, stored: bool = False) -> Iterable[UrlRow]:
        """Those with a current document, or with `stored` those with a response."""
        rows = self.crawl.urls.scan(host=self.host, segment=self.segment, stored=stored, documents=not stored)
        if not self.choice.lang:
            return rows
        return (row for row, document in documents_of(self.crawl, rows, markdown=False) if self._in_language(document))

    def updates(self, meter: ProgressMeter) -> Iterator[Update]:
        for row, before, after, is_unknown in self._updates():
            yield Update(row, self._in_language(before), self._in_language(after), is_unknown)
            meter.add()

    def _updates(self) -> Iterator[Update]:
        since, at = self.choice.since, self.choice.at
        if since is not None:
            return (
                Update(row, then, now, then is None and state_at(row, since) is not None)
                for row, then, now in differences_since(self.crawl, since)
                if self.host in (None, row.host) and self.segment in (None, row.segment)
            )
        if at is not None:
            documents = documents_at(self.crawl, at, self.crawl.urls.scan(host=self.host, segment=self.segment))
        else:
            documents = documents_of(self.crawl, self.rows(), markdown=not self.choice.rows)
        return (Update(row, None, document) for row, document in documents)

    def _in_language(self, document: Document | None) -> Document | None:
        """None unless its language is the one asked for, or a variety of that."""
        if document is None or not self.choice.lang:
            return document
        own, wanted = (f"{tag}-".lower().replace("_", "-") for tag in (document.lang, self.choice.lang))
        return document if document.lang and own.startswith(wanted) else None


def _export_folder(source: _Source, output: str | None) -> int:
    if output in (None, "-"):
        raise UsageError("--format markdown writes a file for each document. Name a folder, as in: --output pages")
    written = _Count()
    with ProgressMeter("Exporting", "document") as meter:
        documents = (update.after for update in source.updates(meter) if update.after)
        write_folder(Path(output or "").expanduser(), source.crawl, written.of(documents))
    source.crawl.entry()
    return written.total


def _export_file(source: _Source, output: str | None, name: str, form: str, unit: str) -> int:
    if form == "parquet":
        require_extra("parquet", "Parquet")
    is_zipped = name.lower().endswith(".gz")
    if is_zipped and form == "parquet":
        raise UsageError("Parquet is compressed already, and its readers take no .gz. End the name in .parquet.")
    written = _Count()
    with ExitStack() as stack:
        file = stack.enter_context(output_file(output))
        if file.isatty() and form in ("warc", "parquet"):
            raise UsageError(f"The format {form} is not for a terminal. Name a file, as in: --output crawl.{form}")
        noun = "response" if form == "warc" else "document"
        meter = stack.enter_context(ProgressMeter("Exporting", noun, live=not file.isatty()))
        if form == "warc":
            from crawlproject.outputs.export.warc import write_warc

            write_warc(file, source.crawl, source.rows(stored=True), meter, name, is_zipped)
        else:
            if is_zipped:
                file = cast(BinaryIO, stack.enter_context(GzipFile("", "wb", 6, file)))
            if form == "csv" and name:
                file.write(codecs.BOM_UTF8)  # or Excel reads it in a legacy encoding
            _write_records(file, form, unit, source, written.of(_records(source, unit, meter)))
        source.crawl.entry()  # it raises if the crawl has been dropped meanwhile, so a part is not taken for the whole
    return meter.count if form == "warc" else written.total


def _records(source: _Source, unit: str, meter: ProgressMeter) -> Iterator[Record]:
    updates = source.updates(meter)
    if unit == "chunk":
        return chunk_records(updates, source.choice.chunk_size, embeddings_of(source.crawl))
    return row_records(updates) if unit == "row" else document_records(updates)


def _write_records(file: BinaryIO, form: str, unit: str, source: _Source, records: Iterable[Record]) -> None:
    if form == "jsonl":
        write_listing(file, records, (), form)
        return
    kinds: dict[str, set[type]] = {}
    if unit == "row":
        records, kinds = _surveyed(records)
        columns = list(kinds)
    elif unit == "chunk":
        columns = [name for name in CHUNK_FIELDS if name != "vector" or embeddings_of(source.crawl)]
    else:
        columns = list(DOCUMENT_COLUMNS)
    columns += [] if source.choice.since is None else [DELETED]
    if form == "csv":
        write_listing(file, _fitted(records), columns, form)
        return
    from crawlproject.outputs.export.parquet import CHUNK_TYPES, DOCUMENT_TYPES, row_types, write_parquet

    types = {"document": DOCUMENT_TYPES, "chunk": CHUNK_TYPES, "row": row_types(kinds)}
    write_parquet(file, records, columns, types[unit])


def _surveyed(records: Iterable[Record]) -> tuple[Iterator[Record], dict[str, set[type]]]:
    """The same records, from a temporary file, and the types in each column. A pipeline may add columns to any row."""
    kinds: defaultdict[str, set[type]] = defaultdict(set, url={str})
    spool = tempfile.TemporaryFile("w+")  # noqa: SIM115 - `again` closes it
    for record in records:
        spool.write(json.dumps(record) + "\n")
        for column, value in record.items():
            kinds[column] |= {type(value)} - {type(None)}
    kinds.pop(DELETED, None)

    def again() -> Iterator[Record]:
        with spool:
            spool.seek(0)
            yield from map(json.loads, spool)

    return again(), kinds


class _Count:
    total = 0

    def of(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self.total += 1
            yield item


def _fitted(records: Iterable[Record]) -> Iterator[Record]:
    """With each cell cut to what a spreadsheet can hold."""
    cut = 0
    for record in records:
        for column, value in record.items():
            text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
            if isinstance(text, str) and len(units := text.encode("utf-16-le", "replace")) > 2 * _CELL_UNITS:
                record[column] = units[: 2 * _CELL_UNITS].decode("utf-16-le", "ignore") + "…"
                cut += 1
        yield record
    if cut:
        say(f"Cut {counted(cut, 'long cell')} to what a spreadsheet can hold. --format jsonl keeps all the text.")
