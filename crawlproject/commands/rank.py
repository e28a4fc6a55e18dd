"""crawlproject rank"""

import argparse

from crawlproject.cmdline.command import Command
from crawlproject.errors import UsageError
from crawlproject.progress import ProgressMeter
from crawlproject.terminal import counted, inform


class Rank(Command):
    """Score every URL by PageRank over the stored links, with no request.

    It is Nutch's LinkRank. The score orders later fetches, `urls` lists it, and an index gets it as `boost` at its
    next update. The mean score is 1.
    """

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlproject.crawldb.rank import rank

        crawl = self.open_crawl(opts)
        if spider := crawl.entry().spider:
            raise UsageError(f'The scores of "{crawl.name}" are the priorities that the spider "{spider}" gave.')
        with ProgressMeter("Reading links", "page") as meter:
            ranked = rank(crawl, meter.add)
        inform(f'Ranked {counted(ranked.urls, "URL")} of "{crawl.name}" by {counted(ranked.links, "link")}.')
