"""crawlproject export"""

import argparse
import re

from crawlproject.cmdline.command import Command
from crawlproject.config.table import read_option
from crawlproject.config.values import read_when, whole
from crawlproject.errors import UsageError


class Export(Command):
    """Write a crawl's documents as JSON lines, CSV, Parquet, Markdown or chunks, or its responses as WARC.

    FILE gets its name only once it is whole. It is compressed if its name ends in .gz.
    --format markdown fills a folder, with a file for each document.
    --format chunks writes JSON lines, or Parquet if FILE ends in .parquet.
    WHEN is an ISO 8601 time or date, or an age such as 7d.
    """

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_own_options(parser)
        parser.add_argument(
            "--format",
            choices=("jsonl", "csv", "parquet", "warc", "markdown", "chunks"),
            help="Default: by the name of FILE, or else jsonl.",
        )
        parser.add_argument("-o", "--output", metavar="FILE", help="Write here instead of to stdout.")
        parser.add_argument("--chunk-size", metavar="N", help="The most characters in a chunk. Default: 2000.")
        parser.add_argument("--rows", action="store_true", help="Write the rows that the profile's [rows] found.")
        parser.add_argument("--at", metavar="WHEN", help="The documents as they were then.")
        parser.add_argument("--since", metavar="WHEN", help="Only what differs from then, with what is gone.")
        parser.add_argument("--lang", metavar="CODE", help="Only documents in this language, such as en or pt-BR.")
        parser.add_argument("--host", metavar="HOST", help="Only this host's.")
        parser.add_argument("--segment", metavar="NAME", help="Only those last requested in this segment.")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.outputs.chunks.chunk import CHUNK_SIZE, SMALLEST_CHUNK_SIZE
        from crawlproject.outputs.export.writer import Choice, export

        host = read_option("asset_hosts", [opts.host])[0] if opts.host and opts.host.strip() else None
        if opts.chunk_size is not None and opts.format != "chunks":
            raise UsageError("--chunk-size goes with --format chunks.")
        try:
            chunk_size = whole(SMALLEST_CHUNK_SIZE)(opts.chunk_size or CHUNK_SIZE)
        except ValueError as expected:
            raise UsageError(f"--chunk-size is {opts.chunk_size!r}. Expected {expected}.") from None
        if opts.lang is not None and not re.fullmatch(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]+)*", opts.lang):
            raise UsageError(f"--lang is {opts.lang!r}. Expected a language's code, such as en or pt-BR.")
        at = None if opts.at is None else read_when(opts.at, "--at")
        since = None if opts.since is None else read_when(opts.since, "--since")
        choice = Choice(chunk_size, opts.rows, opts.lang, at, since)
        crawl = self.open_crawl(opts)
        if host and crawl.hosts.get(host) is None:
            raise UsageError(f'The crawl has no host "{host}". `crawlproject hosts` lists them.')
        if opts.segment and crawl.segments.get(opts.segment) is None:
            raise UsageError(f'The crawl has no segment "{opts.segment}". `crawlproject segments` lists them.')
        export(crawl, opts.output, opts.format, host, opts.segment or None, choice)
