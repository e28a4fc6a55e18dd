"""crawlproject history"""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Mapping
from typing import Any

from crawlproject.cmdline.listing import ListingCommand
from crawlproject.outputs.listings.records import HISTORY_COLUMNS


class History(ListingCommand):
    """List the versions of a document, oldest first.

    `change` is new, changed, gone or metadata. `show URL --at` takes a time of this list.
    """

    arguments = "URL"
    columns = HISTORY_COLUMNS

    def rows(self, args: list[str], opts: argparse.Namespace) -> Iterable[Mapping[str, Any]]:
        from crawlproject.outputs import history

        crawl = self.open_crawl(opts)
        return history.History(crawl).version_records(history.find_row(crawl, args[0]))
