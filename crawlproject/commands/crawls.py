"""crawlproject crawls"""

import argparse
from collections.abc import Iterator, Mapping
from typing import Any

from crawlproject.cmdline.listing import ListingCommand, add_output_options
from crawlproject.outputs.listings.records import by_status
from crawlproject.times import iso


class Crawls(ListingCommand):
    """List the crawls in the store."""

    columns = ("crawl", "urls", "counts", "created", "last_run")
    shown = ("crawl", "urls", "created", "last_run")

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        add_output_options(parser)
        parser.add_argument("--crawl", metavar="NAME", help="Only this one.")

    def rows(self, args: list[str], opts: argparse.Namespace) -> Iterator[Mapping[str, Any]]:
        from crawlproject.store.connection import Store
        from crawlproject.store.crawls import crawl_names, find_crawl

        store = Store()
        for name in [opts.crawl] if opts.crawl else crawl_names(store):
            entry = find_crawl(store, name).entry()
            times = {"created": iso(entry.created), "last_run": iso(entry.run.started if entry.run else None)}
            yield {"crawl": name, "urls": sum(entry.counts.values()), "counts": by_status(entry.counts), **times}
