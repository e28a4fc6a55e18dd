"""crawlproject drop"""

import argparse
import sys

from crawlproject.cmdline.command import Command
from crawlproject.errors import CrawlError, UsageError
from crawlproject.passes.cookies import CookieFiles
from crawlproject.terminal import counted, inform, printable


class Drop(Command):
    """Delete a crawl: its URLs, its pages and all else.

    On a terminal it asks first, unless the crawl is named.
    """

    arguments = "[NAME]"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        if args and opts.crawl not in (None, args[0]):
            raise UsageError(f'Two crawls are named, "{args[0]}" and "{opts.crawl}". Name one.')
        opts.crawl = args[0] if args else opts.crawl
        crawl = self.open_crawl(opts)
        if crawl.workers.census()[0]:
            raise CrawlError(f'A run of "{crawl.name}" is still going. Stop it first.')
        count = sum(crawl.entry().counts.values())
        urls = counted(count, "URL")
        if opts.crawl is None and sys.stdin.isatty():
            print(printable(f'Delete "{crawl.name}" and its {urls}? [y/N] '), end="", file=sys.stderr, flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise CrawlError("Nothing was deleted.")
        crawl.drop()
        CookieFiles(crawl.id).delete()
        inform(f'Deleted "{crawl.name}" and its {urls}.')
