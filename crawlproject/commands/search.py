"""crawlproject search"""

import argparse
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from crawlproject.cmdline.listing import ListingCommand
from crawlproject.errors import UsageError
from crawlproject.terminal import inform, say

_MOST = 10_000


class Search(ListingCommand):
    """Search a crawl's documents, best first, with no other server.

    It finds the pages that have all the words, or else those that have some. Case, accents and punctuation make
    no difference, and no word is an operator. The first search builds an index, and later ones bring it up to
    date. --format jsonl and --format csv add a score and a snippet.
    """

    arguments = "WORD…"
    columns = ("url", "title", "score", "snippet")
    shown = ("url", "title")

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_own_options(parser)
        parser.add_argument("--limit", type=int, default=20, metavar="N", help="The most results. Default: 20.")

    def rows(self, args: list[str], opts: argparse.Namespace) -> Iterable[Mapping[str, Any]]:
        from crawlproject.outputs.search.engine import search

        if not 1 <= opts.limit <= _MOST:
            raise UsageError(f"--limit is {opts.limit}. Expected a whole number from 1 to {_MOST:,}.")
        results = search(self.open_crawl(opts), " ".join(args), opts.limit)
        if not results.hits:
            say("No page has any of these words.")
        elif results.partial:
            say("No page has all of these words. These have some of them.")
        if results.total > opts.limit:
            inform(f"The best {opts.limit:,} of {results.total:,} pages. --limit shows more.")
        return [asdict(hit) | {"score": float(f"{hit.score:.4g}")} for hit in results.hits]
