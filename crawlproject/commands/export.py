"""crawlproject export"""

import argparse
from dataclasses import asdict

from crawlproject.console.command import Command
from crawlproject.model import Document


class Export(Command):
    """Write a crawl's current documents, as JSON lines or CSV."""

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_own_options(parser)
        parser.add_argument("--format", choices=("jsonl", "csv"), default="jsonl")
        parser.add_argument("-o", "--output", metavar="FILE", help="Write here instead of to stdout.")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.outputs.documents import documents_of
        from crawlproject.outputs.files import output_file
        from crawlproject.outputs.listing import write_listing

        crawl = self.open_crawl(opts)
        rows = (asdict(document) for _, document in documents_of(crawl, crawl.urls.scan(documents=True)))
        with output_file(opts.output) as file:
            write_listing(file, rows, list(Document.__dataclass_fields__), opts.format)
