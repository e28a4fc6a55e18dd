"""crawlproject search"""

import argparse
from collections.abc import Iterable, Mapping
from typing import Any

from crawlproject.cmdline.listing import ListingCommand, add_output_options
from crawlproject.errors import UsageError
from crawlproject.terminal import inform, say

_MOST = 10_000


class Search(ListingCommand):
    """Search a crawl's documents, best first, with no other server.

    Ask a question, or give keywords. Case, accents, endings and punctuation make no difference, and no word is an
    operator. If the crawl has `embed`, meaning counts too. The first search builds an index, and later ones bring
    it up to date. --format jsonl and --format csv add the whole passage that answers.
    """

    arguments = "WORD…"
    columns = ("url", "title", "score", "snippet", "passage", "passage_url", "crawl")
    shown = ("url", "title", "snippet")

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--crawl", action="append", metavar="NAME", help="A crawl. Give it again to search several together."
        )
        add_output_options(parser)
        parser.add_argument("--limit", type=int, default=20, metavar="N", help="The most results. Default: 20.")

    def rows(self, args: list[str], opts: argparse.Namespace) -> Iterable[Mapping[str, Any]]:
        from crawlproject.outputs.search.engine import search

        if not 1 <= opts.limit <= _MOST:
            raise UsageError(f"--limit is {opts.limit}. Expected a whole number from 1 to {_MOST:,}.")
        crawls = [self.open_crawl(argparse.Namespace(crawl=name)) for name in dict.fromkeys(opts.crawl or [None])]
        results = search(crawls, " ".join(args), opts.limit)
        if not results.hits:
            say("No page has any of these words.")
        elif results.partial:
            say("No page has all of these words. These have some of them.")
        if results.total > opts.limit:
            inform(f"The best {opts.limit:,} of {results.total:,} pages. --limit shows more.")
        return [
            {column: getattr(hit, column) for column in self.columns} | {"score": float(f"{hit.score:.4g}")}
            for hit in results.hits
        ]
