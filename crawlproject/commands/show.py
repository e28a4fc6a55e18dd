"""crawlproject show"""

from __future__ import annotations

import argparse
import math
from dataclasses import asdict

from crawlproject.cmdline.command import Command
from crawlproject.errors import CrawlError
from crawlproject.terminal import printable


class Show(Command):
    """Print a stored document as Markdown, as it is or as it was.

    It makes no request. WHEN is an ISO 8601 time or date, or an age such as 7d.

      crawlproject show https://example.com/pricing --at 2025-03-01
    """

    arguments = "URL"

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_own_options(parser)
        parser.add_argument("--at", metavar="WHEN", help="The version of this time.")
        parser.add_argument("--format", choices=("markdown", "jsonl"), help="jsonl gives all its fields.")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.config.values import read_when
        from crawlproject.outputs.files import output_file
        from crawlproject.outputs.history import History, find_row
        from crawlproject.outputs.listings.formats import json_line

        moment = math.inf if opts.at is None else read_when(opts.at, "--at")
        crawl = self.open_crawl(opts)
        history, row = History(crawl), find_row(crawl, args[0])
        history.check_reach(moment)
        document = history.document_at(row, moment)
        if document is None:
            problem = "has no document" if opts.at is None else "has no version of that time that can be shown"
            raise CrawlError(f"{row.url[:300]} {problem}. `crawlproject history` and `crawlproject why` say more.")
        text = json_line(asdict(document)) if opts.format == "jsonl" else f"{document.markdown.rstrip()}\n"
        with output_file(None) as file:
            file.write((printable(text.expandtabs(4)) if file.isatty() else text).encode(errors="replace"))
