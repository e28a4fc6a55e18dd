"""A crawl's documents or responses, in the format that was asked for."""

from __future__ import annotations

import codecs
import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from gzip import GzipFile
from pathlib import Path
from typing import Any, BinaryIO, cast

from crawlproject.errors import UsageError
from crawlproject.model import Document, UrlRow
from crawlproject.outputs.documents import documents_of
from crawlproject.outputs.export.chunks import CHUNK_SIZE, Chunk, chunks_of
from crawlproject.outputs.export.folder import write_folder
from crawlproject.outputs.files import output_file
from crawlproject.outputs.listings.formats import write_listing
from crawlproject.progress import ProgressMeter
from crawlproject.store.crawls import Crawl
from crawlproject.terminal import counted, inform, say

_COLUMNS = tuple(Document.__dataclass_fields__)
_SUFFIXES = {".csv": "csv", ".warc": "warc"}
#: Endings that promise a format which is not written. Any other gives JSON lines.
_OTHER_FORMATS = frozenset(
    [
        ".xml",
        ".xlsx",
        ".xls",
        ".ods",
        ".tsv",
        ".parquet",
        ".arrow",
        ".avro",
        ".html",
        ".htm",
        ".pdf",
        ".docx",
        ".yaml",
        ".yml",
        ".sqlite",
        ".sqlite3",
        ".db",
        ".pickle",
        ".md",
        ".wacz",
        ".arc",
        ".zip",
        ".tar",
        ".tgz",
        ".bz2",
        ".xz",
        ".zst",
        ".7z",
    ]
)
# Excel's cells hold 32,767 UTF-16 units. It spills a longer one into new rows, where a line could run as a formula.
_CELL_UNITS = 32_000


def export(
    crawl: Crawl,
    output: str | None,
    form: str | None,
    host: str | None,
    segment: str | None,
    chunk_size: int = CHUNK_SIZE,
) -> None:
    name = Path(output).name if output and output != "-" else ""
    zipped = name.lower().endswith(".gz")
    form = form or _format_by_name(name)
    rows = crawl.urls.scan(host=host, segment=segment, stored=form == "warc", documents=form != "warc")
    if form == "markdown":
        _export_folder(crawl, rows, output)
        return
    noun = "response" if form == "warc" else "document"
    cut: list[int] = [0]
    with ExitStack() as stack:
        file = stack.enter_context(output_file(output))
        meter = stack.enter_context(ProgressMeter("Exporting", noun, live=not file.isatty()))
        if form == "warc":
            from crawlproject.outputs.export.warc import write_warc

            if file.isatty():
                raise UsageError("A WARC is not for a terminal. Name a file, as in: --output crawl.warc.gz")
            write_warc(file, crawl, rows, meter, name, zipped)
        else:
            if zipped:
                file = cast(BinaryIO, stack.enter_context(GzipFile("", "wb", 6, file)))
            records = _records(_documents(crawl, rows, meter), chunk_size if form == "chunks" else None)
            if form == "csv":
                records = _fitted(records, cut)
                file.write(codecs.BOM_UTF8 if name else b"")  # or Excel reads it in a legacy encoding
            write_listing(
                file, records, Chunk._fields if form == "chunks" else _COLUMNS, "csv" if form == "csv" else "jsonl"
            )
        crawl.entry()  # it raises if the crawl has been dropped meanwhile, so that a part is not taken for the whole
    if cut[0]:
        say(f"Cut {counted(cut[0], 'long cell')} to what a spreadsheet can hold. --format jsonl keeps all the text.")
    if name:
        inform(f"Wrote {counted(meter.count, noun)} to {output}, as {form}.")
    elif not meter.count:
        say(f'The crawl "{crawl.name}" has no {noun}{" there" if host or segment else ""}.')


def _format_by_name(name: str) -> str:
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if suffix in _OTHER_FORMATS:
        raise UsageError(
            f"{suffix} names a format that `export` does not write. End the name in .jsonl, .csv or .warc, "
            "with or without .gz, or give --format (markdown writes a folder)."
        )
    return _SUFFIXES.get(suffix, "jsonl")


def _export_folder(crawl: Crawl, rows: Iterable[UrlRow], output: str | None) -> None:
    if output in (None, "-"):
        raise UsageError("--format markdown writes a file for each document. Name a folder, as in: --output pages")
    with ProgressMeter("Exporting", "document") as meter:
        write_folder(Path(output or "").expanduser(), crawl, _documents(crawl, rows, meter))
    crawl.entry()
    inform(f"Wrote {counted(meter.count, 'document')} to {output}, as markdown.")


def _documents(crawl: Crawl, rows: Iterable[UrlRow], meter: ProgressMeter) -> Iterator[Document]:
    for _, document in documents_of(crawl, rows):
        yield document
        meter.add()


def _records(documents: Iterable[Document], chunk_size: int | None) -> Iterator[dict[str, Any]]:
    for document in documents:
        if chunk_size:
            yield from (chunk._asdict() for chunk in chunks_of(document, chunk_size))
        else:
            yield {column: getattr(document, column) for column in _COLUMNS}


def _fitted(records: Iterable[dict[str, Any]], cut: list[int]) -> Iterator[dict[str, Any]]:
    """`cut` counts the cells that were too long."""
    for record in records:
        for column, value in record.items():
            text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
            if isinstance(text, str) and len(units := text.encode("utf-16-le", "replace")) > 2 * _CELL_UNITS:
                record[column] = units[: 2 * _CELL_UNITS].decode("utf-16-le", "ignore") + "…"
                cut[0] += 1
        yield record
