"""crawlproject forget"""

from __future__ import annotations

import argparse

from crawlproject.cmdline.command import Command
from crawlproject.terminal import counted, inform


class Forget(Command):
    """Delete a URL's document, its responses and all its versions.

    The URL is not fetched again until it is given as a seed. `index` then deletes it from search servers and outputs.
    """

    arguments = "URL…"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.crawldb.undo import forget
        from crawlproject.outputs.history import find_row

        crawl = self.open_crawl(opts)
        rows = {row.key: row for row in (find_row(crawl, url) for url in args)}
        copies = [copy.url for row in rows.values() for copy in crawl.urls.copies_of(row.url, [row.digest or ""])]
        forget(crawl, list(rows))
        inform(f"Forgot {counted(len(rows), 'URL')}.")
        if others := sorted(set(copies) - {row.url for row in rows.values()}):
            inform(
                f"The same content is still stored for {counted(len(others), 'other URL')}, such as {others[0][:300]}"
            )
