"""Commands that print rows."""

from __future__ import annotations

import argparse
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from crawlproject.cmdline.command import Command
from crawlproject.errors import UsageError

_SUFFIXES = {".jsonl": "jsonl", ".json": "jsonl", ".csv": "csv", ".ndjson": "jsonl", ".txt": "table", "": "table"}
_NOT_TEXT = (".gz", ".bz2", ".xz", ".zst", ".zip", ".xlsx", ".xls", ".ods", ".parquet")


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=("table", "jsonl", "csv"), help="Default: by the name of FILE, or else a table."
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="Write here instead of to stdout.")


def format_of(opts: argparse.Namespace) -> str:
    """Refuses a file whose name promises what a listing cannot be."""
    suffix = Path(opts.output or "").suffix.lower()
    if suffix in _NOT_TEXT:
        raise UsageError(f"A listing cannot be written as {suffix}. Give a name that ends in .csv, .jsonl or .txt.")
    if not opts.format and suffix not in _SUFFIXES:
        raise UsageError(f'The ending "{suffix}" is not known. Use .csv, .jsonl or .txt, or give --format.')
    return str(opts.format or _SUFFIXES[suffix])


class ListingCommand(Command):
    is_brief = True
    columns: ClassVar[Sequence[str]]
    shown: ClassVar[Sequence[str]] = ()  # the table's columns, if it has fewer

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_own_options(parser)
        add_output_options(parser)

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.outputs.files import output_file
        from crawlproject.outputs.listings.formats import write_listing

        form = format_of(opts)
        rows = self.rows(args, opts)
        with output_file(opts.output) as file:
            write_listing(file, rows, self.columns, form, self.shown)

    @abstractmethod
    def rows(self, args: list[str], opts: argparse.Namespace) -> Iterable[Mapping[str, Any]]: ...
