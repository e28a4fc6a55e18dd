"""scrapy crawl"""

import argparse

from crawlproject.console.crawling import CrawlingCommand


class Crawl(CrawlingCommand):
    """Run a spider of the project, by name.

    scrapy crawl site -a seeds=https://example.com -a depth=3 -O pages.jsonl
    """

    arguments = "SPIDER"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        self.launch(args[0], opts)
