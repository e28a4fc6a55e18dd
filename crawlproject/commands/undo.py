"""crawlproject undo"""

from __future__ import annotations

import argparse

from crawlproject.cmdline.command import Command
from crawlproject.errors import CrawlError
from crawlproject.terminal import counted, inform, say
from crawlproject.times import iso


class Undo(Command):
    """Put back the documents that the last run changed or withdrew.

    It makes no request. Their URLs are due, so mend the site or the options before the next run. `index` then
    brings search servers and outputs into line.
    """

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.crawldb.undo import undo
        from crawlproject.outputs.history import last_run_start

        crawl = self.open_crawl(opts)
        started = last_run_start(crawl)
        tally = undo(crawl, started)
        inform(f"Put back {counted(tally.restored, 'document')}, as before the run of {iso(started)}.")
        if tally.kept_out:
            say(f"{tally.kept_out:,} stay out, because of robots.txt, noindex or the crawl's rules.")
        if tally.missing:
            raise CrawlError(f"{tally.missing:,} could not be put back, since their versions are not kept.")
