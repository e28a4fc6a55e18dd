"""crawlproject changes"""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Mapping
from typing import Any

from crawlproject.cmdline.listing import ListingCommand, format_of
from crawlproject.outputs.listings.records import CHANGE_COLUMNS
from crawlproject.terminal import printable


class Changes(ListingCommand):
    """List the documents that are new, changed or gone since the last run began.

    A document is `gone` once it is withdrawn, and `reason` says why. An outage withdraws none.
    WHEN is an ISO 8601 time or date, or an age such as 7d.

      crawlproject changes --since 7d --diff
    """

    columns = CHANGE_COLUMNS
    shown = ("change", "status", "reason", "at", "url")

    def add_own_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_own_options(parser)
        parser.add_argument("--since", metavar="WHEN", help="Compare with this time instead.")
        parser.add_argument("--diff", action="store_true", help="Show how each has changed, as a unified diff.")

    def rows(self, args: list[str], opts: argparse.Namespace) -> Iterable[Mapping[str, Any]]:
        from crawlproject.config.values import read_when
        from crawlproject.outputs.history import History, last_run_start

        since = None if opts.since is None else read_when(opts.since, "--since")
        crawl = self.open_crawl(opts)
        history = History(crawl)
        if since is not None:
            history.check_reach(since)
        return history.change_records(last_run_start(crawl) if since is None else since, opts.diff)

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.outputs.files import output_file
        from crawlproject.outputs.listings.formats import write_listing

        rows, form = self.rows(args, opts), format_of(opts)
        with output_file(opts.output) as file:
            if not opts.diff or form != "table":
                write_listing(file, rows, (*self.columns, "diff") if opts.diff else self.columns, form, self.shown)
                return
            for row in rows:
                heading = " ".join(filter(None, (row["change"], row["url"], row["reason"] and f"({row['reason']})")))
                file.write(printable(f"{heading}\n{row['diff'] or ''}\n").encode())
